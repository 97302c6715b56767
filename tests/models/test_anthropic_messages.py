"""The Anthropic Messages adapter. The response bodies are synthetic."""

import pytest

from tests.models.providers import (
    CROSS_PROVIDER_REQUEST,
    SAMPLING_REQUEST,
    build_anthropic_stream,
    capture_request_body,
    collect_reply,
    connect_loopback_model,
    parse_response_body,
)


def test_request_enables_caching_and_thinking_and_omits_temperature():
    assert capture_request_body("anthropic", SAMPLING_REQUEST) == {
        "model": "some-model",
        "system": "Be brief.",
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}],
        "max_tokens": 50,
        "stop_sequences": ["\nObservation"],
        "thinking": {"type": "adaptive", "display": "summarized"},
        "cache_control": {"type": "ephemeral"},
        "stream": True,
    }


def test_cross_provider_history_is_normalized():
    body = capture_request_body("anthropic", CROSS_PROVIDER_REQUEST)
    user_message, call_message, result_message = body["messages"]
    assert user_message["content"] == [{"type": "text", "text": "One\n\nTwo"}]
    assert [block["id"] for block in call_message["content"]] == ["functions_add_0", "b"]
    assert result_message["content"] == [
        {"type": "tool_result", "tool_use_id": "functions_add_0", "content": "(no output)"},
        {"type": "tool_result", "tool_use_id": "b", "content": "This call did not run.", "is_error": True},
        {"type": "text", "text": "Three"},
    ]


def test_pause_turn_is_continued_and_merged_into_one_reply():
    paused_streams = [build_anthropic_stream(text, "pause_turn") for text in ("Well,", " so: ")]
    with connect_loopback_model("anthropic", *paused_streams) as (model, server):
        reply = collect_reply(model)
    assert (reply.text, reply.stop_reason, reply.usage.output_tokens) == ("Well, so: Hi", "end_turn", 6)
    assert server.received[1].json["messages"][1:] == [
        {"role": "assistant", "content": [{"type": "text", "text": "Well,"}]}
    ]


def test_usage_includes_cache_reads_and_writes_at_their_own_prices():
    def parse_usage(**token_counts):
        body = build_anthropic_stream(usage=token_counts)
        return parse_response_body("anthropic", body, model="claude-sonnet-5-6").usage

    uncached = parse_usage(input_tokens=1000)
    cache_read = parse_usage(input_tokens=100, cache_read_input_tokens=900)
    cache_write = parse_usage(input_tokens=100, cache_creation_input_tokens=900)
    assert uncached.cost == pytest.approx((1000 * 2 + 2 * 10) / 1e6)
    assert (cache_read.input_tokens, cache_read.cached_tokens) == (1000, 900)
    assert (cache_write.input_tokens, cache_write.cached_tokens) == (1000, 0)
    assert cache_read.cost < uncached.cost < cache_write.cost
