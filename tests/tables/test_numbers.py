from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from agent.tables.numbers import parse_number


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]), st.sampled_from(["", " €"]))
def test_parse_number_round_trips_formatted_amount(cents, separators, currency):
    amount = Decimal(cents) / 100
    text = f"{amount:,.2f}".translate(str.maketrans(",.", separators)) + currency
    assert parse_number(text).interpretations == {separators[1]: amount}


def test_parse_number_reads_indian_grouping_as_unambiguous_integer():
    assert parse_number("12,34,567").interpretations == {".": 1234567, ",": 1234567}
