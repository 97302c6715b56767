"""Infer the SQL type of a text column, and convert its values to SQL literals."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal

from agent.tables.dates import SERIAL_DATE_RANGE, convert_serial_date, parse_date
from agent.tables.numbers import CODE_PATTERN, parse_number

MISSING_VALUE_PATTERN = re.compile(r"|n/?a|n\.a\.|nan|null|none|[-–—?]+|#(n/a|[a-z/0]+[!?])", re.IGNORECASE)
SAMPLE_SIZE = 200


@dataclass(frozen=True)
class InferredColumn:
    """A column's SQL type and converted values, with any notes for the model."""

    type: str = "VARCHAR"
    values: Sequence[str | None] | None = None  # None if no conversion is needed.
    unit: str = ""
    warning: str = ""  # Reported with each query that uses the column.
    ambiguity: str = ""  # Why a query that uses the column is rejected.
    # The decimal separators and date field orders that its unambiguous values use.
    locale_conventions: frozenset[str] = frozenset()


def infer_column(
    name: str, texts: Sequence[str], file_conventions: frozenset[str] = frozenset()
) -> InferredColumn:
    """Return the type and converted values of a column.

    Args:
        name: The column's identifier. If it has the word "date", integers may be serial dates.
        texts: The column's distinct cell values.
        file_conventions: The locale conventions of the other columns, which resolve ambiguous values.
    """
    present_texts = [text for text in texts if not MISSING_VALUE_PATTERN.fullmatch(text)]
    if not present_texts or any(map(CODE_PATTERN.fullmatch, present_texts)):
        return InferredColumn()
    if all(text.lower() in ("true", "false") for text in present_texts):
        return InferredColumn(
            "BOOLEAN", [None if MISSING_VALUE_PATTERN.fullmatch(text) else text for text in texts]
        )
    sample = present_texts[:: len(present_texts) // SAMPLE_SIZE + 1]
    if _can_parse_majority(parse_number, sample):
        return _infer_number_column(name, texts, file_conventions)
    return (
        _infer_date_column(texts, file_conventions)
        if _can_parse_majority(parse_date, sample)
        else InferredColumn()
    )


def normalize_labels(counts: Mapping[str, int]) -> InferredColumn:
    """Replace variants such as "North" and "NORTH." with the most frequent in `counts`, for GROUP BY."""
    canonical_labels: dict[str, str] = {}
    replacements = {}
    for text in sorted(counts, key=lambda text: -counts[text]):
        key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
        # In a short symbol or a code, such as mW or aB3x, letter case is significant.
        if len(key) > 2 and not any(map(str.isdigit, key)) and canonical_labels.setdefault(key, text) != text:
            replacements[text] = canonical_labels[key]
    if not replacements:
        return InferredColumn()
    variant, canonical_label = next(iter(replacements.items()))
    warning = f"has several spellings of a label, read as one: “{variant[:40]}” as “{canonical_label[:40]}”"
    return InferredColumn(values=[replacements.get(text, text) for text in counts], warning=warning)


def _can_parse_majority(parse: Callable[[str], object], texts: list[str]) -> bool:
    return sum(bool(parse(text)) for text in texts) >= len(texts) / 2


def _infer_number_column(name: str, texts: Sequence[str], file_conventions: frozenset[str]) -> InferredColumn:
    units: set[str] = set()

    def parse_cell(text: str) -> dict[str, Decimal]:
        number = parse_number(text)
        if number and number.unit:
            units.add(number.unit)
        return number.interpretations if number else {}

    resolution = _resolve_interpretations(
        texts, parse_cell, file_conventions, "a number", "Write it like 1234 or 1.2340"
    )
    if isinstance(resolution, InferredColumn):
        return resolution
    if len(units) > 1:
        return InferredColumn(warning=f"mixes {' and '.join(sorted(units))}, so it is text. Give it one unit")
    values, column_conventions = resolution
    numbers = [value for value in values if value is not None]
    decimal_places = max(-int(number.normalize().as_tuple().exponent) for number in numbers)
    # DECIMAL keeps sums of money exact.
    sql_type = "BIGINT" if decimal_places <= 0 else f"DECIMAL(38,{decimal_places})"
    if decimal_places > 8 or max(map(abs, numbers)) >= 10**18:
        sql_type = "DOUBLE"
    if (
        sql_type == "BIGINT"
        and "date" in name.split("_")
        and all(int(number) in SERIAL_DATE_RANGE for number in numbers)
    ):
        return InferredColumn(
            "DATE", _format_values(convert_serial_date(int(value)) if value else None for value in values)
        )
    error_cell = next((text for text in texts if text.startswith("#")), None)
    warning = f"holds the error {error_cell}, which counts as empty" if error_cell else ""
    return InferredColumn(
        sql_type,
        [None if value is None else f"{value:f}" for value in values],
        "".join(units),
        warning,
        locale_conventions=column_conventions,
    )


def _infer_date_column(texts: Sequence[str], file_conventions: frozenset[str]) -> InferredColumn:
    resolution = _resolve_interpretations(
        texts, parse_date, file_conventions, "a date", "Write it as year-month-day"
    )
    if isinstance(resolution, InferredColumn):
        return resolution
    values, column_conventions = resolution
    has_times = any(value and value.time() != time() for value in values)
    return InferredColumn(
        "TIMESTAMP" if has_times else "DATE", _format_values(values), locale_conventions=column_conventions
    )


def _resolve_interpretations[Value: (Decimal, datetime)](
    texts: Sequence[str],
    parse: Callable[[str], Mapping[str, Value]],
    file_conventions: frozenset[str],
    type_description: str,
    advice: str,
) -> tuple[list[Value | None], frozenset[str]] | InferredColumn:
    """Return one value for each text and the conventions used, or a text column with the reason."""
    values: list[Value | None] = []
    column_conventions: set[str] = set()
    ambiguous_indexes = []
    for text in texts:
        interpretations = parse(text)
        if not interpretations and not MISSING_VALUE_PATTERN.fullmatch(text):
            return InferredColumn(
                warning=f"holds “{text[:40]}”, which is not {type_description}, so it is text"
            )
        if len(interpretations) == 1:
            column_conventions.update(interpretations)
        elif len(set(interpretations.values())) > 1:
            ambiguous_indexes.append(len(values))
        values.append(next(iter(interpretations.values()), None))
    for index in ambiguous_indexes:
        interpretations = parse(texts[index])
        candidates = [
            value
            for convention, value in interpretations.items()
            if convention in (column_conventions or file_conventions)
        ]
        if len(candidates) != 1:
            alternatives = " or ".join(
                str(value).removesuffix(" 00:00:00") for value in interpretations.values()
            )
            return InferredColumn(
                ambiguity=f"is ambiguous: “{texts[index]}” could be {alternatives}. {advice}"
            )
        values[index] = candidates[0]
    return values, frozenset(column_conventions)


def _format_values(values: Iterable[object]) -> list[str | None]:
    return [None if value is None else str(value) for value in values]
