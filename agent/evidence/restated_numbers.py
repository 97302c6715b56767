"""Recognize a duration, a time or a date that follows exactly from the sources."""

import re
from decimal import Decimal
from itertools import product

from agent.evidence.index import EvidenceIndex, EvidenceMatch
from agent.evidence.named_entities import NamedEntity
from agent.evidence.numeric_entities import (
    MONTH_NAMES,
    CodeEntity,
    DateEntity,
    NumberEntity,
    NumericEntity,
    PartialDate,
)
from agent.evidence.operands import MAX_DERIVED_MAGNITUDE
from agent.evidence.origins import EvidenceOrigin
from agent.evidence.units import TIME_UNIT_RATIOS

CLOCK_TIME_PATTERN = re.compile(
    r"(?i)(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?(?: ?(?P<meridiem>[ap])\.?m\b|(?<=:\d\d))"
)
DAY_SEPARATOR_PATTERN = re.compile(r" ?(?:[-–]|to) ?")
MONTHS_BY_WORDS: dict[tuple[str, ...], int] = {
    (name,): number for number, name in enumerate(MONTH_NAMES.lower().split(), 1)
}

SourceIndex = EvidenceIndex[EvidenceOrigin]


def is_restated_number(entity: NumericEntity, answer: str, index: SourceIndex) -> bool:
    """Return whether the sources give a value in another unit or notation, or in more detail.

    Args:
        entity: A value with no match in the sources.
        answer: The text that contains it.
        index: The sources.
    """
    if isinstance(entity, DateEntity):
        return _is_in_day_range(entity.interpretations[0], index)
    if clock_time := _parse_clock_time(answer, entity.start):
        return _has_clock_time(*clock_time, index)
    if isinstance(entity, NumberEntity):
        return _has_equal_duration(entity, index)
    is_decade = len(entity.parts) == 1
    return is_decade and any(_has_year(int(entity.parts[0]) + offset, index) for offset in range(10))


def has_date_in_month(name: NamedEntity, index: SourceIndex) -> bool:
    """Return whether a name is a month, and the sources give a date in it, such as 2024-03-09 for "March".

    Args:
        name: A name with no match in the sources.
        index: The sources.
    """
    month = MONTHS_BY_WORDS.get(name.words)
    return bool(month and _find_date((None, month, None), index))


def _is_in_day_range(date: PartialDate, index: SourceIndex) -> bool:
    """In "3-5 June" and "June 1 to 3", the 3 is parsed as a number beside a date."""
    year, month, day = date
    numbers = index.find_matches(NumberEntity(0, 0, Decimal(day))) if day else []
    for match, number in product(_find_date((year, month, None), index), numbers):
        text = match.origin.text
        gap = (number.end, match.start) if text[match.start].isdigit() else (match.end, number.start)
        if number.origin is match.origin and not number.unit and DAY_SEPARATOR_PATTERN.fullmatch(text, *gap):
            return True
    return False


def _find_date(date: PartialDate, index: SourceIndex) -> list[EvidenceMatch[EvidenceOrigin]]:
    return index.find_matches(DateEntity(0, 0, (date,)))


def _has_year(year: int, index: SourceIndex) -> bool:
    return bool(index.find_matches(NumberEntity(0, 0, Decimal(year))))


def _parse_clock_time(text: str, start: int) -> tuple[int, int] | None:
    """Return the hour on the 24-hour clock and the minute, or None if no time is at `start`."""
    if not (match := CLOCK_TIME_PATTERN.match(text, start)) or re.match(
        r":\d", text[match.end() : match.end() + 2]
    ):
        return None
    hour = int(match["hour"])
    if match["meridiem"]:
        hour = hour % 12 + (12 if match["meridiem"] in "pP" else 0)
    return hour, int(match["minute"] or 0)


def _has_clock_time(hour: int, minute: int, index: SourceIndex) -> bool:
    """The time 17:30 is also written as 5:30 pm and 5.30pm."""
    short_hour = hour % 12 or 12
    notations: list[NumericEntity] = [
        CodeEntity(0, 0, (str(hour), str(minute))),
        CodeEntity(0, 0, (str(short_hour), str(minute))),
        NumberEntity(0, 0, Decimal(f"{short_hour}.{minute:02}")),
    ]
    return any(
        _parse_clock_time(match.origin.text, match.start) == (hour, minute)
        for notation in notations
        for match in index.find_matches(notation)
    )


def _has_equal_duration(number: NumberEntity, index: SourceIndex) -> bool:
    if abs(number.value.adjusted()) > MAX_DERIVED_MAGNITUDE:
        return False
    conversions = [
        NumberEntity(0, 0, number.value * ratio, smaller)
        if number.unit == larger
        else NumberEntity(0, 0, number.value / ratio, larger)
        for larger, smaller, ratio in TIME_UNIT_RATIOS
        if number.unit in (larger, smaller)
    ]
    return any(match.unit == other.unit for other in conversions for match in index.find_matches(other))
