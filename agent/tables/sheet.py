"""Locate the table in a grid of text: its header row, below any title, and its non-empty columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from agent.errors import FileError, LimitError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_HEADER_SEARCH_ROWS = 100
# Excludes years, which are often column names.
NUMBER_PATTERN = re.compile(r"(?!(19|20)\d\d$)[-+$€£]?\d+([.,]\d+)*")

Row = list[str]
RowReader = Callable[
    [], Iterator[Row]
]  # Parses on each call, so a large file's cells are never all in memory.


@dataclass(frozen=True)
class Sheet:
    """A table whose rows are read lazily."""

    name: str  # Empty for a CSV file.
    header: tuple[str, ...]  # The names are non-empty and unique.
    row_count: int
    separator: str  # Empty for a workbook.
    iter_rows: RowReader = field(repr=False)  # Each row has the header's width, and stripped cells.


def find_table(file_name: str, sheet_name: str, read_rows: RowReader, separator: str = "") -> Sheet | None:
    """Return the table in a grid of cells, or None if every cell is empty.

    Args:
        file_name: The file name for error messages.
        sheet_name: The worksheet's title, or empty for delimited text.
        read_rows: The row reader, which returns a new iterator over the grid on each call.
        separator: The field separator, or empty for a workbook.

    Raises:
        FileError: A row has more values than the header.
        LimitError: The table exceeds MAX_ROWS or MAX_COLUMNS.
    """
    first_rows = list(islice(_iter_non_empty_rows(read_rows), MAX_HEADER_SEARCH_ROWS))
    if not first_rows:
        return None
    header_row_number, names = first_rows[_find_header_index([row for _, row in first_rows])]
    if is_data_row(names):
        header_row_number, names = header_row_number - 1, [""] * len(names)
    row_count, column_indexes = _scan_rows(file_name, read_rows, header_row_number, names)
    width = len(names)

    def iter_data_rows() -> Iterator[Row]:
        for _, row in _iter_non_empty_rows(read_rows, header_row_number):
            yield row if len(row) == width == len(column_indexes) else _select_cells(row, column_indexes)

    return Sheet(
        sheet_name,
        _make_unique_names(_select_cells(names, column_indexes)),
        row_count,
        separator,
        iter_data_rows,
    )


def is_data_row(row: Row) -> bool:
    """Return whether `row` has numbers, other than an ascending series such as a header's months."""
    numbers = [cell for cell in row if NUMBER_PATTERN.fullmatch(cell)]
    is_ascending = len(numbers) > 2 and numbers == sorted(filter(str.isdigit, set(numbers)), key=float)
    return bool(numbers) and not is_ascending


def _iter_non_empty_rows(read_rows: RowReader, skip_count: int = 0) -> Iterator[tuple[int, Row]]:
    for row_number, row in enumerate(islice(read_rows(), skip_count, None), skip_count + 1):
        if any(row):
            yield row_number, row


def _find_header_index(rows: list[Row]) -> int:
    filled_indexes_by_row = [{column_index for column_index, cell in enumerate(row) if cell} for row in rows]
    fill_counts = Counter(
        column_index for column_indexes in filled_indexes_by_row for column_index in column_indexes
    )
    common_indexes = {column_index for column_index, count in fill_counts.items() if count > len(rows) / 2}
    for index, column_indexes in enumerate(filled_indexes_by_row[:-1]):
        following_rows = filled_indexes_by_row[index + 1 :]
        if len(common_indexes) > 1 and common_indexes - column_indexes == {min(common_indexes)}:
            return index  # A column of row labels often has no name.
        if len(column_indexes) == 1 and any(len(following_row) > 1 for following_row in following_rows[:10]):
            continue
        precedes_data = (
            is_data_row(rows[index + 1]) and len(column_indexes & common_indexes) > len(common_indexes) / 2
        )
        if common_indexes <= column_indexes or precedes_data:
            return index
    return max(range(len(rows)), key=lambda index: len(filled_indexes_by_row[index]))


def _scan_rows(
    file_name: str, read_rows: RowReader, header_row_number: int, names: Row
) -> tuple[int, list[int]]:
    """Return the row count, and the indexes of the columns that have a name or a value."""
    if len(names) > MAX_COLUMNS and any(names[MAX_COLUMNS:]):
        raise LimitError(f"{file_name} has more than the limit of {MAX_COLUMNS:,} columns. Remove some.")
    empty_indexes = [column_index for column_index, name in enumerate(names[:MAX_COLUMNS]) if not name]
    row_count = 0
    for row_count, (row_number, row) in enumerate(_iter_non_empty_rows(read_rows, header_row_number), 1):
        if row_count > MAX_ROWS:
            raise build_row_limit_error(file_name)
        if any(row[len(names) :]):
            raise FileError(
                f"Row {row_number} of {file_name} has more values than the header has names. "
                "Put quotes around any value that contains the separator, or name the extra column."
            )
        if empty_indexes:
            empty_indexes = [
                column_index
                for column_index in empty_indexes
                if column_index >= len(row) or not row[column_index]
            ]
    return row_count, sorted(set(range(min(len(names), MAX_COLUMNS))) - set(empty_indexes))


def build_row_limit_error(file_name: str) -> LimitError:
    """Return the error for a file, `file_name`, that exceeds MAX_ROWS."""
    return LimitError(f"{file_name} has more than the limit of {MAX_ROWS:,} rows. Split it, or filter it.")


def _select_cells(row: Row, column_indexes: list[int]) -> Row:
    return [row[column_index] if column_index < len(row) else "" for column_index in column_indexes]


def _make_unique_names(names: Row) -> tuple[str, ...]:
    unique_names: dict[str, str] = {}
    for column_number, name in enumerate(names, 1):
        name = " ".join(name.split()) or f"column {column_number}"
        while name.casefold() in unique_names:
            name = f"{name} {column_number}"
        unique_names[name.casefold()] = name
    return tuple(unique_names.values())
