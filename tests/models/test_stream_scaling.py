"""The bytes that a parser allocates are linear in the length of the stream."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.events import Delta
from agent.models.provider_errors import RefusalError
from tests.models.events import build_call_chunk, build_detail_chunk, parse_chunks
from tests.models.providers import build_chunk
from tests.support.allocations import count_allocations
from tests.support.databases import make_started_trace

MAX_GROWTH_RATIO = 15  # For ten times the input: linear work grows 10 times, and quadratic work 100 times.
TOKEN = "{abcdefgh}"


def measure_growth(build_chunks, is_expected_reply):
    """Return how many times more bytes are allocated for ten times the tokens."""

    def measure_allocated_bytes(token_count):
        chunks = [*build_chunks(token_count), build_chunk("stop")]
        with count_allocations() as counter:
            try:
                reply = parse_chunks(counter.count_steps(chunks))
            except RefusalError as refusal:
                reply = refusal
        assert is_expected_reply(reply, token_count)
        return counter.byte_count

    return measure_allocated_bytes(5_000) / measure_allocated_bytes(500)


@pytest.mark.parametrize("name", [None, "add"], ids=["name_once", "name_repeated"])
def test_call_arguments_allocate_linear_memory(name):
    def build_chunks(token_count):
        tokens = [build_call_chunk(TOKEN, name=name)] * token_count
        return [build_call_chunk('{"x": "', name="add"), *tokens, build_call_chunk('"}')]

    def is_expected_reply(reply, token_count):
        return [call.arguments for call in reply.calls] == [{"x": TOKEN * token_count}]

    assert measure_growth(build_chunks, is_expected_reply) < MAX_GROWTH_RATIO


def test_malformed_call_arguments_allocate_linear_memory():
    growth_ratio = measure_growth(
        lambda token_count: [build_call_chunk(TOKEN, name="add")] * token_count,
        lambda reply, _: ["not valid JSON" in call.problem for call in reply.calls] == [True],
    )
    assert growth_ratio < MAX_GROWTH_RATIO


def test_refusal_allocates_linear_memory():
    growth_ratio = measure_growth(
        lambda token_count: [build_chunk(refusal=TOKEN)] * token_count,
        lambda refusal, token_count: str(refusal) == TOKEN * token_count,
    )
    assert growth_ratio < MAX_GROWTH_RATIO


@pytest.mark.parametrize("field", ["text", "summary"])
def test_reasoning_details_allocate_linear_memory(field):
    def is_expected_reply(reply, token_count):
        return [block[field] for block in reply.opaque["fields"]["reasoning_details"]] == [
            TOKEN * token_count
        ]

    growth_ratio = measure_growth(
        lambda token_count: [build_detail_chunk(**{field: TOKEN}) for _ in range(token_count)],
        is_expected_reply,
    )
    assert growth_ratio < MAX_GROWTH_RATIO


@pytest.mark.parametrize(("first_text", "expected_whitespace"), [("", " " * 10), ("<think>Hm</think>", "")])
def test_leading_whitespace_allocates_linear_memory(first_text, expected_whitespace):
    growth_ratio = measure_growth(
        lambda token_count: [
            build_chunk(content=first_text),
            *[build_chunk(content=" " * 10)] * token_count,
            build_chunk(content="Hi"),
        ],
        lambda reply, token_count: reply.text == expected_whitespace * token_count + "Hi",
    )
    assert growth_ratio < MAX_GROWTH_RATIO


@pytest.mark.slow
@given(st.lists(st.dictionaries(st.text('{}"\\a'), st.text('{}"\\a') | st.just({"x": {}})), min_size=1))
def test_incremental_scan_splits_same_index_calls_at_closing_brace(expected_arguments):
    characters = "".join(map(json.dumps, expected_arguments))
    reply = parse_chunks([*(build_call_chunk(text, name="add") for text in characters), build_chunk("stop")])
    assert [call.arguments for call in reply.calls] == expected_arguments


@pytest.mark.parametrize("is_reasoning", [False, True])
def test_trace_deltas_allocate_linear_memory(is_reasoning):
    def measure_allocated_bytes(token_count):
        trace = make_started_trace()
        with count_allocations() as counter:
            for delta in counter.count_steps([Delta(TOKEN, is_reasoning)] * token_count):
                trace.add_event(delta)
        assert (trace.draft_reasoning if is_reasoning else trace.draft) == TOKEN * token_count
        return counter.byte_count

    assert measure_allocated_bytes(5_000) / measure_allocated_bytes(500) < MAX_GROWTH_RATIO
