import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.truncation import truncate_text, truncate_to_line


@pytest.mark.parametrize(
    ("max_characters", "at_word", "expected"),
    [(13, False, "one two three"), (11, False, "one two th…"), (11, True, "one two…"), (3, True, "on…")],
)
def test_truncate_text_counts_ellipsis_in_limit(max_characters, at_word, expected):
    assert truncate_text("one two three", max_characters, at_word=at_word) == expected


@given(st.text("ab \n\t"), st.integers(1, 20))
def test_truncate_to_line_collapses_whitespace_before_truncating(text, max_characters):
    assert truncate_to_line(text, max_characters) == truncate_text(" ".join(text.split()), max_characters)
