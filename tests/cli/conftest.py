import io
import os
import sys
from typing import NamedTuple

import pytest

from agent.cli import main, terminal
from tests.support.http import Response
from tests.support.shared import ROOT


class CommandResult(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """A function that runs the command in this process, with no terminal."""

    def run_command(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["thoughtline", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        terminal.get_console.cache_clear()
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture
def command_line(monkeypatch):
    """The arguments that start the command in a subprocess."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    return [sys.executable, "-m", "agent"]


@pytest.fixture
def unauthorized_model(model):
    """A scripted model that responds to every request with HTTP 401."""
    model.script = lambda _: Response({"error": {"message": "Incorrect API key"}}, 401)
    return model


@pytest.fixture
def tools_directory(home, monkeypatch):
    """The directory of user-defined tools. Loading them extends `sys.path`, which is restored afterwards."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    (home / "tools").mkdir()
    return home / "tools"


@pytest.fixture
def marker_path(home, tools_directory):
    """The file that the user-defined tool `create_marker` creates once its call is approved."""
    (tools_directory / "marker.py").write_text(
        "from agent.toolbox.tool import ToolContext\n"
        "from agent.values import Permission\n"
        "def create_marker(label: str, context: ToolContext) -> str:\n"
        '    """Create the marker file."""\n'
        "    context.require(Permission('marker', 'Create the marker file.', label))\n"
        "    (context.workspace.settings.home / 'marker').touch()\n"
        "    return 'Created.'\n"
    )
    return home / "marker"
