"""Model and tool output cannot control the terminal or corrupt standard output."""

import json
from pathlib import Path

import pytest

from tests.support.scripted import make_tool_reply, reply_by_step


@pytest.fixture
def printing_tool(tools_directory):
    """A user-defined tool that prints both on import and when it is called."""
    (tools_directory / "printing.py").write_text(
        "print('Importing')\ndef print_and_return() -> int:\n    print('Calling')\n    return 7"
    )


def test_commands_escape_control_characters_and_ignore_markup(cli, model):
    text = "[red]x[/] :smile: \x1b[2J\r\x9b"
    model.script = reply_by_step(make_tool_reply("text", text, text=text), text)
    _, stdout, stderr = cli("ask", "Go")
    assert stdout == "[red]x[/] :smile: \\x1b[2J\\r\\x9b\n"
    assert stdout in stderr
    assert set(stderr + cli("history").stdout + cli("compare", "Go").stdout).isdisjoint("\x1b\r\x9b")


def test_tool_command_redirects_tool_stdout_to_stderr(cli, printing_tool):
    assert cli("tool", "print_and_return") == (0, "7\n", "Importing\nCalling\n")


@pytest.mark.parametrize(
    "arguments", [("ask", "Why?"), ("compare", "Why?"), ("eval", "questions.csv")], ids=" ".join
)
def test_json_output_excludes_tool_stdout(cli, model, printing_tool, arguments):
    Path("questions.csv").write_text("question\nWhy?\n")
    model.script = reply_by_step(make_tool_reply("print_and_return"), "7")
    _, stdout, stderr = cli(*arguments, "--json")
    assert json.loads(stdout) and "Calling" in stderr
