"""Real providers' recorded responses, parsed through the official SDKs on loopback."""

import json

import pytest

from agent.errors import ContextOverflowError, ModelError, TemporaryModelError
from tests.models.providers import (
    build_follow_up_request,
    collect_reply,
    connect_loopback_model,
    parse_response_body,
)
from tests.support.http import Response
from tests.support.shared import SHARED_DIRECTORY, read_shared_rows, require_shared_path

PROVIDERS_BY_PROTOCOL = {"anthropic": "anthropic", "responses": "openai", "chat": "compatible"}
RECORDING_NAMES = sorted(
    path.name for path in SHARED_DIRECTORY.glob("wire/*") if path.name.split("-")[0] in PROVIDERS_BY_PROTOCOL
)
EXPECTED_ERROR_TYPES = {
    "anthropic-error-context.json": ContextOverflowError,
    "responses-error-context.json": ContextOverflowError,
    "chat-llamacpp-error-context.json": ContextOverflowError,
    "chat-openrouter-error-429.json": TemporaryModelError,
}
# expected.jsonl has Gemini's completion_tokens, to which the adapter adds the reasoning tokens.
OUTPUT_TOKENS_WITH_REASONING = {"chat-gemini-tool.json": 74, "chat-gemini-text.json": 34}


def read_recording(name):
    return require_shared_path(f"wire/{name}").read_bytes()


def read_expected_values(name):
    return next(row for row in read_shared_rows("wire/expected.jsonl") if row["file"] == name)


def replay_recording(provider, name):
    """Return the reply parsed from the recording `name`, and the body of the follow-up request."""
    with connect_loopback_model(provider, read_recording(name)) as (model, server):
        reply = collect_reply(model)
        collect_reply(model, build_follow_up_request(reply))
        return reply, server.received[1].json


def read_recorded_events(name):
    return [json.loads(line[5:]) for line in read_recording(name).splitlines() if line.startswith(b"data: {")]


@pytest.mark.parametrize("chunk_size", [100_000, 37])
@pytest.mark.parametrize("name", RECORDING_NAMES or ["any"])
def test_recording_parses_to_expected_reply(name, chunk_size):
    body, expected, deltas = read_recording(name), read_expected_values(name), []
    response = Response(
        [body[offset : offset + chunk_size] for offset in range(0, len(body), chunk_size)], expected["status"]
    )
    with connect_loopback_model(PROVIDERS_BY_PROTOCOL[expected["protocol"]], response) as (model, _):
        if expected_message := expected.get("refusal") or expected.get("error", {}).get("message"):
            with pytest.raises(ModelError) as raised:
                collect_reply(model)
            assert raised.type is EXPECTED_ERROR_TYPES.get(name, ModelError)
            assert expected_message in str(raised.value)
            return
        reply = collect_reply(model, deltas=deltas)

    text, reasoning = expected["text"], expected["reasoning"]
    if text.startswith("<think>"):
        text, reasoning = "", text.removeprefix("<think>")
    assert (reply.text, reply.reasoning, reply.stop_reason) == (text, reasoning, expected["stop_reason"])
    assert "".join(delta.text for delta in deltas if not delta.reasoning) == text
    assert "".join(delta.text for delta in deltas if delta.reasoning) == reasoning
    assert reply.cut_off == ("truncated" in name)
    assert reply.usage.input_tokens == expected["input_tokens"]
    assert reply.usage.output_tokens == OUTPUT_TOKENS_WITH_REASONING.get(name, expected["output_tokens"])
    for call, expected_call in zip(reply.calls, expected["tool_calls"], strict=True):
        assert call.id == expected_call["id"] if expected_call["id"] else call.id
        assert (call.name, None if call.problem else call.arguments) == (
            expected_call["name"],
            expected_call["arguments"],
        )


@pytest.mark.parametrize("name", ["anthropic-tool.sse", "responses-text.sse", "chat-openai-text.sse"])
def test_truncated_recording_raises_temporary_error(name):
    body, provider = read_recording(name), PROVIDERS_BY_PROTOCOL[name.split("-")[0]]
    terminal_markers = {
        "anthropic": b'"message_stop"',
        "openai": b'"response.completed"',
        "compatible": b'"stop"',
    }
    truncated_bodies = [body[:offset] for offset in range(0, body.rindex(terminal_markers[provider]), 53)]
    with connect_loopback_model(provider, *truncated_bodies) as (model, _):
        for _ in truncated_bodies:
            with pytest.raises(TemporaryModelError):
                collect_reply(model)


def test_anthropic_thinking_is_replayed_with_signature():
    reply, body = replay_recording("anthropic", "anthropic-thinking-tool.sse")
    events = read_recorded_events("anthropic-thinking-tool.sse")
    signature = "".join(event.get("delta", {}).get("signature", "") for event in events)
    assert body["messages"][1]["content"] == [
        {"type": "thinking", "thinking": reply.reasoning, "signature": signature},
        {"type": "tool_use", "id": reply.calls[0].id, "name": "fixed_version", "input": {}},
    ]
    assert body["messages"][2]["content"][0]["tool_use_id"] == reply.calls[0].id


def test_anthropic_redacted_thinking_is_replayed_unchanged():
    _, body = replay_recording("anthropic", "anthropic-redacted-thinking.sse")
    started_blocks = [
        event.get("content_block") for event in read_recorded_events("anthropic-redacted-thinking.sse")
    ]
    redacted_blocks = [block for block in started_blocks if block and block["type"] == "redacted_thinking"]
    assert redacted_blocks
    assert body["messages"][1]["content"][:-1] == redacted_blocks


@pytest.mark.parametrize("name", ["responses-commentary-tool.sse", "responses-reasoning-tool.sse"])
def test_responses_items_are_replayed_in_order(name):
    reply, body = replay_recording("openai", name)
    done_items = [
        event["item"] for event in read_recorded_events(name) if event["type"] == "response.output_item.done"
    ]
    assert body["input"][1:-1] == done_items
    assert body["input"][-1] == {"type": "function_call_output", "call_id": reply.calls[0].id, "output": "42"}


@pytest.mark.parametrize(
    ("provider", "name"),
    [("openai", "responses-commentary-tool.sse"), ("anthropic", "anthropic-thinking.sse")],
)
def test_edited_text_overrides_replay_metadata(provider, name):
    reply = parse_response_body(provider, read_recording(name))
    request = build_follow_up_request(reply)
    request.messages[1].text = "Edited."
    with connect_loopback_model(provider) as (model, server):
        collect_reply(model, request)
    body = json.dumps(server.received[0].json)
    assert "Edited." in body
    assert json.dumps(reply.text)[1:-1] not in body


def test_gemini_message_signature_is_replayed_on_message():
    reply, body = replay_recording("gemini", "chat-gemini-tool.json")
    recorded_message = json.loads(read_recording("chat-gemini-tool.json"))["choices"][0]["message"]
    assert body["messages"][2]["extra_content"] == recorded_message["extra_content"]
    assert (
        body["messages"][2]["tool_calls"][0]["id"] == body["messages"][3]["tool_call_id"] == reply.calls[0].id
    )


def test_openrouter_reasoning_details_are_replayed_as_one_block():
    reply, body = replay_recording("openrouter", "chat-openrouter-reasoning-tool.sse")
    [detail] = body["messages"][2]["reasoning_details"]
    assert detail["text"] == reply.reasoning
    assert detail["signature"].encode() in read_recording("chat-openrouter-reasoning-tool.sse")


def test_openrouter_reported_cost_is_used():
    reply = parse_response_body("openrouter", read_recording("chat-openrouter-reasoning.sse"))
    assert reply.usage.cost == 0.000669


def test_deepseek_reasoning_is_replayed_with_tool_calls():
    reply, body = replay_recording("compatible", "chat-deepseek-reasoning-tool.sse")
    assert body["messages"][2]["reasoning_content"] == reply.reasoning
