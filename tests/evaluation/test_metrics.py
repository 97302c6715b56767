import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.evaluation.metrics import score_answer
from agent.text.answer_normalization import normalize_answer


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The  Frames.", "frames"),
        ("O’Neill", "O'Neill"),
        ("1,000", "1000.0"),
        ("$1,200.50", "1200.5"),
        (".5", "0.50"),
        ("3/4", "0.75"),
        ("1,5", "1.5"),
        ("1.234,5", "1234.5"),
        ("−5", "-5"),
        ("-$5", "-5.0"),
        ("**42**.", "42"),
        ("Twenty-one", "21"),
        ("1990–1995", "1990-1995"),
        ("F-16", "F16"),
        ("May 5,1990", "May 5, 1990"),
    ],
)
def test_normalize_answer_equates_equivalent_spellings(first, second):
    assert normalize_answer(first) == normalize_answer(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1.5", "15"),
        ("-5", "5"),
        ("3/4", "34"),
        ("007", "7"),
        ("100", "1"),
        ("3-1", "31"),
        ("1,2,3", "123"),
        ("A", "The"),
        ("+", "-"),
        ("12345678901234567890", "12345678901234567891"),
    ],
)
def test_normalize_answer_distinguishes_different_values(first, second):
    assert normalize_answer(first) != normalize_answer(second)


@given(st.decimals(-(10**12), 10**12, places=3), st.decimals(-(10**12), 10**12, places=3))
def test_normalize_answer_equates_numbers_exactly_when_equal(first, second):
    assert normalize_answer(f"{first:,.5f}") == normalize_answer(f"{first.normalize():f}")
    assert (normalize_answer(f"{first:,f}") == normalize_answer(f"{second:f}")) == (first == second)


@given(st.text("abnTHE " + string.punctuation))
def test_normalize_answer_matches_hotpotqa_for_words(text):
    unpunctuated_text = "".join(
        character for character in text.lower() if character not in string.punctuation
    )
    expected_tokens = re.sub(r"\b(a|an|the)\b", " ", unpunctuated_text).split()
    assert (
        not expected_tokens or "ten" in expected_tokens or normalize_answer(text) == " ".join(expected_tokens)
    )


@given(st.text())
def test_score_answer_gives_full_score_to_identical_text(text):
    assert not text.strip() or score_answer(text, [text]) == (True, 1, True)


@pytest.mark.parametrize(
    ("answer", "accepted_answers", "expected"),
    [
        ("hugo", ["Victor Hugo", "Hugo"], (True, 1, True)),
        ("It was Victor Hugo", ["Victor Hugo"], (False, pytest.approx(2 / 3), True)),
        ("Hugo", ["Victor Hugo"], (False, pytest.approx(2 / 3), False)),
        ("150", ["15"], (False, 0, False)),
        ("I do not know", ["no"], (False, 0, False)),
        ("Yes, it is", ["yes"], (False, 0, True)),
        ("", ["A"], (False, 0, False)),
    ],
)
def test_score_answer_computes_exact_match_f1_and_contains(answer, accepted_answers, expected):
    assert score_answer(answer, accepted_answers) == expected
