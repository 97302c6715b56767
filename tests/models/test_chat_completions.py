"""The request bodies of the Chat Completions adapter."""

from dataclasses import replace

from tests.models.providers import (
    ADD_TOOL_SPEC,
    CROSS_PROVIDER_REQUEST,
    HELLO_REQUEST,
    SAMPLING_REQUEST,
    capture_request_body,
)


def test_request_omits_unset_sampling_parameters():
    body = capture_request_body("compatible", HELLO_REQUEST)
    assert body.keys() == {"model", "messages", "stream", "stream_options"}


def test_request_includes_sampling_parameters():
    body = capture_request_body("compatible", SAMPLING_REQUEST)
    assert (body["max_tokens"], body["temperature"], body["stop"]) == (50, 0, ["\nObservation"])


def test_disallowing_calls_omits_tools_if_tool_choice_is_unsupported():
    request = replace(HELLO_REQUEST, tools=(ADD_TOOL_SPEC,), allow_calls=False)
    assert "tools" not in capture_request_body("ollama", request)


def test_unsigned_call_gets_placeholder_signature_for_gemini():
    call = capture_request_body("gemini", CROSS_PROVIDER_REQUEST)["messages"][1]["tool_calls"][0]
    assert call["extra_content"]["google"]["thought_signature"] == "skip_thought_signature_validator"


def test_unsigned_call_gets_no_signature_for_compatible_server():
    call = capture_request_body("compatible", CROSS_PROVIDER_REQUEST)["messages"][1]["tool_calls"][0]
    assert "extra_content" not in call
