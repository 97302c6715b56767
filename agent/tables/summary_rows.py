"""Detect rows that are not data: units, footnotes, and totals, which an aggregate would count twice."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from agent.tables.numbers import PATTERNS_BY_DECIMAL_SEPARATOR, UNIT_PATTERN, parse_number
from agent.tables.sheet import Row, Sheet

TOTAL_WORD_PATTERN = (
    r"(?:(?:grand |sub[- ]?)?total(?:s|e|en)?|sum|summe|gesamt(?:summe)?|somme|suma|totaal|итого|合計|合计)"
)
TOTAL_LABEL_PATTERN = re.compile(rf"{TOTAL_WORD_PATTERN}\b.*|.* {TOTAL_WORD_PATTERN}:?", re.IGNORECASE)
BARE_TOTAL_LABEL_PATTERN = re.compile(rf"{TOTAL_WORD_PATTERN}:?", re.IGNORECASE)
# A fast test that lets most rows skip TOTAL_LABEL_PATTERN.
TOTAL_PREFILTER_PATTERN = re.compile("tota|sum|somme|gesamt|итого|合")
UNIT_CELL_PATTERN = re.compile(rf"[(\[]?(?:{UNIT_PATTERN}|-|)[)\]]?")
FOOTNOTE_PATTERN = re.compile(
    r"[*#`] ?\D|(?:sources?|notes?):|(?:exported|generated|printed)\b", re.IGNORECASE
)
RELATIVE_TOLERANCE = Decimal("0.001")


@dataclass(frozen=True)
class NonDataRows:
    """The rows of a sheet to exclude from its table."""

    row_indexes: frozenset[int]  # Zero-based.
    total_row_count: int  # The number of total rows.
    unverified_total_label: str  # The label of a row that is labelled as a total but is not the sum.


def find_non_data_rows(sheet: Sheet) -> NonDataRows:
    """Return the unit, footnote and total rows of `sheet`."""
    annotation_indexes: set[int] = set()
    labelled_rows: dict[int, Row] = {}
    first_row: Row = []
    last_index, last_row = -1, first_row
    for row_index, row in enumerate(sheet.iter_rows()):
        if len(row) > 1 and _is_annotation_row(row, row_index, sheet.row_count):
            annotation_indexes.add(row_index)
            continue
        if (
            TOTAL_PREFILTER_PATTERN.search("".join(row).lower())
            and len(text_cells := _list_text_cells(row)) == 1
            and TOTAL_LABEL_PATTERN.fullmatch(text_cells[0])
        ):
            labelled_rows[row_index] = row
        first_row, last_index, last_row = first_row or row, row_index, row
    lacks_label = last_index > 1 and not _list_text_cells(last_row) and _list_text_cells(first_row)
    total_indexes = _verify_total_rows(sheet, labelled_rows | ({last_index: last_row} if lacks_label else {}))
    if (
        last_index in labelled_rows
        and BARE_TOTAL_LABEL_PATTERN.fullmatch(_list_text_cells(last_row)[0])
        and len(_list_text_cells(first_row)) > 1
    ):
        total_indexes.add(last_index)  # It lacks a record's text fields, so it is not data.
    unverified_labels = [
        _list_text_cells(row)[0] for row_index, row in labelled_rows.items() if row_index not in total_indexes
    ]
    if unverified_labels:
        # Excluding only some subtotals would leave the table inconsistent.
        total_indexes &= {last_index}
    return NonDataRows(
        frozenset(annotation_indexes | total_indexes),
        len(total_indexes),
        unverified_labels[0] if unverified_labels else "",
    )


def _is_annotation_row(row: Row, row_index: int, row_count: int) -> bool:
    if row_index == 0:
        return all(map(UNIT_CELL_PATTERN.fullmatch, row))
    return row_index >= row_count - 5 and not any(row[1:]) and bool(FOOTNOTE_PATTERN.match(row[0]))


def _list_text_cells(row: Row) -> Row:
    return [cell for cell in row if cell and not parse_number(cell)]


def _verify_total_rows(sheet: Sheet, candidates: dict[int, Row]) -> set[int]:
    """Return the candidates in which at least half the numbers are a grand total or a subtotal."""
    if not candidates:
        return set()
    parse_cell = lru_cache(maxsize=100_000, typed=True)(parse_number)
    columns = {column for row in candidates.values() for column, cell in enumerate(row) if parse_cell(cell)}
    running_sums: dict[tuple[int, str], Decimal] = {
        (column, separator): Decimal() for column in columns for separator in PATTERNS_BY_DECIMAL_SEPARATOR
    }
    previous_sums = dict(running_sums)
    total_indexes = set()
    for row_index, row in enumerate(sheet.iter_rows()):
        numbers = {
            column: number.interpretations for column in columns if (number := parse_cell(row[column]))
        }
        keyed_values = [
            ((column, separator), value) for column in numbers for separator, value in numbers[column].items()
        ]
        if row_index not in candidates:
            for key, value in keyed_values:
                running_sums[key] += value
            continue
        matching_columns = {
            key[0]
            for key, value in keyed_values
            for total in (running_sums[key], running_sums[key] - previous_sums[key])
            if abs(total - value) < RELATIVE_TOLERANCE * abs(value)
        }
        if matching_columns and len(matching_columns) >= len(numbers) / 2:
            total_indexes.add(row_index)
        previous_sums = dict(running_sums)
    return total_indexes
