"""Rational numbers that stay exact where possible, and their decimal formatting."""

import math
import threading
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from agent.errors import ToolError

MAX_DIGITS = 4_000
WORKING_DIGITS = 70
RELIABLE_DIGITS = 50  # Further digits of an inexact number may be rounding error.
DISPLAY_DIGITS = 15  # For a non-terminating decimal.
OUT_OF_RANGE_MESSAGE = (
    f"The result would have over {MAX_DIGITS:,} digits. Use smaller numbers, or a logarithm."
)
_MAX_MAGNITUDE = 10**MAX_DIGITS
_precision_lock = threading.Lock()  # mpmath's precision is global.


@dataclass(frozen=True)
class Number:
    """A rational value, and whether it is exact or an approximation."""

    value: Fraction
    is_exact: bool = True

    @property
    def rounded_value(self) -> Fraction:
        """The value without rounding error, so that sqrt(2)^2 equals 2."""
        return self.value if self.is_exact else Fraction(_round_to_digits(self.value, RELIABLE_DIGITS))

    def __str__(self) -> str:
        value = self.rounded_value
        integer_digits = len(str(abs(int(value))))
        if not self.is_exact and integer_digits > RELIABLE_DIGITS - 10:
            return f"{_round_to_digits(value, DISPLAY_DIGITS):e}"
        display_value = _round_to_digits(value, integer_digits + 2 * DISPLAY_DIGITS)
        if display_value != value:
            display_value = _round_to_digits(value, max(DISPLAY_DIGITS, integer_digits + 4))
        return f"{display_value:e}" if display_value.adjusted() < -20 else f"{display_value:f}"


def make_number(value: Fraction | Decimal | int, *operands: Number) -> Number:
    """Return `value` as a Number, which is exact if its operands are and its denominator is in range.

    Args:
        value: The result of an operation.
        operands: The inputs of that operation, or none for a literal.

    Raises:
        ToolError: The magnitude needs more than MAX_DIGITS digits.
    """
    value = Fraction(value)
    if value and not 1 / Fraction(_MAX_MAGNITUDE) < abs(value) < _MAX_MAGNITUDE:
        raise ToolError(OUT_OF_RANGE_MESSAGE)
    if all(operand.is_exact for operand in operands) and value.denominator < _MAX_MAGNITUDE:
        return Number(value)
    return Number(Fraction(_round_to_digits(value, WORKING_DIGITS)), is_exact=False)


def add_numbers(left: Number, right: Number) -> Number:
    """Return the sum, or zero if cancellation leaves only rounding error.

    Args:
        left: The addend whose magnitude sets the error threshold.
        right: The other addend, negated for a subtraction.

    Raises:
        ToolError: The sum is out of range.
    """
    total = make_number(left.value + right.value, left, right)
    is_rounding_error = not total.is_exact and abs(total.value) * 10**RELIABLE_DIGITS < abs(left.value)
    return Number(Fraction(0), is_exact=False) if is_rounding_error else total


def compute_power(base: Number, exponent: Number) -> Number:
    """Return `base` to the power of `exponent`, exactly if the exponent is a small enough integer.

    Args:
        base: The base of the power. If negative, it has only integer powers and odd roots.
        exponent: Any rational number.

    Raises:
        ToolError: The result is undefined, complex or out of range.
        ZeroDivisionError: `base` is zero and `exponent` is negative.
    """
    value, exponent_value = base.value, exponent.rounded_value
    if not value:
        if not exponent_value:
            raise ToolError("0^0 has no agreed value.")
        return base if exponent_value > 0 else make_number(1 / value)
    if value < 0 and exponent_value.denominator > 1:
        if exponent_value.denominator % 2 == 0 or exponent_value.denominator > 99:
            raise ToolError("That power of a negative number is not a real number.")
        root = compute_power(Number(-value, base.is_exact), exponent)
        return Number(root.value * (-1) ** (exponent_value.numerator % 2), root.is_exact)
    if (
        abs(Fraction(math.log10(abs(value.numerator)) - math.log10(value.denominator)) * exponent_value)
        > MAX_DIGITS
    ):
        raise ToolError(OUT_OF_RANGE_MESSAGE)
    result_bits = max(abs(value.numerator), value.denominator).bit_length() * abs(exponent_value)
    if exponent_value.denominator == 1 and result_bits < 8 * MAX_DIGITS:
        return make_number(value**exponent_value.numerator, base, exponent)
    return approximate_function("power", base, exponent)


def approximate_function(function_name: str, *arguments: Number) -> Number:
    """Evaluate an mpmath function or constant to WORKING_DIGITS digits.

    Args:
        function_name: An attribute of mpmath, such as "ln" or "pi".
        arguments: The function's arguments, or none for a constant.

    Raises:
        ToolError: The result is complex, infinite or out of range.
    """
    import mpmath

    with _precision_lock, mpmath.workdps(WORKING_DIGITS):
        values = [mpmath.mpf(argument.value.numerator) / argument.value.denominator for argument in arguments]
        if function_name == "power" and (abs(arguments[1].value) > 10**20):
            raise ToolError("The exponent is too large. Keep it under 10^20.")
        result = getattr(mpmath, function_name)(*values)
        if isinstance(result, mpmath.mpc) or not mpmath.isfinite(result):
            raise ToolError(f"{function_name} has no real value there. Check the sign and size of its input.")
        return make_number(Fraction(str(result)), Number(Fraction(0), is_exact=False))


def _round_to_digits(value: Fraction, digits: int) -> Decimal:
    context = Context(prec=digits, rounding=ROUND_HALF_UP)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator)).normalize(context)
