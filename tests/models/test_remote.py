"""The behaviour that all adapters share: transport, sampling defaults and rejected fields."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agent.errors import ModelError
from agent.models import connect
from agent.models.base import Message, Request
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.models.events import NON_STREAMING_BODIES
from tests.models.providers import (
    ADAPTER_PROVIDERS,
    ADD_TOOL_SPEC,
    HELLO_REQUEST,
    SAMPLING_REQUEST,
    build_error_response,
    build_text_stream,
    capture_request_body,
    collect_reply,
    connect_loopback_model,
    parse_response_body,
)
from tests.support.http import Response, serve_http


def test_concurrent_requests_receive_their_own_replies():
    barrier = threading.Barrier(8, timeout=20)

    def echo_prompt(request):
        barrier.wait()
        return Response(build_text_stream("compatible", request.json["messages"][0]["content"]))

    with serve_http(echo_prompt) as server, ThreadPoolExecutor(8) as executor:
        model = connect(ModelChoice("compatible", "m", server.url), "", load_settings())
        requests = [Request("", [Message("user", text)]) for text in "abcdefgh"]
        replies = executor.map(lambda request: collect_reply(model, request), requests)
        assert "".join(reply.text for reply in replies) == "abcdefgh"


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_closing_stream_closes_connection(provider):
    disconnected = threading.Event()

    def stream_until_disconnect():
        try:
            yield from itertools.cycle(build_text_stream(provider)[:-1])
        finally:
            disconnected.set()

    with connect_loopback_model(provider) as (model, server):
        server.respond = lambda _: Response(stream_until_disconnect())
        stream = model.stream(HELLO_REQUEST)
        assert next(stream).text == "Hi"
        stream.close()
        assert disconnected.wait(20)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_non_streaming_response_is_parsed(provider):
    reply = parse_response_body(provider, json.dumps(NON_STREAMING_BODIES[provider], indent=2))
    assert (reply.reasoning, reply.text, reply.calls[0].arguments) == ("Hm", "Adding", {"x": 1})


def test_choice_supplies_only_unset_sampling_parameters():
    request = replace(HELLO_REQUEST, temperature=0.0)
    body = capture_request_body("compatible", request, choice_fields={"max_tokens": 9, "temperature": 1})
    assert (body["max_tokens"], body["temperature"]) == (9, 0)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_disallowing_calls_changes_only_tool_choice(provider):
    request = replace(HELLO_REQUEST, tools=(ADD_TOOL_SPEC,))
    body = capture_request_body(provider, replace(request, allow_calls=False))
    assert body.pop("tool_choice") in ("none", {"type": "none"})
    assert body == capture_request_body(provider, request)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_tool_choice_is_omitted_without_tools(provider):
    assert "tool_choice" not in capture_request_body(provider, replace(HELLO_REQUEST, allow_calls=False))


@pytest.mark.parametrize(
    ("provider", "error_message", "field_name"),
    [
        ("anthropic", "adaptive thinking is not supported on this model", "thinking"),
        ("openai", "Your organization must be verified to generate reasoning summaries", "reasoning"),
        ("compatible", "Unsupported value: 'temperature' does not support 0", "temperature"),
        ("compatible", "Unrecognized request argument: stream_options", "stream_options"),
        ("compatible", "Unsupported parameter: 'stop'", "stop"),
    ],
)
def test_rejected_field_is_omitted_from_later_requests(provider, error_message, field_name):
    with connect_loopback_model(provider, build_error_response(400, error_message)) as (model, server):
        assert [collect_reply(model, SAMPLING_REQUEST).text for _ in range(2)] == ["Hi", "Hi"]
    assert [field_name in request.json for request in server.received] == [True, False, False]


def test_rejected_max_tokens_falls_back_to_max_completion_tokens():
    response = build_error_response(400, "Use 'max_completion_tokens' instead")
    with connect_loopback_model("compatible", response) as (model, server):
        collect_reply(model, SAMPLING_REQUEST)
    assert server.received[1].json["max_completion_tokens"] == 50


def test_field_is_retained_if_omitting_it_does_not_fix_error():
    response = build_error_response(400, "Full stop")
    with connect_loopback_model("compatible", response, response) as (model, server):
        with pytest.raises(ModelError, match="Full stop"):
            collect_reply(model, SAMPLING_REQUEST)
        collect_reply(model, SAMPLING_REQUEST)
    assert "stop" in server.received[2].json


def test_rejected_replay_metadata_is_dropped_on_retry():
    blocks = [{"type": "thinking", "thinking": "Hm", "signature": "old"}, {"type": "text", "text": "A"}]
    history = [
        Message("user", "Q"),
        Message("assistant", "A", opaque={"blocks": blocks}),
        Message("user", "Q"),
    ]
    response = build_error_response(400, "Invalid `signature` in `thinking` block")
    with connect_loopback_model("anthropic", response) as (model, server):
        assert collect_reply(model, Request("", history)).text == "Hi"
    assert [request.json["messages"][1]["content"] for request in server.received] == [blocks, blocks[1:]]
    assert "thinking" in server.received[1].json
