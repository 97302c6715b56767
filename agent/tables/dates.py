"""Parse dates and timestamps in common formats."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

MONTH_NAMES = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:end]: number for number, name in enumerate(MONTH_NAMES.split(), 1) for end in (3, 4, None)
}
DAY_PATTERN = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
YEAR_PATTERN = r"(?P<year>\d{4}|\d\d)"
TIME_PATTERN = (
    r"(?:,?[ T](?P<hour>\d\d?)(?P<minutes_and_seconds>:\d\d[\d:.]*)"
    r" ?(?P<meridiem>[ap]m)? ?(?P<zone>Z|UTC|[-+][\d:]+)?)?"
)
DATE_FORMATS = [  # Each pattern, with the field orders (day or month first) that it is valid for.
    (re.compile(pattern + TIME_PATTERN, re.IGNORECASE), orders)
    for pattern, orders in [
        (rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.]{DAY_PATTERN}", ("day", "month")),
        (rf"(?=\d\d\.\d\d|.*\d{{4}}){DAY_PATTERN}\. ?(?P<month>\d\d?)\. ?{YEAR_PATTERN}", ("day", "month")),
        (rf"{DAY_PATTERN}\.?[- ](?P<month>[a-z]+)\.?,?[- ]{YEAR_PATTERN}", ("day", "month")),
        (rf"(?P<month>[a-z]+)\.? {DAY_PATTERN},? {YEAR_PATTERN}", ("day", "month")),
        (rf"{DAY_PATTERN}[-/](?P<month>\d\d?)[-/]{YEAR_PATTERN}", ("day",)),
        (rf"(?P<month>\d\d?)[-/]{DAY_PATTERN}[-/]{YEAR_PATTERN}", ("month",)),
    ]
]
SERIAL_DATE_RANGE = range(20_000, 60_000)  # Spreadsheet serial dates from 1954 to 2064.


def parse_date(text: str) -> dict[str, datetime]:
    """Return the interpretations of `text` by first field, "day" or "month". Those of 01/02/2025 differ."""
    interpretations: dict[str, datetime] = {}
    for pattern, orders in DATE_FORMATS:
        if len(interpretations) < 2 and (match := pattern.fullmatch(text)):
            with suppress(ValueError, OverflowError):
                interpretations |= dict.fromkeys(orders, _build_datetime(match))
    return interpretations


def convert_serial_date(serial_number: int) -> date:
    """Return the date for a spreadsheet's `serial_number`, which counts days from its epoch."""
    return date(1899, 12, 30) + timedelta(serial_number)


def _build_datetime(match: re.Match[str]) -> datetime:
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 50 else 1900
    calendar_date = date(
        year, MONTH_NUMBERS.get(match["month"].lower()) or int(match["month"]), int(match["day"])
    )
    hour = int(match["hour"] or 0)
    if match["meridiem"]:
        hour = hour % 12 + 12 * (match["meridiem"].lower() == "pm")
    zone = (match["zone"] or "").upper().replace("UTC", "Z")
    timestamp = datetime.combine(
        calendar_date, time.fromisoformat(f"{hour:02}{match['minutes_and_seconds'] or ''}{zone}")
    )
    return timestamp.astimezone(UTC).replace(tzinfo=None) if zone else timestamp
