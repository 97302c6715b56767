"""Extract a calculator call's operands, and recognize those that need no source."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from agent.backends.arithmetic.lexer import tokenize_expression
from agent.errors import ToolError
from agent.evidence.index import EvidenceIndex, EvidenceMatch
from agent.evidence.numeric_entities import NumberEntity
from agent.evidence.rounding import compute_rounding_range
from agent.values import Call

# Ratios between calendar, clock and metric units.
UNIT_RATIOS = tuple(map(Decimal, (7, 12, 24, 52, 60, 100, 365, 1000, 3600)))
_OTHER_CONSTANTS = "0 1 365.25 366 1024 1440 86400 1e6 1e9 2.54 0.3048 1.609 1.60934 1.609344 5280 273.15"
KNOWN_CONSTANTS = frozenset([*UNIT_RATIOS, *map(Decimal, _OTHER_CONSTANTS.split())])
MAX_DERIVED_MAGNITUDE = 12  # In powers of ten. Decimal arithmetic on a larger exponent could overflow.


@dataclass(frozen=True)
class Operand:
    """A calculator operand that comes from neither the chat nor an earlier source."""

    step: int
    call_id: str
    text: str


class OperandDependency(NamedTuple):
    """An operand with no source in its own run. `in_history` is whether an earlier answer contains it."""

    text: str
    value: Decimal
    in_history: bool


def format_arguments(call: Call) -> str:
    """Return the argument values of `call`, one on each line."""
    return "\n".join(iter_leaf_strings(call.arguments))


def iter_leaf_strings(value: object) -> Iterator[str]:
    """Yield each scalar in the JSON `value` as a string."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_leaf_strings(item)
    else:
        yield str(value)


def extract_operands(call: Call) -> list[tuple[str, Decimal]]:
    """Return the text and the value of each number in the expression of the calculator `call`."""
    try:
        tokens = tokenize_expression(" ".join(iter_leaf_strings(call.arguments)))
    except ToolError:
        return []
    return [(token.text, token.number) for token in tokens if token.number is not None]


def find_operand[Origin](
    index: EvidenceIndex[Origin], value: Decimal, *, allow_rounding: bool = False
) -> list[EvidenceMatch[Origin]]:
    """Return the occurrences of an operand with either sign, as a percentage, or as a field of a date.

    Args:
        index: The texts to search.
        value: The unsigned operand. 0.85 and 1.15 also match 15%.
        allow_rounding: Whether a number that rounds to `value` matches.
    """
    numbers = [
        NumberEntity(0, 0, signed_value, unit)
        for signed_value in (value, value.copy_negate())
        for unit in ("", "%")
    ]
    for is_rounded in (False, True) if allow_rounding else (False,):
        for number in numbers:
            if matches := index.find_matches(
                number, compute_rounding_range(number, "") if is_rounded else None
            ):
                return matches
    if 0 < value < 2:
        percentages = index.find_matches(NumberEntity(0, 0, abs(value - 1) * 100, "%"))
        if matches := [match for match in percentages if match.unit == "%"]:
            return matches
    return index.find_components(value)


def is_unit_conversion(value: Decimal, question_index: EvidenceIndex[None]) -> bool:
    """Return whether an operand is a number from the question in a smaller unit: 360 months for 30 years.

    Args:
        value: The operand.
        question_index: The index of the question.
    """
    return abs(value.adjusted()) <= MAX_DERIVED_MAGNITUDE and any(
        question_index.find_matches(NumberEntity(0, 0, value / ratio)) for ratio in UNIT_RATIOS
    )
