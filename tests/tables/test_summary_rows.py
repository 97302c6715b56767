import pytest

from agent.tables import read_sheets
from agent.tables.summary_rows import find_non_data_rows


@pytest.mark.parametrize(
    ("rows", "expected_indexes", "expected_label"),
    [
        ("tea;1,5\njam;2\nTotal;3,5", {2}, ""),
        ("tea;1\njam;2\n;3", {2}, ""),
        ("tea;1\njam;2\n;4", set(), ""),
        ("tea;1\njam;2\nFood total;3\npen;4\nOffice total;4\nGrand Total;7", {2, 4, 5}, ""),
        ("Shell;1\nBP;2\nTotal;9", set(), "Total"),
        ("tea;1\njam;2\nSumme;3\nSource: the till;", {2, 3}, ""),
        (";EUR\ntea;1", {0}, ""),
        ("1;1\n2;2\n3;3", set(), ""),
    ],
)
def test_find_non_data_rows_detects_totals_units_and_footnotes(rows, expected_indexes, expected_label):
    non_data_rows = find_non_data_rows(read_sheets("a.csv", f"item;sum\n{rows}".encode())[0])
    assert (non_data_rows.row_indexes, non_data_rows.unverified_total_label) == (
        expected_indexes,
        expected_label,
    )
