"""At-most-once delivery across retries, forks and crashes, with a real runner and SMTP server."""

import subprocess
import sys

import pytest

from agent import run
from agent.engine.fork import StepEdit
from agent.engine.run_request import Column, Options
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.toolbox.builtin.send_message import send_message
from agent.workspace import Workspace
from components.rendering.labels import format_step_title
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step
from tests.support.shared import ROOT
from tests.support.smtp import serve_smtp
from tests.support.waiting import wait_until

EMAIL_ARGUMENTS = {"text": "The order has shipped.", "to": "ana@example.org", "subject": "Order 7"}
SEND_REPLY = make_tool_reply("send_message", **EMAIL_ARGUMENTS)


@pytest.fixture
def mailbox(model, monkeypatch):
    model.script = reply_by_step(SEND_REPLY, "Done.")
    with serve_smtp() as mailbox:
        monkeypatch.setenv("THOUGHTLINE_SMTP_URL", f"smtp://127.0.0.1:{mailbox.port}")
        monkeypatch.setenv("THOUGHTLINE_SMTP_FROM", "me@example.org")
        yield mailbox


@pytest.fixture
def workspace(mailbox):
    return Workspace(load_settings())


def start_run(workspace):
    chat_id = workspace.store.create_chat(workspace.owner, "Mail")
    [run_id] = chats.ask_question(
        workspace, chat_id, "Tell Ana.", [Column("react", workspace.settings.resolve_model())], Options(5)
    )
    return run_id


def wait_for_trace(workspace, run_id):
    return get_runner(workspace).wait_for_trace(workspace.owner, run_id)


def resume_with_approval(workspace, run_id):
    get_runner(workspace).resume_run(workspace, run_id, decision="always", approve=lambda _: "always")
    return wait_for_trace(workspace, run_id)


def list_observation_texts(trace):
    return [observation.content for step in trace.steps for observation in step.observations]


@pytest.mark.parametrize(
    ("settings", "is_scored", "expected"),
    [
        ({}, False, None),
        ({"smtp_url": "smtp://host"}, False, None),
        ({"slack_webhook": "https://hook"}, True, None),
        (
            {"smtp_url": "smtp://host", "smtp_from": "me@example.org"},
            False,
            "send_message is set up for e-mail.",
        ),
    ],
)
def test_send_message_is_available_only_when_configured(settings, is_scored, expected):
    workspace = Workspace(load_settings(**settings), is_scored=is_scored)
    assert send_message.get_instructions(workspace) == expected


def test_approval_shows_exact_message_for_every_send(workspace, mailbox):
    first_run_id = start_run(workspace)
    permission = wait_for_trace(workspace, first_run_id).waiting.permission
    assert (
        permission.details
        == "From: me@example.org\nTo: ana@example.org\nSubject: Order 7\n\nThe order has shipped."
    )
    assert not permission.may_be_remembered and mailbox.messages == []
    assert list_observation_texts(resume_with_approval(workspace, first_run_id)) == [
        "Sent to ana@example.org."
    ]
    assert (
        "has gone out before"
        in wait_for_trace(workspace, start_run(workspace)).waiting.permission.description
    )
    assert len(mailbox.messages) == 1


def test_approval_is_invalidated_by_send_from_another_run(workspace, mailbox):
    first_run_id, second_run_id = start_run(workspace), start_run(workspace)
    assert (
        wait_for_trace(workspace, first_run_id).waiting and wait_for_trace(workspace, second_run_id).waiting
    )
    resume_with_approval(workspace, first_run_id)
    get_runner(workspace).resume_run(workspace, second_run_id, decision="once")
    assert "has gone out before" in wait_for_trace(workspace, second_run_id).waiting.permission.description
    assert len(mailbox.messages) == 1


def test_denied_message_is_not_sent(mailbox):
    assert "denied" in list_observation_texts(run("Tell Ana."))[0] and mailbox.messages == []


def test_repeated_calls_deliver_once_per_recipient(model, mailbox):
    two_recipient_arguments = EMAIL_ARGUMENTS | {
        "to": "Ana <ANA@example.org>, bo@example.org",
        "text": " The order  has shipped.\n",
    }
    model.script = reply_by_step(
        ScriptedReply(calls=SEND_REPLY.calls * 3),
        SEND_REPLY,
        make_tool_reply("send_message", **two_recipient_arguments),
        "Done.",
    )
    trace = run("Tell Ana.", approve=lambda _: True)
    assert mailbox.recipients == [["ana@example.org"], ["bo@example.org"]]
    assert sum("already sent" in result for result in list_observation_texts(trace)) == 4


def test_forked_run_does_not_resend(model, workspace, mailbox):
    run_id = start_run(workspace)
    wait_for_trace(workspace, run_id)
    resume_with_approval(workspace, run_id)
    forked_trace = wait_for_trace(
        workspace, chats.fork_run(workspace, run_id, StepEdit(1, tools_off=("weather",)))
    )
    assert "already sent" in list_observation_texts(forked_trace)[0] and len(mailbox.messages) == 1


@pytest.mark.slow
def test_resume_after_stop_during_send_does_not_resend(workspace, mailbox):
    runner, run_id = get_runner(workspace), start_run(workspace)
    wait_for_trace(workspace, run_id)
    mailbox.response_event.clear()
    runner.resume_run(workspace, run_id, decision="once")
    wait_until(lambda: mailbox.messages)
    runner.stop_run(workspace.owner, run_id)
    assert wait_for_trace(workspace, run_id).status == "stopped"

    runner.resume_run(workspace, run_id, approve=lambda _: "once")
    mailbox.response_event.set()
    trace = wait_for_trace(workspace, run_id)
    assert (
        trace.status == "done"
        and "already sent" in list_observation_texts(trace)[0]
        and len(mailbox.messages) == 1
    )


@pytest.mark.slow
def test_resume_after_kill_during_send_does_not_resend(workspace, mailbox):
    mailbox.response_event.clear()
    script = (
        "from agent.store import run_writer; run_writer.LEASE_DURATION_SECONDS = 1;"
        "import agent; agent.run('Tell Ana.', approve=lambda _: True, store=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as process:
        try:
            wait_until(lambda: mailbox.messages)
        finally:
            process.kill()
    mailbox.response_event.set()
    [row] = workspace.store.list_runs(workspace.owner, workspace.store.list_chats(workspace.owner)[0].id)
    assert wait_for_trace(workspace, row.id).status == "interrupted"
    assert (
        "may have reached" in list_observation_texts(resume_with_approval(workspace, row.id))[0]
        and len(mailbox.messages) == 1
    )


@pytest.mark.parametrize(("smtp_response", "expected_attempt_count"), [(None, 1), ("451 Try later", 2)])
def test_only_definite_failure_is_retried(model, mailbox, smtp_response, expected_attempt_count):
    mailbox.data_response = smtp_response
    model.script = reply_by_step(SEND_REPLY, SEND_REPLY, "Done.")
    first_observation, _ = list_observation_texts(run("Tell Ana.", approve=lambda _: True))
    assert ("Nothing was sent" if smtp_response else "may have reached") in first_observation and len(
        mailbox.messages
    ) == expected_attempt_count


@pytest.mark.parametrize(
    ("smtp_response", "expected_titles"),
    [
        ("250 OK", ["Sent a message", "Did not send the same message again"]),
        (None, ["Could not confirm that a message was delivered"] * 2),
        ("451 Try later", ["Could not send a message"] * 2),
    ],
)
def test_step_title_reports_delivery_status(model, mailbox, smtp_response, expected_titles):
    mailbox.data_response = smtp_response
    model.script = reply_by_step(SEND_REPLY, SEND_REPLY, "Done.")
    assert list(map(format_step_title, run("Tell Ana.", approve=lambda _: True).steps)) == expected_titles
