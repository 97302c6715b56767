import json

import pytest

from agent.engine.fork import StepEdit
from agent.engine.run_request import Column, Options, build_started_event
from agent.errors import ThoughtlineError
from agent.evidence import check_answer
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.values import Call, Exchange
from tests.support.chatting import ask_and_wait, wait_for_run
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order


@pytest.fixture
def chat_id(model, workspace):
    return workspace.store.create_chat(workspace.owner, "A chat")


def list_message_contents(request):
    return [message["content"] for message in request["messages"][1:]]


def test_each_column_has_separate_history(model, workspace, chat_id):
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="111*3"), "Agent says 333.", without_tools="Alone says 300."
    )
    ask_and_wait(workspace, chat_id, "First?", "react")
    ask_and_wait(workspace, chat_id, "Second?")
    model.requests.clear()
    ask_and_wait(workspace, chat_id, "Third?")
    [direct_request] = (request for request in model.requests if "tools" not in request)
    react_request = next(request for request in model.requests if "tools" in request)
    assert list_message_contents(direct_request) == [
        "First?",
        chats.NO_ANSWER_PLACEHOLDER,
        "Second?",
        "Alone says 300.",
        "Third?",
    ]
    assert list_message_contents(react_request) == [
        "First?",
        "Agent says 333.",
        "Second?",
        "Agent says 333.",
        "Third?",
    ]


def test_follow_up_history_includes_observations_of_failed_run(model, workspace, chat_id):
    model.script = reply_in_order(
        make_tool_reply("calculator", expression="111*3"), Response({}, 401), "Better."
    )
    [failed_trace] = ask_and_wait(workspace, chat_id, "First?", "react").values()
    [follow_up_trace] = ask_and_wait(workspace, chat_id, "Go on.", "react").values()
    assert (failed_trace.status, follow_up_trace.answer) == ("failed", "Better.")
    assert "333" in list_message_contents(model.requests[-1])[1]


@pytest.mark.parametrize(
    ("exchange_count", "expected_dropped_count"), [(61, 0), (62, 10), (71, 10), (72, 20)]
)
def test_long_history_drops_oldest_exchanges_in_multiples_of_ten(
    workspace, exchange_count, expected_dropped_count
):
    history = [Exchange(f"{100 + index}?", "x" * 996) for index in range(exchange_count)]
    column = Column("react", workspace.settings.resolve_model())
    assert build_started_event("Next?", column, Options(10), history).forgotten == expected_dropped_count


def test_step_by_step_run_pauses_before_each_action(model, workspace, chat_id):
    model.script = reply_by_step(
        make_tool_reply("calculator", expression="1+1"),
        make_tool_reply("calculator", expression="2+2"),
        "Done.",
    )
    [(run_id, trace)] = ask_and_wait(workspace, chat_id, "Go.", "react", step_by_step=True).items()
    observation_counts = []
    while trace.status == "waiting":
        observation_counts.append([len(step.observations) for step in trace.steps])
        event_count = len(trace.events)
        for _ in range(2):  # Simulates a double click.
            get_runner(workspace).resume_run(workspace, run_id, expected_event_count=event_count)
            trace = wait_for_run(workspace, run_id)
    assert observation_counts == [[0], [1, 0]]
    assert trace.answer == "Done."


@pytest.fixture
def original_run_id(model, workspace, chat_id):
    """The id of a completed run to fork. The teardown checks that its events are unchanged."""

    def generate_reply(request):
        last_message = request["messages"][-1]
        return (
            make_tool_reply("calculator", expression="100+100")
            if last_message["role"] == "user"
            else f"So {last_message['content']}."
        )

    model.script = generate_reply
    [(run_id, trace)] = ask_and_wait(workspace, chat_id, "100 plus 100?", "react").items()
    events = list(trace.events)
    yield run_id
    assert wait_for_run(workspace, run_id).events == events


def test_fork_marks_edited_observation_and_excludes_it_from_evidence(workspace, original_run_id):
    call_id = wait_for_run(workspace, original_run_id).steps[0].actions[0].id
    forked_trace = wait_for_run(
        workspace, chats.fork_run(workspace, original_run_id, StepEdit(1, observations={call_id: "999"}))
    )
    assert forked_trace.answer == "So 999."
    assert forked_trace.steps[0].observations[0].edited
    assert [claim.found for claim in check_answer(forked_trace)] == [False]


def test_fork_executes_edited_action(workspace, original_run_id):
    edit = StepEdit(1, calls=(Call("mine", "calculator", {"expression": "7*7"}),))
    forked_trace = wait_for_run(workspace, chats.fork_run(workspace, original_run_id, edit))
    assert forked_trace.answer == "So 49."
    assert forked_trace.steps[0].reply.edited == ("action",)


def test_fork_requests_new_action_after_edited_thought(model, workspace, original_run_id):
    forked_trace = wait_for_run(
        workspace, chats.fork_run(workspace, original_run_id, StepEdit(1, thought="Maybe subtract."))
    )
    assert [(step.thought, len(step.actions)) for step in forked_trace.steps] == [
        ("Maybe subtract.", 0),
        ("I need a tool.", 1),
    ]
    assert list_message_contents(model.requests[-2])[1] == "Maybe subtract."


def test_fork_neither_offers_nor_executes_disabled_tool(model, workspace, original_run_id):
    forked_trace = wait_for_run(
        workspace, chats.fork_run(workspace, original_run_id, StepEdit(1, tools_off=("calculator",)))
    )
    assert "no tool named calculator" in forked_trace.answer
    assert "calculator" not in json.dumps(model.requests[-1]["tools"])


def test_fork_is_excluded_from_later_history(model, workspace, chat_id, original_run_id):
    wait_for_run(
        workspace, chats.fork_run(workspace, original_run_id, StepEdit(1, tools_off=("calculator",)))
    )
    ask_and_wait(workspace, chat_id, "And?", "react")
    assert list_message_contents(model.requests[-1])[1] == "So 200."


def test_fork_rejects_empty_edit(workspace, original_run_id):
    with pytest.raises(ThoughtlineError, match="Nothing was changed"):
        chats.fork_run(workspace, original_run_id, StepEdit(1))
