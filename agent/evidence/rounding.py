"""Compute the range of source values that a number in an answer can be a rounding of."""

import re
from decimal import Decimal

from agent.evidence.numeric_entities import NumberEntity

HEDGE_PATTERN = re.compile(
    r"(?i)(?:\b(?P<over>over|more than|above|at least)|\b(?P<under>nearly|almost|under|less than|fewer than)"
    r"|\b(?:about|around|roughly|approx\.?|approximately|some|circa|close to|estimated)|[~≈])[\s*_]*\Z"
)
MAX_ROUNDED_DIGITS = 25  # A longer number is exact, and would exceed Decimal's precision.
MAX_RELATIVE_ERROR = Decimal("0.15")  # 60 rounds to 100, but is not "about 100".
MAX_RELATIVE_EXCESS = Decimal("0.5")  # 2.7 million is "over 2 million", but 190 is not "over 100".


def compute_rounding_range(number: NumberEntity, text: str) -> tuple[Decimal, Decimal] | None:
    """Return the inclusive bounds of the values that round to `number`, or None if it must match exactly.

    Args:
        number: The rounded number. Its written precision sets the width of the range.
        text: The text that contains it, where a preceding hedge such as "about" or "over" adjusts the range.
    """
    value = number.value
    if number.may_be_year or not value or len(value.as_tuple().digits) > MAX_ROUNDED_DIGITS:
        return None
    hedge = HEDGE_PATTERN.search(text, max(number.start - 20, 0), number.start)
    written_exponent = int(value.as_tuple().exponent)
    # The trailing zeros of "2,700,000" are not significant, but that of "250" probably is.
    has_placeholder_zeros = written_exponent >= 0 and (hedge or abs(value) >= 10_000)
    precision_exponent = (
        int(value.normalize().as_tuple().exponent) if has_placeholder_zeros else written_exponent
    )
    if not hedge and precision_exponent == value.adjusted():
        if has_placeholder_zeros and written_exponent < precision_exponent:
            precision_exponent -= 1  # "20,000" may be 19,800, but not 16,000.
        elif number.unit not in ("C", "F"):
            return None  # One significant digit would cause false positives.
    step = Decimal(1).scaleb(precision_exponent)
    if hedge and hedge["over"]:
        return value, value + min(step, abs(value) * MAX_RELATIVE_EXCESS)
    if hedge and hedge["under"]:
        return value - min(step, abs(value) * MAX_RELATIVE_ERROR), value
    tolerance = min(step / 2, abs(value) * MAX_RELATIVE_ERROR) if precision_exponent > 0 else step / 2
    return value - tolerance, value + tolerance
