"""Find the numbers, dates and times in prose, written in digits or in words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal

from agent.evidence.units import parse_unit
from agent.text.numbers import (
    NUMBER_WORD_VALUES,
    SCALE_WORD_EXPONENTS,
    TENS_VALUES,
    parse_decimal,
    parse_number_words,
)
from agent.text.tokenization import UNSPACED_SCRIPT_RANGES

MONTH_NAMES = "January February March April May June July August September October November December"
MONTH_NUMBERS = {name[:3].lower(): number for number, name in enumerate(MONTH_NAMES.split(), 1)}

# In lower case, "may" and "march" before another word are verbs.
_MONTH_PATTERN = (
    "|".join(f"{name}|{name.upper()}|{name[:3]}\\.?" for name in MONTH_NAMES.split())
    + rf"|Sept\.?|(?!(?:may|march) [a-z])(?:{MONTH_NAMES.lower().replace(' ', '|')})"
)
_DAY_PATTERN = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_WORD_PATTERN = "|".join([*NUMBER_WORD_VALUES, "(?:thir|four|fif|six|seven|eigh|nine)teenth", "twentieth"])
_TENS_PATTERN = "|".join(TENS_VALUES)
_SCALE_PATTERN = "|".join(SCALE_WORD_EXPONENTS)
_ARTICLE_PATTERN = rf"(?:half\s)?a(?=[\s-](?:{_SCALE_PATTERN}|dozen)\b)"
# A prefilter: the expensive patterns are tried only where this one matches.
CANDIDATE_START_PATTERN = re.compile(
    rf"\d+|\b(?=[A-Za-z])(?:(?=[a-zA-Z]{{3,9}}+[.,]{{0,2}}\s\d)(?:{_MONTH_PATTERN})(?=,?\s\d)"
    rf"|(?i:(?=ze|on|t[wehi]|f[oi]|s[ie]|e[il]|ni|a\s|ha)(?:{_WORD_PATTERN}|{_ARTICLE_PATTERN}))\b)",
    re.ASCII,
)
DATE_PATTERN = re.compile(
    r"(?P<iso>\d{4}[-/][01]\d[-/][0-3]\d(?!\d)|\d{4}年[01]?\d月[0-3]?\d日)"
    r"|(?P<numeric>[0-3]?\d(?P<separator>[./-])[0-3]?\d(?P=separator)\d{4})(?!\d)"
    rf"|(?:{_DAY_PATTERN}\s(?:of\s)?(?:{_MONTH_PATTERN})(?![a-z])"
    rf"|(?:{_MONTH_PATTERN})\s{_DAY_PATTERN}\b(?![.,:]\d))(?:(?: ?,)?\s\d{{4}}\b)?"
    rf"|(?:{_MONTH_PATTERN}),?\s\d{{4}}\b"
)
NAME_PREFIX_PATTERN = re.compile(r"(?<=[A-Za-z])(?<!\d[A-Za-z])")  # The 2 of U2 is part of a name.
DECADE_PATTERN = re.compile(r"(?:1\d|20)\d0(?=['’]?s\b)")
# The abbreviated end year of a range, such as 45 in 1939–45.
SHORT_YEAR_PATTERN = re.compile(r"\d\d\b(?![-–/.,]?\d)")
RANGE_START_YEAR_PATTERN = re.compile(r"\b(1\d|20)(\d\d)(?:[-–/]| (?:--?|–) )\Z")
# Both patterns are tried at every number of a list, so neither may scan the whole list and then fail.
# Hence CODE_PATTERN skips only what NUMBER_PATTERN consumes whole, and Indian grouping has at most 8 pairs.
CODE_PATTERN = re.compile(
    r"\d\d?(?::\d\d){1,2}(?!\d)|(?![1-9]\d{0,2}(?:\.\d{3})+(?!\.?\d))\d++(?:\.\d++){2,}"
)
NUMBER_PATTERN = re.compile(
    r"(?P<integer>[1-9]\d{0,2}(?:(?:[,\u00a0\u202f\u2009]\d{3})+|(?: \d{3}){2,}|(?:\.\d{3}){2,})(?!\d)"
    r"|[1-9]\d?(?:,\d\d){1,8},\d{3}(?!\d)|\d+)(?P<fraction>\.\d+)?(?:[eE](?P<exponent>[+-]?\d{1,4})\b)?"
    rf"(?:[\s-]?(?P<scale>(?ai:{_SCALE_PATTERN}))\b"
    r"|(?: (?=bn))?(?P<short_scale>bn|[kKMB]|m)\b|(?:st|nd|rd|th)\b)?"
)
# Outside English: 1.234,5 and 1 234,5, but not an item of the list 1,2,3.
LOCALIZED_NUMBER_PATTERN = re.compile(
    r"(?<!\d,)(?P<digits>(?:[1-9]\d{0,2}(?:[. \u00a0\u202f]\d{3}){1,8}|\d++)(?:,\d++)?"
    r"|\d++\.\d++)(?![.,]?\d)"
    r"(?:\s?(?:(?P<e4>[万萬])|(?P<e8>[亿億])"
    r"|(?i:(?P<e9>mrd|mil+iard[a-z]*)"
    r"|(?P<e6>mio|mil[ijlh]{1,2}[oóõã]\w*))\b))?"
)
AMBIGUOUS_SEPARATOR_PATTERN = re.compile(r"\d{1,3}[.,]\d{3}")
NUMBER_WORDS_PATTERN = re.compile(
    rf"(?i)(?:(?:{_TENS_PATTERN})[ -](?=(?!ten|el|tw?e|\w+teen)(?:{_WORD_PATTERN})\b))?"
    rf"(?:{_WORD_PATTERN}|{_ARTICLE_PATTERN})\b(?:\sdozen\b|(?:[\s-](?:{_SCALE_PATTERN})\b"
    rf"(?:\s(?:and\s)?(?:{_WORD_PATTERN})\b(?:-(?:{_WORD_PATTERN})\b)?)?){{0,6}})"
)
RANGE_SEPARATOR_PATTERN = re.compile(r"(?:[-–]| to )[$€£¥]?(?=\d)")
PREFIX_PATTERN = re.compile(
    rf"(?:(?<![^\W{UNSPACED_SCRIPT_RANGES}]|[)%°])(?P<minus>[-−]|minus )[$€£¥]?"
    r"|(?<!\d)(?<!\d )[$€£¥] |[$€£¥])?(?P<point>(?<![\w.)])\.)?\Z"
)

PartialDate = tuple[int | None, int | None, int | None]  # Year, month and day, each of which is optional.


@dataclass(frozen=True, slots=True)
class NumberEntity:
    """A quantity, with offsets that include its sign, currency and unit."""

    start: int
    end: int
    value: Decimal  # Its exponent records the written precision.
    unit: str = ""  # "%", "C", "F", or a unit of time, which the offsets exclude.
    may_be_year: bool = False
    alternative_value: Decimal | None = None  # A second reading, as of 5m, or of 1.234 outside English.


@dataclass(frozen=True, slots=True)
class DateEntity:
    """A full or partial calendar date."""

    start: int
    end: int
    interpretations: tuple[PartialDate, ...]  # An ambiguous date, such as 3/9/1847, has two values.


@dataclass(frozen=True, slots=True)
class CodeEntity:
    """A time of day, a decade or a version, which matches only as a whole."""

    start: int
    end: int
    parts: tuple[str, ...]


NumericEntity = NumberEntity | DateEntity | CodeEntity


def find_numeric_entities(text: str, *, is_localized: bool = False) -> Iterator[NumericEntity]:
    """Yield the numbers, dates and codes in a text, in order and in linear time.

    Args:
        text: The text that the offsets refer to.
        is_localized: Whether `text` is not English, so that a number may have a decimal comma.
    """
    position = 0
    while candidate := CANDIDATE_START_PATTERN.search(text, position):
        entity = _parse_entity(text, candidate.start(), is_localized)
        position = entity.end if entity else candidate.end()
        if entity:
            yield entity


def _parse_entity(text: str, start: int, is_localized: bool) -> NumericEntity | None:
    if NAME_PREFIX_PATTERN.match(text, start):
        return None
    if match := DATE_PATTERN.match(text, start):
        return DateEntity(start, match.end(), _parse_date_interpretations(match))
    if match := CODE_PATTERN.match(text, start):
        return CodeEntity(
            start, match.end(), tuple(part.lstrip("0") or "0" for part in re.split("[.:]", match[0]))
        )
    if match := DECADE_PATTERN.match(text, start):
        return CodeEntity(start, text.index("s", start) + 1, (match[0],))
    if match := SHORT_YEAR_PATTERN.match(text, start):
        first_year = RANGE_START_YEAR_PATTERN.search(text, max(start - 8, 0), start)
        if first_year and (match[0] > first_year[2] or (first_year[2], match[0]) == ("99", "00")):
            year = Decimal(first_year[1] + match[0]) + (100 if match[0] == "00" else 0)
            return NumberEntity(start, match.end(), year, may_be_year=True)
    if match := NUMBER_PATTERN.match(text, start):
        number = _parse_number_entity(text, match)
        return _localize_number(text, start, number) if is_localized else _apply_range_end(text, number)
    if match := NUMBER_WORDS_PATTERN.match(text, start):
        return _build_number_entity(text, start, match.end(), _parse_number_phrase(match[0].lower()))
    return None


def _parse_number_phrase(phrase: str) -> Decimal:
    cardinal = re.sub(r"\ba\b", "one", phrase).replace("teenth", "teen").replace("tieth", "ty")
    value = parse_number_words(cardinal) * (12 if phrase.endswith("dozen") else 1)
    return value / 2 if phrase.startswith("half") else value


def _parse_date_interpretations(match: re.Match[str]) -> tuple[PartialDate, ...]:
    numbers = [int(digits) for digits in re.findall(r"\d+", match[0])]
    if match["iso"]:
        return ((numbers[0], numbers[1], numbers[2]),)
    if match["numeric"]:
        return (numbers[2], numbers[1], numbers[0]), (numbers[2], numbers[0], numbers[1])
    month = MONTH_NUMBERS[re.findall("[A-Za-z]{3}", match[0])[0].lower()]
    year, day = (
        next((number for number in numbers if (number > 31) == is_year), None) for is_year in (True, False)
    )
    return ((year, month, day),)


def _parse_number_entity(text: str, match: re.Match[str]) -> NumberEntity:
    prefix = PREFIX_PATTERN.search(text, max(match.start() - 8, 0), match.start())
    assert prefix  # PREFIX_PATTERN matches the empty string.
    digits = match["integer"].replace(".", "") + (match["fraction"] or "")
    if prefix["point"] and not match["fraction"]:
        digits = f".{digits}"
    scale, end = match["scale"] or match["short_scale"], match.end()
    value = parse_decimal(digits, exponent=match["exponent"], scale=scale)
    value = value.copy_negate() if prefix["minus"] else value
    if scale == "m" and not prefix[0].rstrip().endswith(tuple("$€£¥")):
        # Without a currency, "5m" is 5 metres or 5 million.
        metres = parse_decimal(digits, exponent=match["exponent"]).copy_sign(value)
        return NumberEntity(prefix.start(), end - 1, metres, alternative_value=value)
    may_be_year = not prefix[0] and len(match[0]) == 4 and "1000" <= match[0] <= "2100" and match[0].isdigit()
    return _build_number_entity(text, prefix.start(), end, value, may_be_year)


def _apply_range_end(text: str, number: NumberEntity) -> NumberEntity:
    """Give the start of a range the unit and the scale of its end, as in "5-10%" and "2 to 3 million"."""
    separator = None if number.may_be_year or number.unit else RANGE_SEPARATOR_PATTERN.match(text, number.end)
    if not separator or not (match := NUMBER_PATTERN.match(text, separator.end())):
        return number
    if not 0 <= number.value < parse_decimal(match["integer"] + (match["fraction"] or "")):
        return number  # "rose by 300 to 5%" is not a range.
    if match["scale"]:
        exponent = SCALE_WORD_EXPONENTS[match["scale"].lower()]
        return replace(number, alternative_value=number.value.scaleb(exponent))
    return replace(number, unit=parse_unit(text, match.end())[0])


def _localize_number(text: str, start: int, number: NumberEntity) -> NumberEntity:
    """Parse the digits at `start` with a decimal comma. `number` is their English interpretation."""
    match = LOCALIZED_NUMBER_PATTERN.match(text, start)
    if not match or match[0].isdigit() or text[number.start : start].endswith("."):
        return number
    digits = match["digits"]
    is_ambiguous = AMBIGUOUS_SEPARATOR_PATTERN.fullmatch(digits) and digits[0] != "0"
    has_decimal_point = re.fullmatch(r"\d+\.\d+", digits) and not is_ambiguous
    exponent = next((name[1:] for name in ("e4", "e6", "e8", "e9") if match[name]), None)
    if has_decimal_point and not exponent:
        return number
    value = parse_decimal(digits, "." if has_decimal_point else ",", exponent=exponent).copy_sign(
        number.value
    )
    localized = _build_number_entity(text, number.start, match.end(), value)
    if not is_ambiguous:
        return localized
    # Chinese and Japanese use English separators, and a model may use them in any language.
    english_value = parse_decimal(digits, exponent=exponent).copy_sign(value)
    return replace(localized, value=english_value, alternative_value=value)


def _build_number_entity(
    text: str, start: int, end: int, value: Decimal, may_be_year: bool = False
) -> NumberEntity:
    unit, unit_end = parse_unit(text, end)
    if may_be_year and unit_end == end:  # "2024 year-end" is not a duration.
        return NumberEntity(start, end, value, may_be_year=True)
    return NumberEntity(start, unit_end, value, unit)
