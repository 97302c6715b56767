"""The store stays consistent after SIGKILL or a power failure."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from sqlalchemy import event

from agent import run
from agent.runtime.runner import get_runner
from agent.store import close_stores
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.databases import execute_sql
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order
from tests.support.shared import ROOT
from tests.support.waiting import wait_until

# Wraps a function so that the process is killed right after its nth call.
KILL_HELPER_SOURCE = """
import os, signal, sys
import agent.attachments, agent.store.store
def kill_after_calls(target, name, call_count):
    original, results = getattr(target, name), []
    def call_and_count(*arguments):
        results.append(original(*arguments))
        if len(results) == call_count:
            os.kill(os.getpid(), signal.SIGKILL)
        return results[-1]
    setattr(target, name, call_and_count)
"""
PAYMENT_TOOL_SOURCE = """\
from agent.toolbox.tool import ToolContext
from agent.values import Permission
def pay(context: ToolContext) -> str:
    context.require(Permission("pay", "Pay the invoice."))
    with open(context.workspace.settings.home / "payments", "a") as payments:
        payments.write("paid ")
    return "Paid."
"""


def run_until_killed(script, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    process = subprocess.run([sys.executable, "-c", KILL_HELPER_SOURCE + script], env=environment)
    assert process.returncode == -signal.SIGKILL


def find_files_containing(directory, text):
    return [path for path in directory.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.slow
def test_killed_import_leaves_no_chat(store, workspace):
    run_until_killed(f"""
from agent import settings, workspace
from agent.runtime import archive
kill_after_calls(agent.store.store.Store, "add_runs", 2)
data = open({str(ROOT / "tests/fixtures/export-1.json")!r}, "rb").read()
archive.import_archive(workspace.Workspace(settings.load_settings()), archive.parse_archive(data))
""")
    assert (
        store.list_chats("local") == store.list_chats("local", "sao") == store.list_latest_runs("local") == []
    )
    close_stores()
    assert (
        execute_sql(workspace.store, "SELECT id FROM chats")
        == execute_sql(workspace.store, "SELECT id FROM runs")
        == []
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [["eval", "questions.csv"], ["tool", "documents", "salary"]], ids=["eval", "tool"]
)
def test_killed_command_leaves_no_attached_text(model, workspace, home, monkeypatch, arguments):
    Path("questions.csv").write_text("question\nWhy?\n")
    Path("staff.md").write_text("The salary of Mirela Vance is secret.")
    (temporary_directory := home / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary_directory))
    script = f"""
kill_after_calls(agent.attachments, "attach_file", 1)
sys.argv[1:] = {[*arguments, "--attach", "staff.md"]}
import agent.cli
agent.cli.main()
"""
    run_until_killed(script, TMPDIR=str(temporary_directory))
    assert find_files_containing(home, "Mirela")
    assert execute_sql(workspace.store, "SELECT id FROM chats") == []
    assert find_files_containing(home, "Mirela") == []


@pytest.fixture
def payment_log(home, workspace):
    """The file that logs each call of the `pay` tool, which is installed and always allowed."""
    (home / "tools").mkdir()
    (home / "tools/bank.py").write_text(PAYMENT_TOOL_SOURCE)
    workspace.get_records("allowed")["pay"] = {"description": "Pay the invoice."}
    return home / "payments"


def test_only_action_with_side_effects_is_flushed_to_disk(model, workspace, payment_log):
    flushed_inserts = []

    @event.listens_for(workspace.store.database.engine, "before_cursor_execute")
    def record_flush(connection, cursor, statement, parameters, *_):
        is_synchronous_full = cursor.execute("PRAGMA synchronous").fetchone() == (2,)
        if is_synchronous_full and statement.startswith("INSERT"):
            flushed_inserts.append((str(parameters), payment_log.exists()))

    model.script = reply_in_order(
        make_tool_reply("calculator", expression="1+1"), make_tool_reply("pay"), "Done."
    )
    run("Pay.", store=True)
    [(parameters, has_paid)] = flushed_inserts
    assert '"name":"pay"' in parameters
    assert '"type":"action"' in parameters
    assert not has_paid


def test_resume_requests_approval_before_repeating_subagent_side_effect(model, workspace, payment_log):
    release_event = threading.Event()

    def generate_reply(request):
        if request["messages"][1]["content"] == "Delegate.":
            return reply_by_step(make_tool_reply("delegate", questions=["Pay."]), "Done.")(request)
        return (
            make_tool_reply("pay")
            if request["messages"][-1]["role"] == "user"
            else release_event.wait(60) and "Paid."
        )

    model.script, runner = generate_reply, get_runner(workspace)
    chat_id = workspace.store.create_chat("local", "Chat")
    threading.Thread(target=ask_and_wait, args=(workspace, chat_id, "Delegate.", "react")).start()
    try:
        wait_until(lambda: len(model.requests) == 3)
        [row] = workspace.store.list_runs("local", chat_id)
        wait_until(
            lambda: any(
                step.observations_by_call_id
                for subagent_trace in runner.get_trace("local", row.id).nested_traces
                for step in subagent_trace.all_steps
            )
        )
        runner.stop_run("local", row.id)
    finally:
        release_event.set()
    assert payment_log.read_text() == "paid "
    runner.resume_run(workspace, row.id)
    assert "may already have happened" in wait_for_run(workspace, row.id).waiting.permission.description
    assert payment_log.read_text() == "paid "


def test_subagent_action_is_stored_before_its_tool_executes(model, workspace, payment_log):
    log_existed_at_insert = []

    @event.listens_for(workspace.store.database.engine, "before_cursor_execute")
    def delay_commit(connection, cursor, statement, parameters, *_):
        if '"has_effects":true' in str(parameters):
            time.sleep(0.3)  # Simulates a slow disk.
            log_existed_at_insert.append(payment_log.exists())

    delegations = [make_tool_reply("delegate", questions=["Pass it on."])] * 2
    model.script = reply_in_order(*delegations, make_tool_reply("pay"), "Done.")
    assert run("Pay.", store=True).answer == "Done."
    assert log_existed_at_insert == [False]
    assert payment_log.read_text() == "paid "
