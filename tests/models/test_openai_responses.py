"""The OpenAI Responses adapter. The response bodies are synthetic."""

from agent.values import Usage
from tests.models.events import NON_STREAMING_BODIES
from tests.models.providers import (
    CROSS_PROVIDER_REQUEST,
    SAMPLING_REQUEST,
    build_follow_up_request,
    build_responses_stream,
    capture_request_body,
    parse_response_body,
)


def test_reasoning_model_request_is_stateless_and_omits_temperature():
    assert capture_request_body("openai", SAMPLING_REQUEST, model="gpt-6.2-sol") == {
        "model": "gpt-6.2-sol",
        "instructions": "Be brief.",
        "input": [{"role": "user", "content": "Hello"}],
        "max_output_tokens": 50,
        "reasoning": {"summary": "auto"},
        "include": ["reasoning.encrypted_content"],
        "store": False,
        "stream": True,
    }


def test_non_reasoning_model_request_has_temperature_and_omits_reasoning():
    body = capture_request_body("openai", SAMPLING_REQUEST, model="gpt-4.1-mini")
    assert body["temperature"] == 0
    assert not {"reasoning", "include"} & body.keys()


def test_cross_provider_history_is_normalized():
    items = capture_request_body("openai", CROSS_PROVIDER_REQUEST)["input"]
    assert [item.get("call_id") for item in items] == [None, *["functions_add_0", "b"] * 2, None]
    assert [item["arguments"] for item in items[1:3]] == ['{"x":1}', "{}"]


def test_reasoning_without_encrypted_content_is_not_replayed():
    reply = parse_response_body("openai", NON_STREAMING_BODIES["openai"])
    items = capture_request_body("openai", build_follow_up_request(reply))["input"][1:]
    assert [item["type"] for item in items] == ["message", "function_call", "function_call_output"]
    assert not any("id" in item for item in items)


def test_cached_tokens_are_not_added_to_input_tokens():
    usage = {"input_tokens": 1000, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 900}}
    reply = parse_response_body("openai", build_responses_stream(usage=usage))
    assert reply.usage == Usage(1000, 2, 900, None)


def test_unreported_usage_has_no_cost():
    assert parse_response_body("openai", build_responses_stream(), model="gpt-6.2-sol").usage == Usage()
