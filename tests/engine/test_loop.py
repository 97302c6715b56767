import pytest

from agent import RunFailedError, run
from agent.engine import model_request
from agent.protocols.guided import GuidedProtocol
from agent.runlog import run_log
from tests.support.http import Response
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_in_order


def test_loop_records_thought_action_observation_and_answer(model):
    model.script = reply_in_order(
        make_tool_reply("calculator", "I multiply.", expression="1337*42"), "It is 56,154."
    )
    trace = run("What is 1337 times 42?")
    [step] = trace.steps
    assert step.thought == "I multiply."
    assert step.actions[0].name == "calculator"
    assert step.observations[0].content == "56154"
    assert (trace.answer, trace.finished, trace.usage.tokens) == ("It is 56,154.", True, 220)
    assert model.requests[1]["messages"][-1]["content"] == "56154"


def test_loop_requests_final_answer_once_at_max_steps(model):
    model.script = reply_in_order(make_tool_reply("calculator", expression="1+1"), "Probably 2.")
    trace = run("Go.", max_steps=1)
    assert (trace.answer, trace.finished, run_log(trace)["iterations"]) == ("Probably 2.", False, 1)
    first_request, final_request = model.requests
    assert final_request["tool_choice"] == "none"
    assert final_request["tools"] == first_request["tools"]
    assert final_request["messages"][-1]["role"] == "tool"
    assert "best answer" in final_request["messages"][-1]["content"]


def test_loop_fails_and_preserves_steps_if_model_never_answers(model):
    model.script = reply_in_order(make_tool_reply("calculator", "", expression="1+1"))
    with pytest.raises(RunFailedError, match="contains no answer") as error_info:
        run("Go.", max_steps=2)
    assert error_info.value.trace.attempt_count == 3
    assert len(model.requests) == 3


@pytest.mark.parametrize("strategy", ["react", "direct"])
def test_answer_truncated_at_token_limit_is_unfinished(model, strategy):
    model.script = reply_in_order(ScriptedReply("The first half of", finish_reason="length"))
    assert not run("Go.", strategy).finished


@pytest.mark.parametrize("protocol", ["native", "text", "guided"])
def test_max_steps_counts_replies_without_call_or_answer(model, monkeypatch, protocol):
    if protocol == "guided":
        monkeypatch.setattr("agent.protocols.select_protocol", lambda *_: GuidedProtocol(thoughts=True))
        monkeypatch.setattr(model_request, "select_protocol", lambda *_: GuidedProtocol(thoughts=True))
    model.script = reply_in_order(*[ScriptedReply("")] * 20, Response({}, 400))
    with pytest.raises(RunFailedError, match="contains no answer"):
        run("Go.", max_steps=3, protocol="native" if protocol == "native" else "text")
    assert len(model.requests) == 4
