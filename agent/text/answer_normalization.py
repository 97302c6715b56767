"""HotpotQA's answer normalization, extended so that equal numbers compare equal."""

import re
import string
import unicodedata
from fractions import Fraction

from agent.text.numbers import CARDINAL_VALUES, TENS_VALUES, normalize_separators

PUNCTUATION_TABLE = str.maketrans("", "", string.punctuation + "‘’“”„«»–—…¿¡。€£¥")
ARTICLES = {"a", "an", "the"}
NUMBER_PATTERN = re.compile(
    r"(?P<minus>(?<![\w.)%-])[-−][$€£]?)?"
    r"(?P<digits>\d+(?:[.,/]\d+|['’\u00a0\u202f]\d{3}(?!\d))*|(?<![\w.])\.\d+)"
)
DIGIT_OPERATOR_PATTERN = re.compile(r"(?<=\d)[-–—:*+^=](?=\d)")
DECIMAL_POINT_PATTERN = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0?)(?:\.\d+)?")
DECIMAL_COMMA_PATTERN = re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|[1-9]\d*)(?:,\d{1,2})?|0,\d+")
FRACTION_PATTERN = re.compile(r"[1-9]\d{0,5}/[1-9]\d{0,5}")

# Compounds have no hyphen, because punctuation is removed before the lookup.
DIGITS_BY_NUMBER_WORD = {word: str(value) for word, value in CARDINAL_VALUES.items()} | {
    tens_word + ones_word: str(tens + ones)
    for tens_word, tens in TENS_VALUES.items()
    for ones_word, ones in CARDINAL_VALUES.items()
    if 1 <= ones <= 9
}


def normalize_answer(answer: str) -> str:
    """Return `answer` in lower case, without punctuation or articles, and with numbers in canonical form."""
    text = DIGIT_OPERATOR_PATTERN.sub(" ", unicodedata.normalize("NFC", answer).lower())
    parts, position = [], 0
    for match in NUMBER_PATTERN.finditer(text):
        parts += [text[position : match.start()].translate(PUNCTUATION_TABLE), _normalize_number(match)]
        position = match.end()
    words = "".join([*parts, text[position:].translate(PUNCTUATION_TABLE)]).split()
    # An answer such as "A" or "+" must not become empty, or all such answers would be equal.
    tokens = [word for word in words if word not in ARTICLES] or words or text.split()
    return " ".join(DIGITS_BY_NUMBER_WORD.get(word, word) for word in tokens)


def _normalize_number(match: re.Match[str]) -> str:
    digits = re.sub(r"['’\s]", "", match["digits"])
    if DECIMAL_POINT_PATTERN.fullmatch(digits):
        digits = _strip_trailing_zeros(normalize_separators(digits, "."))
    elif DECIMAL_COMMA_PATTERN.fullmatch(digits):
        digits = _strip_trailing_zeros(normalize_separators(digits, ","))
    elif FRACTION_PATTERN.fullmatch(digits) and (value := Fraction(digits)) < 1:
        digits = (
            _strip_trailing_zeros(f"{float(value):.6f}") if 10**6 % value.denominator == 0 else str(value)
        )
    else:  # A code such as 007, a date, a version or a list.
        digits = digits.replace(",", " ")
    return f"-{digits}" if match["minus"] and digits != "0" else digits


def _strip_trailing_zeros(decimal: str) -> str:
    integer, _, fraction = decimal.partition(".")
    return f"{integer or 0}.{fraction.rstrip('0')}".removesuffix(".")
