"""The functions that an expression may call."""

import inspect
import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from agent.backends.arithmetic.number import (
    MAX_DIGITS,
    OUT_OF_RANGE_MESSAGE,
    RELIABLE_DIGITS,
    Number,
    add_numbers,
    approximate_function,
    compute_power,
    make_number,
)
from agent.errors import ToolError

TRIGONOMETRIC_FUNCTIONS = ("sin", "cos", "tan")
ZERO = Number(Fraction(0))


def call_function(name: str, arguments: list[Number]) -> Number:
    """Return the result of a calculator function.

    Args:
        name: A key of FUNCTIONS.
        arguments: The evaluated arguments, in order.

    Raises:
        ToolError: The argument count is wrong, or a value is outside the function's domain or range.
    """
    try:
        inspect.signature(FUNCTIONS[name]).bind(*arguments)
    except TypeError:
        raise ToolError(f"{name} cannot take {len(arguments)} value(s). Check its commas.") from None
    return FUNCTIONS[name](*arguments)


def _require_natural_number(number: Number, maximum: float = math.inf) -> int:
    if number.rounded_value.denominator > 1 or number.value < 0:
        raise ToolError(f"A whole number of 0 or more is needed in place of {number}.")
    if number.value > maximum:
        raise ToolError(OUT_OF_RANGE_MESSAGE)
    return int(number.rounded_value)


def _compute_root(number: Number, degree: int) -> Number:
    if degree == 2 and number.value > 0:
        root = Fraction(math.isqrt(number.value.numerator), math.isqrt(number.value.denominator))
        if root * root == number.value:
            return make_number(root, number)
    return compute_power(number, Number(Fraction(1, degree)))


def _round_half_up(number: Number, decimal_places: Number = ZERO) -> Number:
    """Round ties away from zero, unlike the built-in `round`."""
    digit_count = _require_natural_number(Number(abs(decimal_places.rounded_value)), MAX_DIGITS)
    unit = Fraction(10) ** (digit_count if decimal_places.value < 0 else -digit_count)
    magnitude = math.floor(abs(number.rounded_value) / unit + Fraction(1, 2)) * unit
    return _make_rounded_number(-magnitude if number.value < 0 else magnitude, number)


def _make_rounded_number(value: Fraction | int, original: Number) -> Number:
    """Return `value` as exact, unless it is large enough to retain the error of `original`."""
    return make_number(value, original) if abs(Fraction(value)) > 10**30 else make_number(value)


def _compute_logarithm(number: Number, base: Number | None = None) -> Number:
    if base is None:
        raise ToolError("log could mean base 10 or base e. Write log10(x), ln(x) or log(x, base).")
    numerator, denominator = approximate_function("ln", number), approximate_function("ln", base)
    return make_number(numerator.value / denominator.value, numerator)


def _compute_sinusoid(name: str, angle: Number) -> Number:
    if abs(angle.value) > 10**15:
        raise ToolError("The angle is too large. Keep it under 10^15.")
    result = approximate_function(name, angle)
    return ZERO if abs(result.value) * 10**RELIABLE_DIGITS < abs(angle.value) else result


def _compute_tangent(angle: Number) -> Number:
    sine, cosine = _compute_sinusoid("sin", angle), _compute_sinusoid("cos", angle)
    if not cosine.value:
        raise ToolError("tan has no value at a right angle.")
    return make_number(sine.value / cosine.value, sine, cosine)


def _compute_mean(*numbers: Number) -> Number:
    return make_number(reduce(add_numbers, numbers).value / len(numbers), *numbers)


def _count_combinations(item_count: Number, selection_size: Number) -> Number:
    n, k = _require_natural_number(item_count, 10**9), _require_natural_number(selection_size)
    return make_number(
        math.comb(n, _require_natural_number(make_number(min(k, n - k)), 5_000)) if k <= n else 0
    )


FUNCTIONS: dict[str, Callable[..., Number]] = {
    "sqrt": lambda x: _compute_root(x, 2),
    "cbrt": lambda x: _compute_root(x, 3),
    "pow": compute_power,
    "abs": lambda x: make_number(abs(x.value), x),
    "round": _round_half_up,
    "floor": lambda x: _make_rounded_number(math.floor(x.rounded_value), x),
    "ceil": lambda x: _make_rounded_number(math.ceil(x.rounded_value), x),
    "min": lambda *numbers: min(numbers, key=lambda x: x.value),
    "max": lambda *numbers: max(numbers, key=lambda x: x.value),
    "sum": lambda *numbers: reduce(add_numbers, numbers),
    "mean": _compute_mean,
    "factorial": lambda n: make_number(math.factorial(_require_natural_number(n, 1_500))),
    "comb": _count_combinations,
    "perm": lambda n, k: make_number(
        math.perm(_require_natural_number(n, 10**9), _require_natural_number(k, 1_500))
    ),
    "gcd": lambda *numbers: make_number(math.gcd(*map(_require_natural_number, numbers))),
    "lcm": lambda *numbers: reduce(
        lambda a, b: make_number(math.lcm(_require_natural_number(a), _require_natural_number(b))), numbers
    ),
    "exp": lambda x: compute_power(approximate_function("e"), x),
    "ln": lambda x: approximate_function("ln", x),
    "log": _compute_logarithm,
    "log10": lambda x: _compute_logarithm(x, make_number(10)),
    "log2": lambda x: _compute_logarithm(x, make_number(2)),
    "sin": lambda x: _compute_sinusoid("sin", x),
    "cos": lambda x: _compute_sinusoid("cos", x),
    "tan": _compute_tangent,
    "asin": lambda x: approximate_function("asin", x),
    "acos": lambda x: approximate_function("acos", x),
    "atan": lambda x: approximate_function("atan", x),
    "radians": lambda x: approximate_function("radians", x),
    "degrees": lambda x: approximate_function("degrees", x),
}
