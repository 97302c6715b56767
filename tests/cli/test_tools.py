"""`thoughtline tool`."""

import pytest


def test_tool_command_lists_tools_without_name(cli):
    assert "calculator" in cli("tool").stdout


@pytest.mark.parametrize(
    ("tool_input", "expected_stdout"), [("-5 + 2^10", "1019\n"), ('{"expression": "0.1+0.2"}', "0.3\n")]
)
def test_tool_command_accepts_text_or_json_input(cli, tool_input, expected_stdout):
    assert cli("tool", "calculator", tool_input).stdout == expected_stdout
