import csv
import io
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import FileError, LimitError, ThoughtlineError
from agent.tables import read_sheets
from tests.support.files import build_workbook

CLEAN_CSV = "question,answer\nWho is the spy?,007\nOù est le café préféré?,NA\n"
EXPECTED_TABLE = [["question", "answer"], ["Who is the spy?", "007"], ["Où est le café préféré?", "NA"]]


def read_table(data, name="file.csv"):
    sheet = read_sheets(name, data.encode() if isinstance(data, str) else data)[0]
    rows = list(sheet.iter_rows())
    assert sheet.row_count == len(rows)
    return [list(sheet.header), *rows]


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN_CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN_CSV.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN_CSV.replace("\n", line_ending) for line_ending in ("\r\n", "\r", ",\n", "\n\n", "\n,\n")),
        "sep=;\n" + CLEAN_CSV.replace(",", ";"),
        "My quiz\n\n" + CLEAN_CSV,
        "My quiz,\n,\n" + CLEAN_CSV,
        "# Exported: today\n# Source: here\n" + CLEAN_CSV,
        "Quiz, first round\n" + CLEAN_CSV.replace(",", ";"),
        "".join(f",{line}\n" for line in CLEAN_CSV.splitlines()),
    ],
)
def test_read_sheets_normalizes_encoding_dialect_and_preamble(data):
    assert read_table(data) == EXPECTED_TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "question\nIn May, who won?\nIn June, who?",
            [["question"], ["In May, who won?"], ["In June, who?"]],
        ),
        ("price\n1,5\n2,5\n", [["price"], ["1,5"], ["2,5"]]),
        ("a;b\n1,5;2,5\n", [["a", "b"], ["1,5", "2,5"]]),
        ("q,a\none\ntwo\nthree\n", [["q", "a"], ["one", ""], ["two", ""], ["three", ""]]),
        (",a\nx,y\nz,w\n", [["column 1", "a"], ["x", "y"], ["z", "w"]]),
        ("a,A\nx,y\n", [["a", "A 2"], ["x", "y"]]),
        ("tea,4\njam,5\n", [["column 1", "column 2"], ["tea", "4"], ["jam", "5"]]),
        ("shop,2024,2025\nx,1,2\n", [["shop", "2024", "2025"], ["x", "1", "2"]]),
        ("Who,,What\nname,town,sum\nx,y,2\n", [["name", "town", "sum"], ["x", "y", "2"]]),
        ("a,b\n", [["a", "b"]]),
    ],
)
def test_read_sheets_preserves_cells_in_unusual_layout(text, expected):
    assert read_table(text) == expected


def test_read_sheets_detects_encoding_from_whole_file():
    assert read_table(("a,b\n" + "x,y\n" * 80_000 + "café,thé\n").encode())[-1] == ["café", "thé"]


def test_read_sheets_returns_each_non_empty_worksheet():
    rows = [["Title"], [], [None, "code", "sum", "day"], [None, "007", 0.1 + 0.2, datetime(2025, 3, 1)]]
    sales_sheet, quiz_sheet = read_sheets(
        "Book.XLSX", build_workbook(Sales=rows, Empty=[], Quiz=[["q", "a"], ["2+2", 4.0]])
    )
    assert (sales_sheet.name, sales_sheet.header) == ("Sales", ("code", "sum", "day"))
    assert [*sales_sheet.iter_rows(), *quiz_sheet.iter_rows()] == [["007", "0.3", "2025-03-01"], ["2+2", "4"]]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "\n,,\n", "empty"),
        ("a.csv", "", "empty"),
        ("a.csv", 'a,b\nx,y\nz,"open\nv,w\n', "Line 3 .* never closed"),
        ("a.csv", "a,b\nx,1\ny,2\nz,1,234\n", "Row 4 .* more values"),
        ("a.csv", ",".join(["a"] * 2001), "2,000 columns"),
        ("a.csv", build_workbook(A=[["a"]]), "not text"),
        ("a.xlsx", build_workbook(A=[["a"]])[:500], "damaged"),
        ("a.xlsx", build_workbook(A=[["a"], *[[]] * 9_000, {"XFD": "stray"}]), "100 million cells"),
    ],
    ids=range(8),
)
def test_read_sheets_rejects_invalid_file(name, data, message):
    with pytest.raises(ThoughtlineError, match=message):
        read_table(data, name)


def test_read_sheets_rejects_decompression_bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(40 * 2**20))
    with pytest.raises(LimitError, match="unpacks to 40 MB"):
        read_table(buffer.getvalue(), "a.xlsx")


CELLS = st.text('ab1 ,;"\n', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=6), st.sampled_from(",;\t|"))
def test_read_sheets_round_trips_csv_writer_output(rows, separator):
    table = [["one", "two", "three"], *rows]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(table)
    assert read_table(text.getvalue()) == table


def test_read_sheets_formats_duration_as_hours():
    assert read_table(build_workbook(A=[["spent"], [timedelta(hours=30, minutes=5)]]), "a.xlsx")[1] == [
        "30:05:00"
    ]


@pytest.mark.parametrize("name", ["sales.xls", "sales.ods"])
def test_read_sheets_parses_xls_and_ods(name):
    data = Path(__file__).with_name(name).read_bytes()
    header, *rows = read_table(data, name)
    cells = [[row[header.index(column)] for column in ("Code", "Day", "Region", "Amount")] for row in rows]
    assert cells[:2] == [["007", "2025-01-02", "Zürich", "1.234"], ["NA", "2025-02-01", "Nord", "1200.5"]]


@pytest.mark.parametrize("name", ["sales.xls", "sales.ods"])
def test_read_sheets_rejects_truncated_xls_and_ods(name):
    data = Path(__file__).with_name(name).read_bytes()
    with pytest.raises(FileError, match="damaged"):
        read_table(data[: len(data) // 2], name)
