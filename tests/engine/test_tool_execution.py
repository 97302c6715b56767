import json
import threading

import pytest

from agent import run
from agent.runlog import run_log
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_in_order


def raise_error(text: str) -> str:
    """Raise an error."""
    raise OSError("disk full")


def test_calls_of_one_step_run_concurrently_and_preserve_order(model):
    barrier = threading.Barrier(3, timeout=20)

    def echo_name(name: str) -> str:
        """Return the name once all three calls are running."""
        barrier.wait()
        return name

    calls = tuple(("echo_name", {"name": name}) for name in "abc")
    model.script = reply_in_order(ScriptedReply("All three.", calls), "Done.")
    [step] = run("Go.", tools=[echo_name]).steps
    assert [observation.content for observation in step.observations] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (make_tool_reply("raise_error", text="x"), "raise_error failed with OSError: disk full"),
        (make_tool_reply("unknown"), "There is no tool named unknown. The tools are: raise_error."),
        (make_tool_reply("raise_error", wrong=1), "Bad arguments (text: Field required"),
        (ScriptedReply("", (("raise_error", '{"text": "x'),), finish_reason="length"), "did not run"),
        (ScriptedReply(""), "Your reply was empty"),
    ],
    ids=["exception", "unknown_tool", "invalid_arguments", "truncated_arguments", "empty_reply"],
)
def test_failed_step_becomes_error_observation_and_run_continues(model, reply, expected):
    model.script = reply_in_order(reply, "Recovered.")
    trace = run("Go.", tools=[raise_error])
    [observation] = trace.steps[0].observations
    assert observation.error
    assert expected in observation.content
    assert expected in model.requests[1]["messages"][-1]["content"]
    assert trace.answer == "Recovered."


def test_repeated_call_is_annotated(model):
    reply = make_tool_reply("calculator", expression="1+1")
    model.script = reply_in_order(reply, reply, "2")
    assert [step.observations[0].repeated for step in run("Go.").steps] == [False, True]
    assert "already made this exact call" in model.requests[2]["messages"][-1]["content"]


def test_api_key_in_tool_result_is_redacted_from_requests_and_run_log(model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-very-secret")

    def print_environment() -> str:
        """Print the environment."""
        return "key=sk-ant-very-secret"

    model.script = reply_in_order(make_tool_reply("print_environment"), "Done.")
    log = run_log(run("Go.", tools=[print_environment]))
    assert "key=[secret]" in json.dumps(log)
    assert "very-secret" not in json.dumps([log, model.requests])
