from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.numbers import SCALE_EXPONENTS, parse_decimal, parse_number_words


@given(
    st.decimals(0, 10**12, places=3),
    st.sampled_from([",.", ".,", " ,", "'.", "_."]),
    st.integers(-99, 99),
    st.sampled_from([None, *SCALE_EXPONENTS]),
)
def test_parse_decimal_round_trips_value_and_precision(value, separators, exponent, scale):
    digits = f"{value:,f}".translate(str.maketrans(",.", separators))
    actual = parse_decimal(digits, separators[1], exponent=str(exponent), scale=scale)
    expected = value.scaleb(exponent + SCALE_EXPONENTS.get(scale, 0))
    assert actual.as_tuple() == expected.as_tuple()


def test_parse_decimal_does_not_round_to_context_precision():
    assert parse_decimal("1" * 40 + ".5") == Decimal("1" * 40 + ".5")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("zero", 0),
        ("Twelfth", 12),
        ("one hundred and twenty-one", 121),
        ("two million five thousand", 2_005_000),
    ],
)
def test_parse_number_words_returns_value(text, expected):
    assert parse_number_words(text) == expected
