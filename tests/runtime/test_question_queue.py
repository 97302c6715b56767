"""Follow-up questions and retries get the current answers to earlier questions."""

import threading
from dataclasses import replace

import pytest

from agent import limits
from agent.engine.run_request import Options, parse_columns
from agent.errors import LimitError, QuotaError
from agent.runlog import run_log
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.settings import load_settings
from agent.workspace import Workspace
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.databases import execute_sql
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order
from tests.support.waiting import wait_until

UNAUTHORIZED_RESPONSE = Response({}, 401)


@pytest.fixture
def chat_id(model, workspace):
    return workspace.store.create_chat("local", "Chat")


@pytest.fixture
def release_event(model):
    """The reply to "First?" blocks until this event is set."""
    release_event = threading.Event()

    def generate_reply(request):
        question = request["messages"][-1]["content"]
        return (question != "First?" or release_event.wait(60)) and f"Answer to {question}"

    model.script = generate_reply
    yield release_event
    release_event.set()


def start_question(workspace, chat_id, question, columns="react"):
    return chats.ask_question(
        workspace, chat_id, question, parse_columns(columns, workspace.settings), Options(5)
    )


def wait_until_queued(workspace, run_id):
    wait_until(lambda: getattr(get_runner(workspace).get_trace("local", run_id).notice, "queued", False))


def list_message_contents(request):
    return [message["content"] for message in request["messages"][1:]]


def test_follow_ups_wait_and_receive_each_earlier_answer(model, workspace, chat_id, release_event):
    run_ids = [
        start_question(workspace, chat_id, question)[0] for question in ("First?", "Second?", "Third?")
    ]
    wait_until(lambda: model.requests)
    release_event.set()
    trace = wait_for_run(workspace, run_ids[-1])
    expected = ["First?", "Answer to First?", "Second?", "Answer to Second?", "Third?"]
    assert [list_message_contents(request) for request in model.requests] == [
        expected[:1],
        expected[:3],
        expected,
    ]
    assert workspace.store.list_events("local", run_ids[-1]) == trace.events


def test_follow_up_waits_until_paused_run_is_stopped(model, workspace, chat_id):
    model.script = reply_in_order(make_tool_reply("calculator", expression="1+1"), "Done.")
    [paused_run_id] = ask_and_wait(workspace, chat_id, "First?", "react", step_by_step=True)
    [queued_run_id] = start_question(workspace, chat_id, "Second?")
    wait_until_queued(workspace, queued_run_id)
    assert len(model.requests) == 1
    chats.stop_blocking_runs(workspace, workspace.store.get_run("local", queued_run_id))
    assert (wait_for_run(workspace, queued_run_id).answer, wait_for_run(workspace, paused_run_id).status) == (
        "Done.",
        "stopped",
    )


def test_stopped_queued_run_sends_no_request_until_resumed(model, workspace, chat_id, release_event):
    [first_run_id], [second_run_id] = (
        start_question(workspace, chat_id, question) for question in ("First?", "Second?")
    )
    get_runner(workspace).stop_run("local", second_run_id)
    release_event.set()
    wait_for_run(workspace, first_run_id)
    assert len(model.requests) == 1
    chats.resume_run(workspace, second_run_id)
    wait_for_run(workspace, second_run_id)
    assert list_message_contents(model.requests[-1]) == ["First?", "Answer to First?", "Second?"]


def test_queue_is_bounded_and_counts_once_against_concurrency_quota(
    model, chat_id, release_event, monkeypatch
):
    monkeypatch.setattr(limits, "MAX_QUEUED_QUESTIONS", 2)
    visitor_workspace = Workspace(load_settings(shared=True, visitor_runs=2))
    for question in ("First?", "Second?", "Third?"):
        run_ids = start_question(visitor_workspace, chat_id, question, "react,direct")
    with pytest.raises(LimitError, match="2 questions are already queued"):
        start_question(visitor_workspace, chat_id, "Fourth?")
    with pytest.raises(QuotaError, match="your concurrent runs"):
        start_question(visitor_workspace, visitor_workspace.store.create_chat("local", "Other"), "Other?")
    release_event.set()
    assert [wait_for_run(visitor_workspace, run_id).status for run_id in run_ids] == ["done", "done"]


def test_retry_sends_updated_history(model, workspace, chat_id):
    model.script = reply_in_order(UNAUTHORIZED_RESPONSE, UNAUTHORIZED_RESPONSE, "Paris.", "Two million.")
    run_ids = [
        next(iter(ask_and_wait(workspace, chat_id, question, "react"))) for question in ("Capital?", "Size?")
    ]
    for run_id in run_ids:
        chats.resume_run(workspace, run_id)
        wait_for_run(workspace, run_id)
    assert list_message_contents(model.requests[-1]) == ["Capital?", "Paris.", "Size?"]


def test_run_log_attributes_steps_to_model_before_and_after_retry(model, workspace, chat_id):
    model.script = reply_by_step(make_tool_reply("calculator", expression="1+1"), UNAUTHORIZED_RESPONSE)
    [(run_id, trace)] = ask_and_wait(workspace, chat_id, "Sum?", "react").items()
    model.script = reply_in_order(make_tool_reply("calculator", expression="2+2"), "Four.")
    get_runner(workspace).resume_run(workspace, run_id, replace(trace.model, model="other"))
    log = run_log(wait_for_run(workspace, run_id))
    assert log["models"] == ["scripted", "other"]
    assert [entry["model"] for entry in log["trace"] if entry["type"] == "action"] == ["scripted", "other"]


def test_queued_questions_store_each_exchange_once(model, workspace, chat_id, release_event):
    run_ids = [start_question(workspace, chat_id, f"{name}?")[0] for name in ("First", *range(7))]
    release_event.set()
    assert len(wait_for_run(workspace, run_ids[-1]).started.history) == 7
    assert execute_sql(workspace.store, "SELECT count(*) FROM exchanges") == [(7,)]


def test_queued_question_fails_once_daily_quota_is_exhausted(model, chat_id, release_event):
    visitor_workspace = Workspace(load_settings(shared=True, visitor_daily_tokens=100))
    run_ids = [start_question(visitor_workspace, chat_id, question)[0] for question in ("First?", "Second?")]
    release_event.set()
    assert "tokens for today" in wait_for_run(visitor_workspace, run_ids[1]).error
    assert len(model.requests) == 1
