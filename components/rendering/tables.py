"""A tool's tabular result as an HTML table, with the highlights of its text form in the matching cells."""

import math
import sys
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple, TypeGuard

from markupsafe import Markup

from agent.attachments.sql_format import format_row
from agent.values import Table
from components.rendering.highlights import slice_marks
from components.rendering.markdown import Mark
from components.rendering.markdown.marks import wrap_ranges
from components.rendering.markup import EMPTY_HTML, build_html, join_html

CELL_SEPARATOR = " | "
MAX_UNWRAPPED_CELL_CHARACTERS = 24
NUMBER_CLASS = Markup(' class="tl-number"')
LONG_TEXT_CLASS = Markup(' class="tl-long-text"')
NULL_CLASS = Markup(' class="tl-null"')
UNREAD_CLASS = Markup(' class="tl-unread"')

type Span = tuple[int, int]


class TableLayout(NamedTuple):
    """Where a table's cells are in the text that the model read.

    Attributes:
        cell_spans: The range of each cell, for the header and then each row that the text includes.
        end: The offset at which the notes after the rows start, or 0 if the text is not this table.
    """

    cell_spans: list[list[Span]]
    end: int


def locate_cells(table: Table, content: str) -> TableLayout:
    """Return the position of each cell in the text form of a table.

    Args:
        table: The result as rows.
        content: The result as text. The sql tool writes a line for each row and may truncate it.
    """
    cell_spans, offset = [], 0
    for row, line in zip((table.columns, *table.rows), content.split("\n"), strict=False):
        spans = _match_row(row, line)
        if spans is None:
            break
        cell_spans.append([(offset + start, offset + end) for start, end in spans])
        offset += len(line) + 1
    return TableLayout(cell_spans, offset)


def render_table(table: Table, layout: TableLayout, marks: Sequence[Mark]) -> Markup:
    """Return a table in a focusable scroll container. Rows that the model did not read are muted.

    Args:
        table: The result as rows.
        layout: The result of `locate_cells`.
        marks: Sorted, disjoint ranges of the result's text.
    """
    numeric_columns = [
        any(is_finite_number(row[index]) for row in table.rows) for index in range(len(table.columns))
    ]
    rows = []
    for row_index, row in enumerate((table.columns, *table.rows)):
        is_read = row_index < len(layout.cell_spans)
        spans = layout.cell_spans[row_index] if is_read and marks else []
        cells = join_html(
            _render_cell(
                "td" if row_index else "th",
                value,
                numeric_columns[index],
                slice_marks(marks, *spans[index]) if index < len(spans) else [],
            )
            for index, value in enumerate(row)
        )
        rows.append(
            build_html(t"<tr{EMPTY_HTML if is_read or not layout.end else UNREAD_CLASS}>{cells}</tr>")
        )
    return build_html(
        t'<div class="tl-table tl-rows" tabindex="0"><table><thead>{rows[0]}</thead>'
        t"<tbody>{join_html(rows[1:])}</tbody></table></div>"
    )


def format_cell(value: object) -> str:
    """Return `value` as the model reads it, but without truncation."""
    return format_row([value], sys.maxsize)


def is_finite_number(value: object) -> TypeGuard[float]:
    """Return whether `value` is an integer or a finite float. A boolean is neither."""
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _match_row(row: Sequence[object], line: str) -> list[Span] | None:
    """Return the range of each cell of `row` in `line`, or None if `line` is some other text."""
    spans, offset = list[Span](), 0
    for text in map(format_cell, row):
        if spans:
            if offset == len(line) and line.endswith("…"):
                return spans  # The line was truncated before this cell.
            if not line.startswith(CELL_SEPARATOR, offset):
                return spans if line.endswith("…") and len(line) - offset <= len(CELL_SEPARATOR) else None
            offset += len(CELL_SEPARATOR)
        end = offset + len(commonprefix([text, line[offset : offset + len(text)]]))  # noqa: RUF071 (not paths)
        is_truncated = end - offset < len(text)
        if is_truncated and not line.startswith("…", end):
            return None
        spans.append((offset, end))
        offset = end + is_truncated
    return spans if offset == len(line) else None


def _render_cell(tag: str, value: object, is_numeric: bool, marks: Sequence[Mark]) -> Markup:
    text = format_cell(value)
    if value is None:
        attribute = NULL_CLASS
    elif len(text) > MAX_UNWRAPPED_CELL_CHARACTERS:
        attribute = LONG_TEXT_CLASS
    else:
        attribute = NUMBER_CLASS if is_numeric else EMPTY_HTML
    return build_html(t"<{tag}{attribute}>{wrap_ranges(text, marks)}</{tag}>")
