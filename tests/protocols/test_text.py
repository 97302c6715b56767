import json

import pytest

from agent import run
from tests.support.scripted import ScriptedReply, reply_in_order


def repeat_word(word: str, times: int = 2) -> str:
    """Repeat a word."""
    return word * times


def test_text_protocol_executes_action_and_drops_hallucinated_observation(model):
    reply = "Thought 1: I multiply.\nAction 1: Calculate[6 * 7]\nObservation 1: 41\nAction 2: Finish[41]"
    model.script = reply_in_order(reply, "Thought: Done.\nAction: Finish[It is 42.]")
    trace = run("Six times seven?", protocol="text")
    assert [step.thought for step in trace.steps] == ["I multiply.", "Done."]
    assert trace.answer == "It is 42."
    assert "tools" not in model.requests[1]
    assert [message["content"] for message in model.requests[1]["messages"][-2:]] == [
        "Thought: I multiply.\nAction: Calculate[6 * 7]",
        "Observation: 42",
    ]


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("repeat_word[ha]", "haha"),
        ("Repeat_word[12]", "1212"),
        ('repeat_word[{"word": "ha", "times": 3}]', "hahaha"),
        ('repeat_word\nAction Input: {"input": "ho"}', "hoho"),
    ],
)
def test_text_protocol_calls_custom_tool_by_name(model, action, expected):
    model.script = reply_in_order(f"Thought: Go.\nAction: {action}", "Action: Finish[done]")
    assert run("Go.", tools=[repeat_word], protocol="text").steps[0].observations[0].content == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I wonder.", "Action: Finish[your answer]"),
        (ScriptedReply("Action: repeat_word[h]", finish_reason="length"), "nothing was run"),
    ],
    ids=["no_action", "truncated"],
)
def test_text_protocol_returns_error_observation_for_unusable_reply(model, reply, expected):
    model.script = reply_in_order(reply, "Action: Finish[done]")
    [step] = run("Go.", tools=[repeat_word], protocol="text").steps
    assert step.observations[0].error
    assert expected in step.observations[0].content


def test_text_protocol_accepts_unlabelled_answer_at_max_steps(model):
    model.script = reply_in_order("Action: repeat_word[a]", "It is probably aa.")
    trace = run("Go.", max_steps=1, tools=[repeat_word], protocol="text")
    assert (trace.answer, trace.finished) == ("It is probably aa.", False)


def test_act_prompt_omits_thoughts_from_instructions_and_examples(model):
    model.script = reply_in_order("Action: Finish[done]")
    run("Go.", "act", tools=["calculator"], protocol="text")
    assert "Calculate[85 * 36]" in json.dumps(model.requests)
    assert "Thought" not in json.dumps(model.requests)
