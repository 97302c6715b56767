"""--debug and THOUGHTLINE_DEBUG. Each test uses a subprocess, since logging is process-wide state."""

import json
import subprocess

import pytest

from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step

pytestmark = pytest.mark.slow

API_KEY = "sk-test-0123456789abcdef"
TRACEBACK_HEADER = "[debug] Traceback (most recent call last):"
ACTIVATIONS = ["before_command", "after_command", "environment"]


@pytest.fixture
def cli_process(command_line, model, monkeypatch):
    """A function that runs the command with API_KEY configured, and asserts that no output contains it."""
    monkeypatch.setenv("THOUGHTLINE_API_KEY", API_KEY)

    def run_command(*arguments, activation=None):
        match activation:
            case "before_command":
                arguments = ("--debug", *arguments)
            case "after_command":
                arguments = (*arguments, "--debug")
            case "environment":
                monkeypatch.setenv("THOUGHTLINE_DEBUG", "true")
        process = subprocess.run(
            [*command_line, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
        assert API_KEY not in process.stdout + process.stderr
        return process

    return run_command


@pytest.fixture
def failing_tool(tools_directory, model):
    """A user-defined tool that the model calls, with API_KEY in its source line, exception and cause."""
    (tools_directory / "failing.py").write_text(
        "def fetch_balance() -> str:\n"
        "    try:\n"
        f"        raise KeyError({API_KEY!r})\n"
        "    except KeyError as error:\n"
        "        raise RuntimeError(f'Rejected key {error.args[0]}') from error\n"
    )
    model.script = reply_by_step(make_tool_reply("fetch_balance"), "Unavailable.")


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_debug_logs_requests_and_redacted_tool_traceback_to_stderr(
    cli_process, model, failing_tool, activation
):
    process = cli_process("ask", f"What is the balance of {API_KEY}?", "--json", activation=activation)

    assert (process.returncode, json.loads(process.stdout)["final_answer"]) == (0, "Unavailable.")
    assert model.received[-1].headers["Authorization"] == f"Bearer {API_KEY}"
    request_lines = [
        line for line in process.stderr.splitlines() if line.startswith(f"[debug] POST {model.url}")
    ]
    logged_bodies = [json.loads(line[line.index("{") :]) for line in request_lines]
    assert len(model.requests) == 2 and logged_bodies == model.requests
    assert TRACEBACK_HEADER in process.stderr
    assert 'failing.py", line 5, in fetch_balance' in process.stderr
    assert "RuntimeError: Rejected key [secret]" in process.stderr


def test_debug_redacts_traceback_of_direct_tool_call(cli_process, failing_tool):
    process = cli_process("tool", "fetch_balance", activation="after_command")
    assert (process.returncode, process.stdout) == (1, "")
    assert 'failing.py", line 5, in fetch_balance' in process.stderr
    assert process.stderr.splitlines()[-1] == "fetch_balance failed with RuntimeError: Rejected key [secret]"


def test_debug_redacts_api_key_echoed_by_provider(cli_process, model):
    model.script = lambda _: Response({"error": {"message": f"Invalid request for {API_KEY}"}}, 400)
    process = cli_process("ask", "Hello?", "--json", activation="after_command")
    assert (process.returncode, json.loads(process.stdout)["status"]) == (1, "failed")
    assert TRACEBACK_HEADER in process.stderr and "Invalid request for" in process.stderr


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_debug_logs_traceback_before_command_error(cli_process, activation):
    process = cli_process("eval", "missing.csv", activation=activation)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.startswith(TRACEBACK_HEADER) and "in read_file" in process.stderr
    assert process.stderr.splitlines()[-1].startswith("Could not read missing.csv")


@pytest.mark.parametrize("arguments", [["trust", "missing"], ["ask", "Hello?", "--steps", "0"]], ids=" ".join)
def test_debug_variable_applies_to_error_raised_before_settings_load(cli_process, arguments):
    assert cli_process(*arguments, activation="environment").stderr.startswith(TRACEBACK_HEADER)


def test_debug_redacts_api_key_in_command_error(cli_process):
    process = cli_process("eval", API_KEY, activation="after_command")
    assert process.stderr.splitlines()[-1].startswith("Could not read [secret]")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["ask", "What is the balance?"], "fetch_balance failed with RuntimeError"),
        (["tool", "fetch_balance"], "fetch_balance failed with RuntimeError"),
        (["eval", "missing.csv"], "Could not read missing.csv"),
    ],
    ids=["ask", "tool", "eval"],
)
def test_error_has_no_traceback_without_debug(cli_process, failing_tool, arguments, expected_message):
    stderr = cli_process(*arguments).stderr
    assert expected_message in stderr
    assert "Traceback" not in stderr and "[debug]" not in stderr
