"""Decide whether a table suits a line or bar chart, and extract its series."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from agent.values import Table
from components.rendering.tables import format_cell, is_finite_number

MAX_SERIES = 4
MAX_BARS = 36
MAX_CATEGORIES = 24
MIN_LINE_POINTS = 3
MAX_MAGNITUDE = 1e18
MIN_MAGNITUDE = 1e-12
MAX_SCALE_RATIO = 25  # A series this much smaller than the largest would look like zero on a shared axis.
IDENTIFIER_COLUMN_PATTERN = re.compile(r"(?:^|[_ ])(?:id|year|zip|code|rank)$", re.IGNORECASE)
PERIOD_COLUMN_PATTERN = re.compile(r"(?:^|[_ ])(?:year|quarter|month|week|day|hour)(?![a-z])", re.IGNORECASE)
MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME_PATTERN = re.compile(
    rf"({'|'.join(MONTH_NAMES)})(?:|[a-z]*(?:ary|ber)|ch|il|e|y|ust)(?: (\d{{4}}))?"
)


class Series(NamedTuple):
    """A name, and a value for each label of the chart. None is a missing value."""

    name: str
    values: list[float | None]


class ChartData(NamedTuple):
    """What a chart shows.

    Attributes:
        title: Such as "total by month".
        labels: The categories, or the times in ascending order.
        series: One to `MAX_SERIES` series.
        times: The position of each label on a time axis. It is empty for a bar chart.
    """

    title: str
    labels: list[str]
    series: list[Series]
    times: list[float]


def extract_chart_data(table: Table) -> ChartData | None:
    """Return the chart for `table`, or None if none suits.

    The first column must hold the labels. The others must be numbers, or else a series name and a number.
    """
    if len(table.columns) < 2 or len(table.rows) < 2:
        return None
    labels = list(dict.fromkeys(format_cell(row[0]) for row in table.rows))
    is_wide = len(labels) == len(table.rows)
    series = _extract_column_series(table) if is_wide else _pivot_series(table, labels)
    if not series or len(labels) < 2 or not MIN_MAGNITUDE < max(map(_get_magnitude, series)) < MAX_MAGNITUDE:
        return None
    measure = ", ".join(name for name, _ in series) if is_wide else table.columns[2]
    title = f"{measure} by {table.columns[0]}"
    times = [time for label in labels if (time := _parse_time(label, table.columns[0])) is not None]
    if len(set(times)) == len(labels) >= MIN_LINE_POINTS:
        # Month names with no year may wrap around December, so their order in the table is kept.
        if all(label.isalpha() for label in labels) and _is_month_sequence(times):
            times = list(range(len(times)))
        order = sorted(range(len(times)), key=times.__getitem__)
        series = [Series(name, [values[index] for index in order]) for name, values in series]
        return ChartData(title, [labels[index] for index in order], series, sorted(times))
    has_float_labels = any(isinstance(row[0], float) for row in table.rows)
    if has_float_labels or len(labels) > MAX_CATEGORIES or len(labels) * len(series) > MAX_BARS:
        return None
    return ChartData(title, labels, series, [])


def _extract_column_series(table: Table) -> list[Series]:
    series = []
    for index, name in enumerate(table.columns[1:], 1):
        cells = [row[index] for row in table.rows]
        if not all(cell is None or is_finite_number(cell) for cell in cells):
            return []  # The rows are records, and not measures of their first column.
        if not IDENTIFIER_COLUMN_PATTERN.search(name):
            series.append(Series(name, [cell if is_finite_number(cell) else None for cell in cells]))
    largest = max(map(_get_magnitude, series), default=0)
    series = [item for item in series if _get_magnitude(item) * MAX_SCALE_RATIO >= largest]
    return series if len(series) <= MAX_SERIES else []


def _pivot_series(table: Table, labels: Sequence[str]) -> list[Series]:
    """Return a series for each distinct value of the second column, as in (month, region, total)."""
    if len(table.columns) != 3 or not all(
        isinstance(name, str) and is_finite_number(value) for _, name, value in table.rows
    ):
        return []
    values = {
        (format_cell(label), name): value for label, name, value in table.rows if is_finite_number(value)
    }
    names = dict.fromkeys(name for _, name in values)
    if len(values) < len(table.rows) or len(names) > MAX_SERIES:
        return []
    return [Series(str(name), [values.get((label, name)) for label in labels]) for name in names]


def _get_magnitude(series: Series) -> float:
    return max(abs(value or 0) for value in series.values)


def _is_month_sequence(months: Sequence[float]) -> bool:
    return all((month - months[0]) % 12 == index for index, month in enumerate(months))


def _parse_time(label: str, column_name: str) -> float | None:
    """Return a number that is proportional to the time in `label`, or None if `label` is not a time."""
    if re.fullmatch(r"(?:19|20)\d\d", label):
        return None if column_name.lower().endswith("id") else int(label)
    if re.fullmatch(r"\d{1,4}", label):
        return int(label) if PERIOD_COLUMN_PATTERN.search(column_name) else None
    if match := re.fullmatch(r"(\d{4})(?:[-/](0[1-9]|1[0-2])|[- ]?Q([1-4]))", label):
        return int(match[1]) * 12 + (int(match[2]) if match[2] else int(match[3]) * 3)
    if match := MONTH_NAME_PATTERN.fullmatch(label.lower()):
        return int(match[2] or 0) * 12 + MONTH_NAMES.index(match[1])
    if not re.match(r"\d{4}-", label):
        return None
    try:
        time = datetime.fromisoformat(label)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
