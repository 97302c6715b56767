"""CPU time of the evidence check, a wide table and a long stream, at a base size and at ten times that size.

The exit status is 1 if any of them grows superlinearly.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from agent import run
from agent.attachments import attach_file
from agent.evidence import check_answer
from agent.models import reply_limits
from tests.evidence.runs import make_finished_trace, make_search_step
from tests.models.providers import build_chunk, encode_sse_events
from tests.support.http import Response, serve_http

SCALE = 10
MAX_GROWTH_RATIO = 16  # Linear growth is 10 and quadratic growth 100. The margin is for noise and caches.
REPEAT_COUNT = 3
ROW_COUNT = 50
TOKEN = " word"


def measure_evidence_check(character_count: int) -> float:
    """Return the CPU seconds to check an answer of `character_count` characters of numbers."""
    numbers = ",".join(str(10 + index % 90) for index in range(character_count // 3))
    trace = make_finished_trace(numbers, make_search_step(numbers))
    start_time = time.process_time()
    claims = check_answer(trace)
    seconds = time.process_time() - start_time
    assert sum(claim.found for claim in claims) == character_count // 3
    return seconds


def measure_table_import(column_count: int) -> float:
    """Return the CPU seconds to attach a CSV file of `column_count` columns."""
    header = [f"c{column}" for column in range(column_count)]
    rows = [[str(row * 7 + column) for column in range(column_count)] for row in range(ROW_COUNT)]
    csv_bytes = "\n".join(map(",".join, [header, *rows])).encode()
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.process_time()
        attachment = attach_file(Path(directory), "wide.csv", csv_bytes)
        seconds = time.process_time() - start_time
    assert attachment.summary == f"{ROW_COUNT} rows, {column_count:,} columns"
    return seconds


def measure_streamed_run(token_count: int, field: str) -> float:
    """Return the CPU seconds of a run whose reply has one token per SSE event, in the delta's `field`."""
    delta = {"reasoning_details": [{"text": TOKEN}]} if field == "reasoning_details" else {field: TOKEN}
    batch = f"data: {json.dumps(build_chunk(**delta))}\n\n".encode() * 100
    body = [*[batch] * (token_count // 100), *encode_sse_events(build_chunk("stop", content=" End."))]
    with (
        serve_http(lambda _: Response(body)) as server,
        tempfile.TemporaryDirectory() as home,
        patch.dict("os.environ", THOUGHTLINE_HOME=home),
        # Ten times the longest real reply exceeds the reply limits.
        patch.multiple(reply_limits, MAX_CONTENT_CHARACTERS=sys.maxsize, MAX_STREAM_LINES=sys.maxsize),
    ):
        start_time = time.process_time()
        trace = run("Hello", strategy="direct", provider="compatible", model="test", base_url=server.url)
        seconds = time.process_time() - start_time
    assert f"{trace.answer} {trace.all_steps[0].reply.opaque}".count(TOKEN.strip()) == token_count
    return seconds


def main() -> None:
    """Print one table row for each case, and exit with status 1 if a ratio exceeds MAX_GROWTH_RATIO."""
    cases: list[tuple[str, int, str, Callable[[int], float]]] = [
        ("Check comma-joined two-digit numbers", 48_000, "characters", measure_evidence_check),
        (f"Attach a CSV file of {ROW_COUNT} rows", 200, "columns", measure_table_import),
        ("Stream an answer", 128_000, "tokens", partial(measure_streamed_run, field="content")),
        (
            "Stream reasoning details",
            128_000,
            "tokens",
            partial(measure_streamed_run, field="reasoning_details"),
        ),
    ]
    print(f"| Measure | Size | CPU | At {SCALE}× | Growth |\n|---|---|--:|--:|--:|")
    superlinear_names = []
    for name, base_size, unit, measure_seconds in cases:
        # The minimum excludes imports and interference from other processes.
        base_seconds, scaled_seconds = (
            min(measure_seconds(size) for _ in range(REPEAT_COUNT)) for size in (base_size, SCALE * base_size)
        )
        growth_ratio = scaled_seconds / base_seconds
        if growth_ratio > MAX_GROWTH_RATIO:
            superlinear_names.append(name)
        timing_cells = f"{base_seconds:.2f} s | {scaled_seconds:.2f} s | {growth_ratio:.1f}×"
        print(f"| {name} | {base_size:,} {unit} | {timing_cells} |", flush=True)
    if superlinear_names:
        sys.exit(f"Growth exceeds MAX_GROWTH_RATIO={MAX_GROWTH_RATIO} in: {'; '.join(superlinear_names)}.")


if __name__ == "__main__":
    main()
