"""An unbounded reply is stopped: by a size limit if it has content, and by the idle timeout if not."""

import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from agent import stream
from agent.errors import ModelError, TemporaryModelError
from agent.events import Retrying
from agent.models.builtin.client import SlotChatModel
from agent.models.endpoint import Endpoint
from agent.providers import PROVIDERS
from agent.values import ModelChoice
from tests.models.events import (
    CONTENT_EVENTS,
    INDEXED_EVENTS,
    build_block_start,
    build_call_chunk,
    build_detail_chunk,
    build_item_event,
    build_progress_chunk,
    build_signature,
)
from tests.models.providers import (
    ADAPTER_PROVIDERS,
    API_KEY,
    HELLO_REQUEST,
    build_chunk,
    build_text_stream,
    collect_reply,
    connect_loopback_model,
    encode_sse_events,
)
from tests.support.http import Response, serve_http

pytestmark = pytest.mark.slow  # The limits are many megabytes.

IDLE_TIMEOUT_SECONDS = 0.4
CHUNK_INTERVAL_SECONDS = 0.02
EVENT_COUNT = 50  # Together they take more than twice the IDLE_TIMEOUT_SECONDS.
CONCURRENT_CASE_COUNT = 8
MEGABYTE = b"x" * 1_000_000
KEEP_ALIVE_EVENTS = {f"{name}-empty": build_event("") for name, build_event in CONTENT_EVENTS.items()} | {
    "compatible-empty_object": {},
    "compatible-empty_delta": build_chunk(),
    "compatible-role": build_chunk(role="assistant", content=None),
    "compatible-usage": {"choices": [], "usage": {"prompt_tokens": 3}},
    "compatible-finish_reason": build_chunk("stop"),
    "compatible-same_call": build_call_chunk("", name="add", id="call_1"),
    "compatible-same_signature": build_call_chunk("", extra_content=build_signature("abc")),
    "compatible-same_detail": build_detail_chunk(signature="abc", format="v1"),
    "compatible-same_progress": build_progress_chunk(5),
    "builtin-same_progress": build_progress_chunk(5),
    "anthropic-ping_with_field": {"type": "ping", "sequence": 1},
    "anthropic-usage": {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 1}},
    "anthropic-same_block": build_block_start(0),
    "openai-in_progress": {"type": "response.in_progress", "response": {"status": "in_progress"}},
    "openai-keepalive": {"type": "keepalive", "sequence_number": 1},
    "openai-empty_part": {"type": "response.reasoning_summary_part.added", "part": {"text": ""}},
    "openai-same_item": build_item_event("added", 0),
}
# Each maps an index to an event that resets the idle timeout.
PROGRESS_EVENTS = {
    **{
        name: lambda index, build_event=build_event: build_event(str(index))
        for name, build_event in CONTENT_EVENTS.items()
        if name != "compatible-refusal"  # It ends in an error, however long it takes.
    },
    **INDEXED_EVENTS,
    "compatible-detail_signature": lambda index: build_detail_chunk(signature=str(index)),
    "compatible-prompt": build_progress_chunk,
    "builtin-prompt": build_progress_chunk,
}


@contextmanager
def open_model(case, body, timeout=60):
    """Yield a model of the provider that `case` starts with. Its server replies with `body`."""
    provider = case.split("-")[0]
    if not PROVIDERS[provider].is_embedded:
        with connect_loopback_model(provider, body, model_timeout=timeout) as (model, _):
            yield model
        return
    with serve_http(lambda _: Response(body)) as server:
        endpoint = Endpoint(ModelChoice(provider, "some-model", server.url), API_KEY, timeout)
        yield SlotChatModel(endpoint, slot_index=0)


def throttle_chunks(chunks):
    for chunk in chunks:
        yield chunk
        time.sleep(CHUNK_INTERVAL_SECONDS)


def assert_too_large(case, body, unit, send_request=collect_reply):
    """`body` is finite, so that a missing limit fails the test instead of exhausting the memory."""
    with open_model(case, body) as model, pytest.raises(ModelError) as raised:
        send_request(model)
    assert raised.type is ModelError  # Its subclasses are retried.
    assert raised.match(rf"exceeds the limit of [\d,]+ {unit}, so it was stopped.*set max_tokens")


def list_models(model):
    return model.list_models()


@pytest.mark.parametrize("case", CONTENT_EVENTS)
def test_oversized_content_exceeds_character_limit(case):
    events = (CONTENT_EVENTS[case](f"{index}{'x' * 10_000}") for index in range(500))
    assert_too_large(case, encode_sse_events(*events), "characters")


@pytest.mark.parametrize("first_text", ["", "<think>"])
def test_oversized_whitespace_exceeds_character_limit(first_text):
    events = [build_chunk(content=first_text), *[build_chunk(content=" " * 100_000)] * 50]
    assert_too_large("compatible", encode_sse_events(*events), "characters")


@pytest.mark.parametrize("case", INDEXED_EVENTS)
def test_too_many_calls_blocks_or_items_exceed_character_limit(case):
    batch_starts = range(0, 300_000, 1_000)
    body = (
        "".join(encode_sse_events(*map(INDEXED_EVENTS[case], range(start, start + 1_000))))
        for start in batch_starts
    )
    assert_too_large(case, body, "characters")


@pytest.mark.parametrize("provider", [*ADAPTER_PROVIDERS, "builtin"])
@pytest.mark.parametrize(
    ("body", "unit"),
    [
        pytest.param([b'data: {"text": "', *[MEGABYTE] * 20], "bytes in one line", id="line"),
        pytest.param([MEGABYTE + b"\n"] * 20, "bytes in one body", id="body"),
        pytest.param([b":\n\n" * 100_000] * 8, "lines", id="comments"),
        pytest.param([b":" + MEGABYTE + b"\n"] * 300, "bytes", id="padding"),
    ],
)
def test_oversized_stream_exceeds_byte_or_line_limit(provider, body, unit):
    assert_too_large(provider, body, unit)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
@pytest.mark.parametrize(
    ("status", "send_request"),
    [
        (307, collect_reply),
        (429, collect_reply),
        (500, collect_reply),
        (200, list_models),
        (500, list_models),
    ],
)
def test_oversized_error_or_model_list_exceeds_body_limit(provider, status, send_request):
    assert_too_large(provider, Response([MEGABYTE] * 20, status), "bytes in one body", send_request)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_body_limit_applies_after_decompression(provider):
    response = Response(zlib.compress(MEGABYTE * 20), 500, {"Content-Encoding": "deflate"})
    assert_too_large(provider, response, "bytes in one body")


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
@pytest.mark.parametrize(("status", "send_request"), [(400, collect_reply), (200, list_models)])
def test_slow_error_or_model_list_times_out(provider, status, send_request):
    response = Response(throttle_chunks([" "] * 4 * EVENT_COUNT), status)
    with (
        open_model(provider, response, IDLE_TIMEOUT_SECONDS) as model,
        pytest.raises(TemporaryModelError, match="MODEL_TIMEOUT"),
    ):
        send_request(model)


def test_run_does_not_retry_oversized_reply(model):
    model.script = lambda _: Response(
        encode_sse_events(*[build_chunk(content="x" * 100_000)] * 50, build_chunk("stop"))
    )
    events = list(stream("Hello", strategy="direct"))
    assert events[-1].outcome == "failed"
    assert "exceeds the limit" in events[-1].error
    assert len(model.requests) == 1
    assert not any(isinstance(event, Retrying) for event in events)


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_maximum_length_reply_is_within_limits(provider):
    """128,000 events of one long non-ASCII token each, escaped, in an envelope as large as OpenRouter's."""
    token, token_count = " Москва語🙂", 128_000
    event = CONTENT_EVENTS[f"{provider}-text"](token) | {"padding": "x" * 500}
    token_events = [f"event: delta\ndata: {json.dumps(event)}\n\n" * 1_000] * (token_count // 1_000)
    base_stream = build_text_stream(provider, token * token_count)  # Responses repeats it in its last item.
    delta_index = 2 if PROVIDERS[provider].api == "anthropic_messages" else 0
    with open_model(
        provider, [*base_stream[:delta_index], *token_events, *base_stream[delta_index + 1 :]]
    ) as model:
        assert collect_reply(model).text == token * token_count


def collect_throttled_replies(chunks_by_case):
    """Return each case's finished future of its reply. The cases mostly sleep, so they run concurrently."""
    with ExitStack() as stack:
        # Connect first, since importing an SDK would delay the other cases beyond the idle timeout.
        models = {
            case: stack.enter_context(open_model(case, throttle_chunks(chunks), IDLE_TIMEOUT_SECONDS))
            for case, chunks in chunks_by_case.items()
        }
        with ThreadPoolExecutor(CONCURRENT_CASE_COUNT) as pool:
            return {case: pool.submit(collect_reply, model) for case, model in models.items()}


def test_keep_alive_event_does_not_reset_idle_timeout(subtests):
    chunks_by_case = {
        case: encode_sse_events(*[event] * 2 * EVENT_COUNT) for case, event in KEEP_ALIVE_EVENTS.items()
    }
    for case, reply_future in collect_throttled_replies(chunks_by_case).items():
        with subtests.test(case), pytest.raises(TemporaryModelError, match="MODEL_TIMEOUT"):
            reply_future.result()


def test_content_or_prefill_progress_resets_idle_timeout(subtests):
    chunks_by_case = {
        case: [
            *encode_sse_events(*map(build_event, range(EVENT_COUNT))),
            *build_text_stream(case.split("-")[0]),
        ]
        for case, build_event in PROGRESS_EVENTS.items()
    }
    for case, reply_future in collect_throttled_replies(chunks_by_case).items():
        with subtests.test(case):
            assert reply_future.result().text.endswith("Hi")


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_consumer_delay_does_not_count_as_idle_time(provider):
    with open_model(provider, throttle_chunks(build_text_stream(provider)), IDLE_TIMEOUT_SECONDS) as model:
        texts = []
        for delta in model.stream(HELLO_REQUEST):
            texts.append(delta.text)
            time.sleep(2 * IDLE_TIMEOUT_SECONDS)
    assert texts == ["Hi"]
