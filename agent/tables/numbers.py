"""Recognize a numeric cell: decimal commas, digit groups, currencies, units and accounting negatives."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from agent.text.numbers import parse_decimal

CURRENCY_PATTERN = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|kr\.?|zł"
UNIT_PATTERN = rf"{CURRENCY_PATTERN}|%|°[CF]|[kmc]?m|[km]?g|m?[lL]|lbs?|kWh|h|min|m?s|pcs"
NUMBER_CELL_PATTERN = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<prefix>{CURRENCY_PATTERN})? ?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?:[eE](?P<exponent>[-+]?\d{1,2}))?(?P<inner_close>\)?)"
    rf"(?: ?(?P<suffix>{CURRENCY_PATTERN}|%)| (?P<unit>{UNIT_PATTERN}))?(?P<trailing_sign>[-)]?)"
)
# Postal codes, telephone numbers and account numbers are identifiers, not quantities.
CODE_PATTERN = re.compile(r"0\d+|\+\d{8,}|\d{19,}")
INTEGER_PATTERN = re.compile(r"-?\d+")
SIGN_MULTIPLIERS = {"": 1, "+": 1, "-": -1, "()": -1}
ASCII_PUNCTUATION_TABLE = str.maketrans("−–’", "--'")
PATTERNS_BY_DECIMAL_SEPARATOR = {  # Groups of two digits are Indian grouping (lakh and crore).
    decimal_separator: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group_separator}' ]\d{{3}})+|(?:,\d\d)+,\d{{3}}))"
        rf"(?:(?P<decimal_separator>[{decimal_separator}])\d+)?"
    )
    for decimal_separator, group_separator in (".,", ",.")
}


class ParsedNumber(NamedTuple):
    """A cell's value for each decimal separator that is valid: "1,234" has two, and "1,5" has one."""

    interpretations: dict[str, Decimal]
    unit: str = ""


def parse_number(text: str) -> ParsedNumber | None:
    """Return the number in the cell `text`, or None if it is an identifier or is not numeric."""
    if CODE_PATTERN.fullmatch(text):
        return None
    if INTEGER_PATTERN.fullmatch(text):
        return ParsedNumber(dict.fromkeys(PATTERNS_BY_DECIMAL_SEPARATOR, Decimal(text)))
    match = NUMBER_CELL_PATTERN.fullmatch(
        unicodedata.normalize("NFKC", text).translate(ASCII_PUNCTUATION_TABLE)
    )
    if not match:
        return None
    sign = SIGN_MULTIPLIERS.get("".join(match.group("sign", "inner_sign", "inner_close", "trailing_sign")))
    interpretations = {
        separator: sign
        * parse_decimal(match["digits"], parts["decimal_separator"], exponent=match["exponent"])
        for separator, pattern in PATTERNS_BY_DECIMAL_SEPARATOR.items()
        if sign and (parts := pattern.fullmatch(match["digits"]))
    }
    unit = match["prefix"] or match["suffix"] or match["unit"] or ""
    return ParsedNumber(interpretations, unit) if interpretations else None
