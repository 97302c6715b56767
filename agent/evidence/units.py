"""Parse the unit that follows a number. Numbers with different units do not match."""

import re
from decimal import Decimal

SYMBOL_UNITS = ("%", "C", "F")
SYMBOL_UNIT_PATTERN = re.compile(
    r"\s?(?:(?P<percent>[%％]|per ?cent\b)"
    r"|(?:°\s?|degrees )(?P<degrees>[CF])(?:elsius|ahrenheit)?(?![A-Za-z\d]))"
)
# Each group is named after its unit. An unlisted word gives no unit, which matches every unit.
TIME_UNIT_PATTERN = re.compile(
    r"(?i)\**[ -]?\**(?:(?P<business_day>(?:business|working)[ -]days?\b)|(?P<second>seconds\b)"
    r"|(?P<minute>minutes?\b|分钟)|(?P<hour>hours?\b|个?小时)|(?P<day>days?\b|天)"
    r"|(?P<week>weeks?\b|周(?![年岁]))|(?P<month>months?\b|个月)|(?P<year>years?\b))"
)
# A larger unit, a smaller unit, and their exact ratio.
TIME_UNIT_RATIOS = (
    ("year", "month", Decimal(12)),
    ("week", "day", Decimal(7)),
    ("day", "hour", Decimal(24)),
    ("hour", "minute", Decimal(60)),
    ("minute", "second", Decimal(60)),
)


def parse_unit(text: str, end: int) -> tuple[str, int]:
    """Return the unit of a number, or "", and the number's end offset including any symbol unit.

    Args:
        text: The text that contains the number.
        end: The offset after the number's last digit or word.
    """
    if match := SYMBOL_UNIT_PATTERN.match(text, end):
        return match["degrees"] or "%", match.end()
    match = TIME_UNIT_PATTERN.match(text, end)
    return (match and match.lastgroup) or "", end
