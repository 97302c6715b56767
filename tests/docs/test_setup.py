"""The README's setup works in a fresh clone."""

import pytest

from tests.support.http import Response, serve_http

pytestmark = pytest.mark.slow


def test_first_readme_command_starts_the_app(clone):
    assert clone.app_response.status_code == 200
    assert "streamlit" in clone.app_response.text.lower()


def test_activation_puts_the_virtual_environment_on_path(clone, shell):
    assert shell.run_script("type -P thoughtline", activate=False).returncode == 1
    result = shell.run_script("type -P thoughtline python; python -c 'import agent; print(agent.__file__)'")
    expected_paths = [".venv/bin/thoughtline", ".venv/bin/python", "agent/__init__.py"]
    assert result.stdout.splitlines() == [str(clone.root / path) for path in expected_paths], result.stderr


def test_console_script_runs_without_the_fork_server(shell):
    result = shell.run_script("command thoughtline --help")
    assert "Usage: thoughtline" in result.stdout, result.stderr


def test_benchmark_module_starts_after_activation(clone, shell):
    shell.directory = clone.root
    result = shell.run_script("python -m benchmarks.history --help")
    assert "--database-url" in result.stdout, result.stderr


def test_socket_guard_blocks_unlisted_server(shell):
    with serve_http(lambda _: Response("Reached.")) as server:
        address = ("127.0.0.1", server.server_port)
        for statement in (f"socket.create_connection({address})", f"socket.socket().connect({address})"):
            result = shell.run_script(f'python -c "import socket; {statement}"')
            assert "is not in TEST_ROUTES" in result.stderr
