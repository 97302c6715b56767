"""Which interpreter runs an mcp.json entry whose command is `python`, with no environment activated."""

import os
import sys

import pytest

from agent.toolbox import mcp
from tests.support.clone import create_bare_python, get_site_packages
from tests.support.documentation import find_commands
from tests.support.documented_inputs import save_documented_servers
from tests.support.mcp import CALCULATOR_SERVER, write_mcp_config
from tests.support.shared import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name != "posix", reason="the test environments have the POSIX layout"),
]

# Exposes one tool, named after the environment that runs it.
SERVER_SCRIPT = f"""
import os, runpy, sys
sys.argv = ["server", "prefix_" + os.path.basename(sys.prefix).strip(".")]
runpy.run_path({str(ROOT / "tests/support/faulty_server.py")!r}, run_name="__main__")
"""
CURRENT_PREFIX_TOOL_NAME = "prefix_" + os.path.basename(sys.prefix).strip(".")


@pytest.fixture
def system_packages(tmp_path, monkeypatch):
    """Put a Python with no packages on PATH, and return its site-packages."""
    monkeypatch.setenv("PATH", str(create_bare_python(tmp_path / "system")))
    return get_site_packages(tmp_path / "system")


@pytest.fixture
def start_server(system_packages, workspace, home, monkeypatch):
    def start_server(**entry):
        write_mcp_config(home, example=entry)
        [server] = mcp.sync_servers(workspace.settings)
        return server

    monkeypatch.setattr(mcp.pool, "STARTUP_WAIT_TIMEOUT_SECONDS", 60)
    yield start_server
    mcp.close_servers()


def get_tool_names(server):
    assert server.state == "connected", f"{server.error_message}\n{server.stderr_tail}"
    return [tool.name for tool in server.tool_specs]


def test_documented_entry_works_without_activation(clone, shell, home):
    save_documented_servers(home, clone.root)
    command = next(command for command in find_commands() if command.file_name == "mcp.md")
    result = shell.run_script(f"run_forked '{clone.root}'/.venv/bin/{command.text}", activate=False)
    assert result.stdout == "56088\n", result.stderr


def test_python_falls_back_when_not_on_path(start_server, tmp_path, monkeypatch):
    (tmp_path / "system/bin/python").unlink()
    # As in a system-wide installation, there is no `python` beside sys.executable either.
    launcher = tmp_path / "python3"
    launcher.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    assert get_tool_names(start_server(command="python", args=["-c", SERVER_SCRIPT])) == [
        CURRENT_PREFIX_TOOL_NAME
    ]


def test_python_falls_back_when_its_mcp_package_is_too_old(start_server, system_packages):
    (system_packages / "mcp").mkdir()
    (system_packages / "mcp/__init__.py").touch()
    (system_packages / "mcp/server.py").touch()
    assert "multiply" in get_tool_names(start_server(command="python", args=CALCULATOR_SERVER["args"]))


def test_python3_falls_back_when_command_includes_arguments(start_server, tmp_path):
    (tmp_path / "server.py").write_text(f"import anyio\n{SERVER_SCRIPT}")
    assert get_tool_names(start_server(command="python3 server.py")) == [CURRENT_PREFIX_TOOL_NAME]


@pytest.mark.parametrize("module", ["mcp", "another_sdk"])
def test_python_on_path_is_used_when_it_has_the_dependencies(start_server, system_packages, module):
    (system_packages / f"{module}.py").touch()
    server = start_server(command="python", args=["-c", f"import {module}\n{SERVER_SCRIPT}"])
    assert get_tool_names(server) == ["prefix_system"]


def test_other_startup_failure_is_not_retried(start_server, tmp_path):
    code = "open('starts', 'a').write('x'); raise SystemExit('No module named optional\\nNo licence.')"
    server = start_server(command="python", args=["-c", code])
    assert "process ended" in server.error_message
    assert (tmp_path / "starts").read_text() == "x"


def test_absolute_interpreter_path_is_not_replaced(start_server, tmp_path):
    server = start_server(command=str(tmp_path / "system/bin/python"), args=CALCULATOR_SERVER["args"])
    assert "module mcp" in server.error_message


def test_missing_module_error_describes_python_on_path_and_the_next_step(start_server, system_packages):
    (system_packages / "another_sdk.py").touch()
    server = start_server(command="python", args=["-c", "import another_sdk, absent_module"])
    for fragment in ("module absent_module", "dependencies", '"command"', "full path", "reconnect"):
        assert fragment in server.error_message
    assert server.stderr_tail.endswith("No module named 'absent_module'")
