"""The command in a subprocess: imports, a pseudoterminal, signals and the web server."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from tests.support.app import find_free_port
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step

pty = pytest.importorskip("pty")

READ_TIMEOUT_SECONDS = 20


@pytest.fixture
def process_factory(command_line):
    """A function that starts the command in a subprocess, which is killed at teardown."""
    processes = []

    def start_process(*arguments, **popen_options):
        processes.append(subprocess.Popen([*command_line, *arguments], **popen_options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


def start_in_terminal(process_factory, *arguments):
    """Return a process attached to a new pseudoterminal, and the descriptor of the controller side."""
    controller_fd, terminal_fd = pty.openpty()
    return process_factory(
        *arguments, stdin=terminal_fd, stdout=terminal_fd, stderr=terminal_fd
    ), controller_fd


def read_until(descriptor, expected_text):
    output = b""
    while expected_text.encode() not in output:
        assert select.select([descriptor], [], [], READ_TIMEOUT_SECONDS)[0], output
        output += os.read(descriptor, 4096)
    return output.decode(errors="replace")


def answer_prompt(controller_fd, prompt, line):
    read_until(controller_fd, prompt)
    os.write(controller_fd, f"{line}\n".encode())


def test_help_does_not_import_engine(command_line):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", *command_line[1:], "--help"], capture_output=True, text=True
    )
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "compare" in process.stdout
    assert "typer" in imported_modules
    assert not imported_modules & {"agent.events", "agent.settings", "pydantic", "sqlalchemy", "streamlit"}


@pytest.mark.slow
def test_interactive_chat_continues_after_denial_and_sigint(process_factory, cli, model, marker_path):
    process, controller_fd = start_in_terminal(process_factory, "ask")

    model.script = reply_by_step(make_tool_reply("create_marker", label="first"), "Done.")
    answer_prompt(controller_fd, "You: ", "Create it.")
    answer_prompt(controller_fd, "deny: ", "")
    read_until(controller_fd, "You: ")
    assert not marker_path.exists()

    model.script = reply_by_step(
        make_tool_reply("create_marker", label="first"),
        ScriptedReply("slowly " * 600, word_delay_seconds=0.1),
    )
    os.write(controller_fd, b"Create it, please.\n")
    answer_prompt(controller_fd, "deny: ", "y")
    read_until(controller_fd, "slowly")
    process.send_signal(signal.SIGINT)
    answer_prompt(controller_fd, "You: ", "exit")
    assert (process.wait(30), marker_path.exists()) == (0, True)
    assert model.requests[-1]["messages"][1]["content"] == "Create it."
    run_log = json.loads(cli("history", "--json").stdout)[0]
    assert (run_log["status"], run_log["trace"][-1]["content"]) == ("stopped", "Created.")


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_eval_resumes_after_signal(process_factory, cli, model, signal_number):
    request_received, reply_allowed = threading.Event(), threading.Event()

    def block_on_third_question(request):
        if request["messages"][-1]["content"] == "Three?":
            request_received.set()
            reply_allowed.wait(60)
        return "yes"

    model.script = block_on_third_question
    Path("questions.csv").write_text("question,answer\nOne?,yes\nTwo?,yes\nThree?,yes\nFour?,no\n")
    arguments = ["eval", "questions.csv", "--strategies", "direct", "--concurrency", "1", "--json"]
    process = process_factory(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert request_received.wait(60)
    process.send_signal(signal_number)
    stdout, stderr = process.communicate(timeout=30)
    if signal_number == signal.SIGINT:
        assert (process.returncode, json.loads(stdout)["complete"]) == (130, False)
        assert stderr.startswith("Stopped at 2 of 4 answers.")
    reply_allowed.set()
    assert json.loads(cli(*arguments).stdout)["scores"][0]["exact_match"] == 0.75
    request_counts = Counter(request["messages"][-1]["content"] for request in model.requests)
    assert request_counts == {"One?": 1, "Two?": 1, "Three?": 2, "Four?": 1}


@pytest.mark.slow
def test_default_command_serves_on_loopback_from_any_directory(process_factory, monkeypatch):
    port = find_free_port()
    monkeypatch.setenv("STREAMLIT_SERVER_PORT", str(port))
    monkeypatch.setenv("STREAMLIT_SERVER_HEADLESS", "true")
    process = process_factory(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = read_until(process.stdout.fileno(), f"URL: http://127.0.0.1:{port}")
    assert "Network URL" not in output
    assert "usage statistics" not in output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected_output"),
    [
        (["ask", "Go."], "Waiting for the tool hang."),
        (["eval", "questions.csv"], "Waiting for the tool hang."),
        (["tool", "hang"], "In the tool."),
    ],
    ids=["ask", "eval", "tool"],
)
def test_progress_names_hung_tool_and_sigint_ends_process(
    process_factory, model, tools_directory, arguments, expected_output
):
    (tools_directory / "slow.py").write_text(
        "import asyncio, sys, time\n"
        "async def hang() -> None:\n"
        "    await asyncio.to_thread(lambda: print('In the tool.', file=sys.__stderr__) or time.sleep(600))\n"
    )
    Path("questions.csv").write_text("question\n" + "".join(f"Question {index}?\n" for index in range(9)))
    model.script = reply_by_step(make_tool_reply("hang"), "Done.")
    process, controller_fd = start_in_terminal(process_factory, *arguments)
    read_until(controller_fd, expected_output)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


@pytest.mark.slow
def test_attachments_stay_available_after_approval_in_terminal(process_factory, model, marker_path):
    Path("notes.md").write_text("The code word is juniper.")
    model.script = reply_by_step(
        make_tool_reply("create_marker", label="first"),
        make_tool_reply("documents", query="code word"),
        "Done.",
    )
    process, controller_fd = start_in_terminal(process_factory, "ask", "Go.", "--attach", "notes.md")
    answer_prompt(controller_fd, "deny: ", "y")
    read_until(controller_fd, "Done.")
    assert process.wait(30) == 0 and "juniper" in model.requests[-1]["messages"][-1]["content"]
