import json

from agent import run, stream
from agent.events import Trimmed
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_in_order


def get_long_page(number: int) -> str:
    """Return 50,000 characters."""
    return f"page {number} " + "word " * 10_000


def test_observations_and_history_are_truncated_to_context_window(model):
    replies = [make_tool_reply("get_long_page", number=number) for number in range(6)]
    model.script = reply_in_order(*replies, "Done.")
    history = [(f"Question {number}?", "answer " * 100) for number in range(12)]
    trace = run("Go.", tools=[get_long_page], history=history, context_tokens=2048)
    assert trace.steps[0].observations[0].omitted > 40_000
    assert trace.trimmed.exchanges == 12
    assert trace.trimmed.steps > 0
    for request in model.requests:
        assert sum(len(message["content"]) for message in request["messages"]) <= 2048 * 3
    assert "Question 11?" in json.dumps(model.requests[0])
    assert "Question 0?" not in json.dumps(model.requests[0])


def test_context_overflow_drops_oldest_exchange_and_retries(model):
    overflow_response = Response({"error": {"code": "context_length_exceeded", "message": "Too long"}}, 400)
    model.script = reply_in_order(overflow_response, "Fits.")
    events = list(stream("Go.", tools=[], history=[("Old?", "old " * 2000), ("New?", "new")]))
    assert [event.exchanges for event in events if isinstance(event, Trimmed)] == [1]
    assert events[-2].text == "Fits."
    assert "Old?" not in json.dumps(model.requests[1])
