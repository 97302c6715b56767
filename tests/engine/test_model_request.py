from itertools import pairwise

import pytest

from agent import RunFailedError, run, stream
from agent.engine import model_request
from agent.engine.inspection import rebuild_step_request
from agent.events import Retrying
from tests.support.http import Response
from tests.support.scripted import SSE_HEADERS, make_tool_reply, reply_in_order


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(model_request, "INITIAL_BACKOFF_SECONDS", 0.001)


@pytest.fixture
def three_step_trace(model):
    replies = [make_tool_reply("calculator", expression=f"{operand}+1") for operand in range(3)]
    model.script = reply_in_order(*replies, "Done.")
    return run("Go.", history=[("Earlier?", "Yes.")])


def test_rate_limit_outage_and_incomplete_stream_are_retried(model):
    incomplete_stream = Response(
        'data: {"choices": [{"delta": {"content": "Half an ans"}}]}\n\n', 200, SSE_HEADERS
    )
    model.script = reply_in_order(
        Response({}, 429, {"Retry-After": "0"}), Response("down", 503), incomplete_stream, "Complete."
    )
    events = list(stream("Go."))
    assert [event.attempt for event in events if isinstance(event, Retrying)] == [1, 2, 3]
    assert events[-2].text == "Complete."


def test_persistent_outage_fails_run_after_max_retries(model):
    model.script = reply_in_order(Response("down", 503))
    with pytest.raises(RunFailedError, match="503"):
        run("Go.")
    assert len(model.requests) == 1 + model_request.MAX_RETRIES


def test_each_request_has_previous_request_as_prefix(model, three_step_trace):
    assert len(model.requests) == len(three_step_trace.all_steps) == 4
    for previous_request, request in pairwise(model.requests):
        assert request["messages"][: len(previous_request["messages"])] == previous_request["messages"]


def test_rebuild_step_request_matches_sent_request(model, workspace, three_step_trace):
    for step, sent_request in zip(three_step_trace.all_steps, model.requests, strict=True):
        request = rebuild_step_request(workspace, three_step_trace, step)
        expected = [message["content"] for message in sent_request["messages"]]
        assert [request.system, *(message.text for message in request.messages)] == expected
