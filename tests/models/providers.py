"""Synthetic responses for each API, and adapters connected to a loopback server that sends them."""

import json
from contextlib import contextmanager
from dataclasses import replace

from agent.models import connect
from agent.models.base import Message, Request
from agent.providers import PROVIDERS
from agent.settings import load_settings
from agent.values import Call, ModelChoice, ToolSpec
from tests.support.http import Response, serve_http

API_KEY = "sk-test-0123456789abcdef"
ADAPTER_PROVIDERS = ["anthropic", "openai", "compatible"]  # One provider for each adapter class.
HELLO_REQUEST = Request("Be brief.", [Message("user", "Hello")])
ADD_TOOL_SPEC = ToolSpec("add", "Add numbers.", {"type": "object", "properties": {"x": {"type": "integer"}}})
SAMPLING_REQUEST = replace(HELLO_REQUEST, max_tokens=50, temperature=0.0, stop=("\nObservation",))
# A history from another provider: blank messages, an id that needs sanitizing, and a missing result.
CROSS_PROVIDER_REQUEST = Request(
    "",
    [
        Message("user", "One"),
        Message("assistant", " "),
        Message("user", "Two"),
        Message("assistant", "", (Call("functions.add:0", "add", {"x": 1}), Call("b", "add", problem="Cut"))),
        Message("tool", "", call_id="functions.add:0"),
        Message("user", "Three"),
    ],
    (ADD_TOOL_SPEC,),
)


def encode_sse_events(*events):
    return [f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events]


def build_chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def build_anthropic_stream(text="Hi", stop_reason="end_turn", usage=None, **stop_fields):
    return encode_sse_events(
        {"type": "message_start", "message": {"content": [], "usage": usage or {"input_tokens": 3}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason, **stop_fields},
            "usage": {"output_tokens": 2},
        },
        {"type": "message_stop"},
    )


def build_responses_stream(text="Hi", status="completed", **response_fields):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    return encode_sse_events(
        {"type": "response.output_text.delta", "delta": text},
        {"type": "response.output_item.done", "item": item},
        {"type": f"response.{status}", "response": response_fields},
    )


def build_chat_stream(text):
    return encode_sse_events(build_chunk(content=text), build_chunk("stop"))


def build_text_stream(provider, text="Hi"):
    """Return the encoded events of a text reply in the API of `provider`. The last is the terminal event."""
    builders = {"anthropic_messages": build_anthropic_stream, "openai_responses": build_responses_stream}
    return builders.get(PROVIDERS[provider].api, build_chat_stream)(text)


def build_error_response(status, message, headers=None, **fields):
    """Return an error response that echoes the API key, as some providers do."""
    return Response({"error": {"message": f"{message} {API_KEY}", **fields}}, status, headers or {})


@contextmanager
def connect_loopback_model(provider, *replies, model="some-model", choice_fields=None, **settings):
    """Yield a model and its server, which sends `replies` in order and then the text reply "Hi"."""
    pending_replies = list(replies)

    def handle_request(_):
        reply = pending_replies.pop(0) if pending_replies else build_text_stream(provider)
        return reply if isinstance(reply, Response) else Response(reply)

    with serve_http(handle_request) as server:
        model_choice = ModelChoice(provider, model, server.url, **(choice_fields or {}))
        yield connect(model_choice, API_KEY, load_settings(**settings)), server


def collect_reply(model, request=HELLO_REQUEST, deltas=None):
    """Exhaust the stream for `request` and return its reply. Each delta is appended to `deltas`."""
    stream = model.stream(request)
    while True:
        try:
            delta = next(stream)
        except StopIteration as stop_iteration:
            return stop_iteration.value
        if deltas is not None:
            deltas.append(delta)


def parse_response_body(provider, body, request=HELLO_REQUEST, **options):
    with connect_loopback_model(provider, body, **options) as (model, _):
        return collect_reply(model, request)


def capture_request_body(provider, request, **options):
    with connect_loopback_model(provider, **options) as (model, server):
        collect_reply(model, request)
        return server.received[0].json


def build_follow_up_request(reply, request=HELLO_REQUEST):
    """Return `request` extended by `reply` and a result for each of its calls, or else a user message."""
    results = [Message("tool", "42", call_id=call.id) for call in reply.calls] or [Message("user", "And?")]
    assistant_message = Message(
        "assistant", reply.text, reply.calls, opaque=json.loads(json.dumps(reply.opaque))
    )
    return Request(request.system, [*request.messages, assistant_message, *results], (ADD_TOOL_SPEC,))
