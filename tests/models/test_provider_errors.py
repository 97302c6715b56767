"""Each adapter's translation of provider and network failures. The response bodies are synthetic."""

import socket
import threading
import time
from email.utils import formatdate

import pytest

from agent.errors import ContextOverflowError, ModelError, TemporaryModelError
from agent.models import connect
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.models.providers import (
    ADAPTER_PROVIDERS,
    API_KEY,
    build_anthropic_stream,
    build_chunk,
    build_error_response,
    build_responses_stream,
    build_text_stream,
    collect_reply,
    connect_loopback_model,
    encode_sse_events,
)
from tests.support.http import Response, serve_http

HTML_BODY = "<!DOCTYPE html>\n<html><body>Sign in to the hotel network</body></html>"
parametrize_adapters = pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)


def capture_error(provider, reply, **settings):
    """Return the error for `reply`. Assert no retry, a redacted API key and a successful next request."""
    with connect_loopback_model(provider, reply, **settings) as (model, server):
        with pytest.raises(ModelError) as raised:
            collect_reply(model)
        assert len(server.received) == 1
        assert collect_reply(model).text == "Hi"
    assert API_KEY not in str(raised.value)
    return raised.value


@parametrize_adapters
@pytest.mark.parametrize(
    ("reply", "expected_type", "expected_advice"),
    [
        (build_error_response(401, "Incorrect key"), ModelError, "_API_KEY"),
        (build_error_response(402, "Pay up"), ModelError, "Add credit"),
        (build_error_response(429, "Quota", code="insufficient_quota"), ModelError, "Add credit"),
        (build_error_response(400, "Your credit balance is too low"), ModelError, "Add credit"),
        (build_error_response(403, "Not for you"), ModelError, "may use some-model"),
        (build_error_response(404, "Unknown"), ModelError, "Check the model's name"),
        (build_error_response(429, "Slow down, or reduce the length"), TemporaryModelError, "Wait"),
        (build_error_response(429, "Request too large for this tier"), ContextOverflowError, "new chat"),
        (build_error_response(429, "Rate limit exceeded: free-models-per-day"), ModelError, "Add credit"),
        (build_error_response(500, "Oops"), TemporaryModelError, "Try again"),
        (build_error_response(529, "Busy"), TemporaryModelError, "Try again"),
        (build_error_response(400, "prompt is too long"), ContextOverflowError, "new chat"),
        (
            build_error_response(400, "max_completion_tokens exceeds the context length"),
            ContextOverflowError,
            "new chat",
        ),
        (build_error_response(500, "tools param requires --jinja flag"), ModelError, "--protocol text"),
        (
            Response('[{"error": {"code": 400, "message": "API key not valid."}}]', 400),
            ModelError,
            "_API_KEY",
        ),
        (Response(HTML_BODY, 502), TemporaryModelError, "Try again"),
        (Response(HTML_BODY, 413), ContextOverflowError, "new chat"),
        (Response(HTML_BODY, 200), ModelError, "base URL"),
        (Response(b"", 200), TemporaryModelError, "Try again"),
        (Response({"status": "ok"}, 200), TemporaryModelError, "Try again"),
        (Response("data: [1]\n\n", 200), TemporaryModelError, "Try again"),
        (Response({"error": {"code": 402, "message": "No"}}, 200), ModelError, "Add credit"),
    ],
)
def test_error_response_maps_to_error_type_and_advice(provider, reply, expected_type, expected_advice):
    error = capture_error(provider, reply)
    assert type(error) is expected_type
    assert expected_advice in str(error)
    assert "<html>" not in str(error)


@parametrize_adapters
def test_retry_after_header_is_parsed_as_seconds_or_date(provider):
    def get_retry_after(header_value):
        response = build_error_response(429, "Slow down", {"Retry-After": header_value})
        return capture_error(provider, response).retry_after

    assert get_retry_after("7") == 7
    assert get_retry_after(formatdate(time.time() + 3600, usegmt=True)) == pytest.approx(3600, abs=300)
    assert get_retry_after("soon") is None


@parametrize_adapters
def test_missing_terminal_event_raises_temporary_error(provider):
    assert type(capture_error(provider, build_text_stream(provider)[:-1])) is TemporaryModelError


@parametrize_adapters
def test_dropped_connection_raises_temporary_error(provider):
    def drop_connection():
        yield from build_text_stream(provider)[:-1]
        raise ConnectionResetError

    error = capture_error(provider, Response(drop_connection(), headers={"Connection": "close"}))
    assert type(error) is TemporaryModelError
    assert "before the reply was complete" in str(error)


@parametrize_adapters
def test_stalled_stream_times_out(provider):
    release_event = threading.Event()

    def stall_stream():
        yield from build_text_stream(provider)[:-1]
        release_event.wait(20)

    error = capture_error(provider, stall_stream(), model_timeout=0.5)
    release_event.set()
    assert type(error) is TemporaryModelError
    assert "THOUGHTLINE_MODEL_TIMEOUT" in str(error)


@pytest.mark.parametrize(
    ("provider", "keep_alive"),
    [("anthropic", 'data: {"type": "ping"}\n\n'), ("compatible", ": PROCESSING\n\n")],
)
def test_keep_alive_does_not_reset_idle_timeout(provider, keep_alive):
    def send_keep_alives():
        for _ in range(400):
            yield keep_alive
            time.sleep(0.05)

    assert "timed out after 0.5 seconds" in str(
        capture_error(provider, send_keep_alives(), model_timeout=0.5)
    )


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ("openai", {"type": "error", "code": "server_error", "message": "Oops"}),
        ("openai", {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}),
        ("compatible", {"error": {"code": 502, "message": "Upstream"}}),
        ("compatible", {"choices": [{"error": {"code": 503, "message": "Upstream"}}]}),
        ("compatible", build_chunk("error")),
    ],
)
def test_mid_stream_outage_raises_temporary_error(provider, event):
    body = build_text_stream(provider)[:-1] + encode_sse_events(event)
    assert type(capture_error(provider, body)) is TemporaryModelError


@pytest.mark.parametrize(
    ("provider", "reply", "expected_reason"),
    [
        (
            "anthropic",
            build_anthropic_stream(stop_reason="refusal", stop_details={"explanation": "No."}),
            "No.",
        ),
        (
            "openai",
            build_responses_stream(status="incomplete", incomplete_details={"reason": "content_filter"}),
            "",
        ),
        (
            "compatible",
            encode_sse_events(build_chunk(refusal="I can"), build_chunk(refusal="not."), build_chunk("stop")),
            "I cannot.",
        ),
        ("compatible", encode_sse_events(build_chunk("content_filter", content="Hal")), ""),
    ],
)
def test_refusal_raises_permanent_error(provider, reply, expected_reason):
    error = capture_error(provider, reply)
    assert type(error) is ModelError
    assert expected_reason in str(error)
    assert "Reword" in str(error)


@pytest.mark.parametrize(
    ("stop_reason", "expected_type"),
    [
        ("model_context_window_exceeded", ContextOverflowError),
        ("schema_enforcement_failed", TemporaryModelError),
    ],
)
def test_anthropic_failure_stop_reason_maps_to_error_type(stop_reason, expected_type):
    assert type(capture_error("anthropic", build_anthropic_stream(stop_reason=stop_reason))) is expected_type


def test_refused_loopback_connection_raises_permanent_error():
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        choice = ModelChoice("ollama", "qwen", f"http://127.0.0.1:{bound_socket.getsockname()[1]}")
        with pytest.raises(ModelError, match="ollama serve") as raised:
            collect_reply(connect(choice, "", load_settings()))
    assert raised.type is ModelError


@parametrize_adapters
def test_redirect_is_not_followed(provider):
    with serve_http(lambda _: Response(build_text_stream(provider))) as redirect_target:
        error = capture_error(provider, Response(b"", 307, {"Location": redirect_target.url}))
    assert "redirected" in str(error)
    assert redirect_target.received == []
