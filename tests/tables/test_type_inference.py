import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.tables.type_inference import infer_column


@pytest.mark.parametrize(
    ("texts", "expected_type", "expected_values"),
    [
        (["1.234,5", "2.000", "0,25"], "DECIMAL(38,2)", ["1234.5", "2000", "0.25"]),
        (["$1,234.50", "2,000", "($3.00)", "-$4"], "DECIMAL(38,1)", ["1234.50", "2000", "-3.00", "-4"]),
        (["1\xa0234 €", "−5 €", "6-", "1’000", "１２"], "BIGINT", ["1234", "-5", "-6", "1000", "12"]),
        (["12,34,567", "1.5e3", "12.0"], "BIGINT", ["1234567", "1500", "12.0"]),
        (["0.125", "1.250"], "DECIMAL(38,3)", ["0.125", "1.250"]),
        (["1", "n/a", "", "#DIV/0!", "NaN"], "BIGINT", ["1", None, None, None, None]),
        (["31/01/2025", "01/02/2025"], "DATE", ["2025-01-31 00:00:00", "2025-02-01 00:00:00"]),
        (["1/2/25 1:05 PM", "1/13/25"], "TIMESTAMP", ["2025-01-02 13:05:00", "2025-01-13 00:00:00"]),
        (["2025-01-01T05:45:00+05:30"], "TIMESTAMP", ["2025-01-01 00:15:00"]),
        (["45658"], "DATE", ["2025-01-01"]),
        (["TRUE", "false", ""], "BOOLEAN", ["TRUE", "false", None]),
        *((texts, "VARCHAR", None) for texts in (["007", "12"], ["NA", "DE"], ["+441234567890"], ["1.2.10"])),
    ],
)
def test_infer_column_returns_type_and_converted_values(texts, expected_type, expected_values):
    column = infer_column("date", texts)
    assert (column.type, column.values) == (expected_type, expected_values)


@pytest.mark.parametrize(
    ("text", "convention", "expected"),
    [("1.234", ",", "1234"), ("1.234", ".", "1.234"), ("01/02/2025", "day", "2025-02-01 00:00:00")],
)
def test_infer_column_resolves_ambiguity_with_file_conventions(text, convention, expected):
    assert text in infer_column("x", [text]).ambiguity
    assert infer_column("x", [text], frozenset([convention])).values == [expected]


@pytest.mark.parametrize(("texts", "cause"), [(["1", "2", "about 3"], "about 3"), (["$1", "€2"], "$ and €")])
def test_infer_column_keeps_mixed_column_as_text_with_warning(texts, cause):
    column = infer_column("x", texts)
    assert column.type == "VARCHAR" and cause in column.warning


def test_infer_column_warns_about_spreadsheet_error():
    assert "#DIV/0!" in infer_column("x", ["1", "#DIV/0!"]).warning


@given(st.lists(st.text("0129.,-/:e ()$%T²٣", max_size=12), max_size=4))
def test_infer_column_preserves_value_count(texts):
    values = infer_column("date", texts).values
    assert values is None or len(values) == len(texts)
