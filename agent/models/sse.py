"""Encode and decode JSON bodies and server-sent events, without the overhead of the SDKs' typed objects."""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import httpx2
from pydantic_core import from_json

from agent.models import reply_limits
from agent.models.provider_errors import ProviderError
from agent.models.reply_limits import ReplyMeter, check_limit
from agent.values import Json

DONE_EVENT: Json = {"type": "done"}  # The sentinel for the line "data: [DONE]".
serialize_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def encode_body(body: Json) -> bytes:
    """Return `body` as compact UTF-8 JSON, with each lone surrogate replaced by "?"."""
    return serialize_json(body).encode(errors="replace")


def decode_body(content: bytes) -> Any:
    """Return `content` parsed as JSON, or decoded as text if it is not valid JSON."""
    try:
        return from_json(content)
    except ValueError:
        return content.decode(errors="replace")


def read_body(chunks: Iterable[bytes], timeout: float) -> Any:
    """Read and decode a non-streaming body.

    Args:
        chunks: The response body, after decompression.
        timeout: The maximum number of seconds for all the chunks together.

    Raises:
        ReplyTooLargeError: The body exceeds MAX_BUFFER_BYTES.
        httpx2.ReadTimeout: A chunk arrived after `timeout`.
    """
    body, deadline = bytearray(), time.monotonic() + timeout
    for chunk in chunks:
        body += chunk
        check_limit(len(body), reply_limits.MAX_BUFFER_BYTES, "bytes in one body")
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout(f"The body is incomplete after timeout={timeout:g} s.")
    return decode_body(bytes(body))


def parse_sse_events(chunks: Iterable[bytes], idle_timeout: float, meter: ReplyMeter) -> Iterator[Json]:
    """Yield the JSON of each server-sent event, or the single object of a non-streaming response.

    Args:
        chunks: The response body, split at arbitrary byte offsets.
        idle_timeout: The maximum number of seconds without activity on `meter`.
        meter: The meter to which the consumer reports content, so that keep-alive events do not count as
            activity.

    Raises:
        ProviderError: The body is neither an event stream nor a JSON object.
        ReplyTooLargeError: The stream exceeds a byte or line limit.
        ValueError: An event's data is not valid JSON.
        httpx2.ReadTimeout: `idle_timeout` elapsed.
    """
    non_sse_bytes, has_data_line = bytearray(), False
    activity_count, last_activity_time = meter.activity_count, time.monotonic()
    for lines in _split_lines(chunks):
        for line in lines:
            if line.startswith(b"data:"):
                has_data_line, data = True, line[5:].strip()
                if data:
                    yield DONE_EVENT if data == b"[DONE]" else from_json(data)
            elif line and not line.startswith((b":", b"event:", b"id:", b"retry:")):
                non_sse_bytes += line + b"\n"
                check_limit(len(non_sse_bytes), reply_limits.MAX_BUFFER_BYTES, "bytes in one body")
        if meter.activity_count != activity_count:
            activity_count, last_activity_time = meter.activity_count, time.monotonic()
        elif time.monotonic() - last_activity_time > idle_timeout:
            raise httpx2.ReadTimeout(f"No content event within idle_timeout={idle_timeout:g} s.")
    if body := bytes(non_sse_bytes).strip():
        decoded_body = decode_body(body)
        if isinstance(decoded_body, dict):
            yield decoded_body
        elif not has_data_line:
            raise ProviderError(decoded_body)


def _split_lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines that each chunk completes, which may be none.

    Lines are split as bytes, since splitting text would also break at U+2028 inside a string.
    """
    line_buffer = bytearray()
    byte_count = line_count = 0
    for chunk in chain(chunks, [b"\n"]):
        *lines, remainder = chunk.split(b"\n")
        if lines and line_buffer:
            lines[0] = bytes(line_buffer) + lines[0]
            line_buffer.clear()
        line_buffer += remainder
        byte_count += len(chunk)
        line_count += len(lines)
        check_limit(len(line_buffer), reply_limits.MAX_BUFFER_BYTES, "bytes in one line")
        check_limit(byte_count, reply_limits.MAX_STREAM_BYTES, "bytes")
        check_limit(line_count, reply_limits.MAX_STREAM_LINES, "lines")
        yield lines
