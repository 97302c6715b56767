"""Read the sheets of a CSV, TSV or Excel file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from itertools import chain, islice
from pathlib import PurePath
from typing import TYPE_CHECKING

from agent.errors import FileError, LimitError
from agent.tables.sheet import MAX_HEADER_SEARCH_ROWS, Row, Sheet, find_table, is_data_row
from agent.text.file_decoding import (
    build_corrupt_file_error,
    build_encrypted_file_error,
    check_file_size,
    check_office_file,
    decode_text,
)

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
SEPARATORS = "\t;|,"  # In order of preference: rarest in prose first.
SINGLE_COLUMN_SEPARATOR = "\x1f"
END_SENTINEL = "\uffff"  # Appended as a last line, to detect an unterminated quoted field.
SEPARATOR_DIRECTIVE_PATTERN = re.compile(r'"?sep=(.)"?[^\w\r\n]*(?=[\r\n])', re.IGNORECASE)
LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class StoredNumber(str):
    """A cell with a numeric type in its workbook, so that "." is certainly the decimal separator."""


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """Return the file's tables, of which there is at least one.

    Args:
        name: The file name. Without one of WORKBOOK_SUFFIXES, the file is parsed as delimited text.
        data: The whole file, in any detectable encoding.

    Raises:
        FileError: The file is empty, corrupt, encrypted or malformed.
        LimitError: It exceeds a limit on bytes, rows, columns or cells.
    """
    check_file_size(name, len(data))
    is_workbook = PurePath(name).suffix.lower() in WORKBOOK_SUFFIXES
    candidates = (
        _read_workbook(name, data) if is_workbook else [_read_delimited_text(name, decode_text(name, data))]
    )
    if sheets := [sheet for sheet in candidates if sheet]:
        return sheets
    raise FileError(f"{name} is empty. Save it with a row of column names, and data below.")


def _read_delimited_text(name: str, text: str) -> Sheet | None:
    if directive := SEPARATOR_DIRECTIVE_PATTERN.match(text):
        text = text[directive.end() :]
    separator = directive[1] if directive else _detect_separator(text)
    return find_table(name, "", partial(_parse_rows, name, text, separator), separator)


def _iter_lines(text: str) -> Iterator[str]:
    return (match[0] for match in LINE_PATTERN.finditer(text))


def _parse_rows(name: str, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(chain(_iter_lines(text), [END_SENTINEL]), delimiter=separator, skipinitialspace=True)
    line_number = 1
    try:
        for row in reader:
            if row == [END_SENTINEL]:
                return
            if not (row and row[-1].endswith(END_SENTINEL)):
                line_number = reader.line_num + 1
                yield list(map(str.strip, row))
    except csv.Error:
        pass
    raise FileError(
        f"Line {line_number} of {name} has a quote that is never closed, or a value of more than "
        f"{csv.field_size_limit():,} characters. Correct that line."
    )


def _detect_separator(text: str) -> str:
    """Return the separator that gives the largest fraction of rows the same width."""
    lines = list(
        islice(filter(str.strip, _iter_lines(text[: csv.field_size_limit()])), MAX_HEADER_SEARCH_ROWS)
    )

    def score_separator(separator: str) -> float:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        width_counts = Counter(len(row) for row in rows if len(row) > 1)
        if not width_counts:
            return 0
        width, row_count = width_counts.most_common(1)[0]
        header = next(row for row in rows if len(row) == width)
        # Under a single-column header, commas in sentences and numbers are not separators.
        is_prose = separator == "," and header[-1].rstrip().endswith(("?", "."))
        is_table = row_count >= len(rows) / 2 and not is_data_row(header) and not is_prose
        return row_count / len(rows) if len(rows[0]) > 1 or is_table else 0

    best_separator = max(SEPARATORS, key=score_separator)
    return best_separator if score_separator(best_separator) else SINGLE_COLUMN_SEPARATOR


def _read_workbook(name: str, data: bytes) -> list[Sheet | None]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

    check_office_file(name, data)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible_titles = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = [workbook.get_sheet_by_name(title, load_merged_cells=False) for title in visible_titles]
    except PasswordError:
        raise build_encrypted_file_error(name) from None
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise LimitError(
                f"A sheet of {name} spans more than the limit of 100 million cells. "
                "Delete any stray value far below or to the right of the table."
            ) from None
        raise build_corrupt_file_error(name, "a workbook") from None
    return [find_table(name, sheet.name, partial(_iter_sheet_rows, sheet)) for sheet in sheets if sheet.start]


def _iter_sheet_rows(sheet: CalamineSheet) -> Iterator[Row]:
    return (list(map(_format_cell, row)) for row in sheet.iter_rows(preserve_errors=True))


def _format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # Excel displays 15 significant digits, which hides the rounding error of 0.1 + 0.2.
        return StoredNumber(int(cell) if cell.is_integer() else f"{cell:.15g}")
    if isinstance(cell, date):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, timedelta):  # Formatted as in the sheet: 30:00:00, not "1 day, 6:00:00".
        minutes, seconds = divmod(round(abs(cell.total_seconds())), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(getattr(cell, "value", cell))  # An error cell such as #DIV/0! has its text in `value`.
