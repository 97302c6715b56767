"""Encoding of request bodies, and parsing of server-sent events."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.models.base import Message, Request
from agent.models.reply_limits import ReplyMeter
from agent.models.sse import parse_sse_events
from tests.models.events import split_at_offsets
from tests.models.providers import (
    ADAPTER_PROVIDERS,
    build_text_stream,
    capture_request_body,
    encode_sse_events,
    parse_response_body,
)


@given(st.lists(st.text(), max_size=4), st.lists(st.integers(0, 200)), st.sampled_from(["\n", "\r\n"]))
def test_parse_sse_events_is_independent_of_chunk_boundaries(texts, offsets, newline):
    events = [{"text": text} for text in texts]
    body = "".join([": comment\n\nevent: x\n", *encode_sse_events(*events)]).replace("\n", newline).encode()
    chunks = split_at_offsets(body, offsets)
    assert list(parse_sse_events(chunks, idle_timeout=60, meter=ReplyMeter())) == events


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_unicode_line_separators_are_preserved_in_reply(provider):
    text = "a\u2028b\x85c 🙂"
    assert parse_response_body(provider, build_text_stream(provider, text)).text == text


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_lone_surrogate_is_replaced_in_request(provider):
    assert "é ?" in str(capture_request_body(provider, Request("", [Message("user", "é \ud83d")])))
