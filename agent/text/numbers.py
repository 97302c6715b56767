"""Convert written numbers to Decimal. Each caller decides what counts as a number in its context."""

import re
from decimal import Decimal

_ONES = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"

TENS_VALUES = {word: 10 * multiple for multiple, word in enumerate(_TENS.split(), 2)}
CARDINAL_VALUES = {word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split())} | TENS_VALUES
ORDINAL_VALUES = {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
NUMBER_WORD_VALUES = CARDINAL_VALUES | ORDINAL_VALUES
SCALE_WORD_EXPONENTS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
SCALE_EXPONENTS = SCALE_WORD_EXPONENTS | {"k": 3, "m": 6, "b": 9, "bn": 9}

_NON_DIGIT_PATTERN = re.compile(r"\D")


def normalize_separators(digits: str, decimal_separator: str | None = ".") -> str:
    """Return `digits` with a decimal point and no group separators: "1.234,5" becomes "1234.5".

    Args:
        digits: An unsigned number whose format the caller has validated.
        decimal_separator: The decimal separator character. Its last occurrence starts the fraction. Other
            non-digits are group separators.
    """
    if not decimal_separator or decimal_separator not in digits:
        return _NON_DIGIT_PATTERN.sub("", digits)
    integer, _, fraction = digits.rpartition(decimal_separator)
    return f"{_NON_DIGIT_PATTERN.sub('', integer)}.{_NON_DIGIT_PATTERN.sub('', fraction)}"


def parse_decimal(
    digits: str, decimal_separator: str | None = ".", *, exponent: str | None = None, scale: str | None = None
) -> Decimal:
    """Return the exact value of a number, with its written precision: "2.70" million is 2.70E+6.

    Args:
        digits: An unsigned number whose format the caller has validated.
        decimal_separator: The decimal separator character. Its last occurrence starts the fraction. Other
            non-digits are group separators.
        exponent: A signed power of ten, such as "-3" for 1.5e-3.
        scale: A key of SCALE_EXPONENTS in any letter case, such as "million" or "M".
    """
    power = int(exponent or 0) + (SCALE_EXPONENTS[scale.lower()] if scale else 0)
    return Decimal(f"{normalize_separators(digits, decimal_separator)}e{power}")


def parse_number_words(text: str) -> Decimal:
    """Return the value of `text` such as "one hundred and twenty-one". Other words are ignored."""
    total = group = 0
    for word in re.findall("[a-z]+", text.lower()):
        if word == "hundred":
            group *= 100
        elif word in SCALE_WORD_EXPONENTS:
            total, group = total + group * 10 ** SCALE_WORD_EXPONENTS[word], 0
        else:
            group += NUMBER_WORD_VALUES.get(word, 0)
    return Decimal(total + group)
