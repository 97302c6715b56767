"""Approval without a terminal. test_process.py covers the interactive prompt."""

import pytest

from tests.support.scripted import make_tool_reply, reply_by_step


@pytest.mark.parametrize(
    "arguments", [["ask", "Create it."], ["tool", "create_marker", "first"]], ids=" ".join
)
def test_approval_without_terminal_requires_yes_option(cli, model, marker_path, arguments):
    model.script = reply_by_step(make_tool_reply("create_marker", label="first"), "Done.")
    assert "--yes" in cli(*arguments, stdin=b"y\n").stderr
    assert not marker_path.exists()
    assert cli(*arguments, "--yes").exit_status == 0
    assert marker_path.exists()
