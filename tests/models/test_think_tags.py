"""Reasoning that a server embeds in the reply's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.events import parse_chunks, split_at_offsets
from tests.models.providers import build_chunk


@pytest.mark.parametrize(
    ("content", "expected_reasoning", "expected_text"),
    [
        ("<think>1 < 2</think>\n\nYes", "1 < 2", "Yes"),
        ("\n<thought>Hm</thought>Yes", "Hm", "Yes"),
        ("<think>Cut </thi", "Cut </thi", ""),
        ("Hm\n</think>\n\nYes", "Hm", "Yes"),
        ("Use <think> and </think>.", "", "Use <think> and </think>."),
        ("<th>Head</th>", "", "<th>Head</th>"),
        (" <", "", " <"),
    ],
)
@given(offsets=st.lists(st.integers(0, 25), max_size=6))
def test_think_tags_are_parsed_across_chunk_boundaries(content, expected_reasoning, expected_text, offsets):
    chunks = [build_chunk(content=fragment) for fragment in split_at_offsets(content, offsets)]
    reply = parse_chunks([*chunks, build_chunk("stop")])
    assert (reply.reasoning, reply.text) == (expected_reasoning, expected_text)


def test_many_think_blocks_in_one_chunk_are_concatenated():
    reply = parse_chunks([build_chunk("stop", content="<think>a</think>\n" * 2_000 + "Hi")])
    assert (reply.reasoning, reply.text) == ("a" * 2_000, "Hi")
