"""Tokenize an arithmetic expression into numbers, names and operators in canonical form."""

import re
from dataclasses import dataclass
from decimal import Decimal

from agent.errors import ToolError
from agent.text.numbers import SCALE_WORD_EXPONENTS, parse_decimal

MAX_EXPRESSION_CHARACTERS = 5_000
# "hundred" starts compounds such as "2 hundred thousand", which one scale word cannot express.
SCALE_WORDS = [word for word in SCALE_WORD_EXPONENTS if word != "hundred"]
SUPERSCRIPT_TABLE = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
NORMALIZATION_RULES = {
    r"^(what is|what's|calculate|compute|=) ?|[ =?]+$|(?<=[\d)])\.$|\b(math|np)\.|\bthe ": "",
    r"\*\*|\b(raised )?to power( of)?\b": "^",
    r"[×·⋅∗]|\\times|\\cdot|\b(times|multiplied by)\b|(?<![a-z])x(?![a-z])": "*",
    r"[÷⁄]|\\div|\bdivided by\b": "/",
    r"[−–]|\bminus\b": "-",
    r"\bplus\b": "+",
    r"\bper ?cent\b": "%",
    r"\bmodulo\b": "mod",
    r"\bsquared\b": "^2",
    r"\bcubed\b": "^3",
    r"\bsquare root of\b": "√",
    r"(?<![a-z])deg(rees?)?\b(?!\()": "°",
    r"π": " pi",
    r"\[": "(",
    r"\]": ")",
    r"\b(sum|mean|min|max)\(\(([^()]*)\)\)": r"\1(\2)",
    # These take two or more arguments, so a single comma cannot be a thousands separator.
    r"\b(min|max|gcd|lcm|pow|comb|perm)\(([^(),]*),([^(),]*)\)": r"\1(\2, \3)",
}
TOKEN_PATTERN = re.compile(
    r"[$€£¥]?(?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+(?:_\d{3})*)(?:\.\d*)?|\.\d+)"
    rf"(?:e(?P<exponent>[+-]?\d+))?(?: ?(?P<scale>{'|'.join(SCALE_WORDS)})\b)?"
    r"|log10|log2|[a-z_]+|//|, |!!|[^\s$€£¥]",
    re.ASCII,
)
AMBIGUITY_MESSAGES = {
    r"\b(19|20)\d\d-(0\d|1[0-2])-[0-3]\d\b(?!\.)|\b\d\d?/\d\d?/(19|20)\d\d\b": (
        "That looks like a date, and the calculator takes numbers only. "
        "If it is arithmetic, put spaces around the signs."
    ),
    r"\d% [\d(.$€£¥]|\d%\(| % ?-": (
        "That % could be a percentage or a remainder. Write 15% * 80, or 17 mod 5."
    ),
}


@dataclass(frozen=True)
class Token:
    """A lexeme, with its value if it is a number."""

    text: str
    number: Decimal | None = None


def tokenize_expression(expression: str) -> list[Token]:
    """Return the tokens of `expression`, which may use words and Unicode symbols as operators.

    Raises:
        ToolError: The expression is too long or ambiguous, or an exponent is out of range.
    """
    if len(expression) > MAX_EXPRESSION_CHARACTERS:
        raise ToolError(
            f"The expression has over {MAX_EXPRESSION_CHARACTERS:,} characters. Work it out in parts."
        )
    text = " ".join(expression.lower().split()).strip("\"'` ")
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda match: "^" + match[0].translate(SUPERSCRIPT_TABLE), text)
    if re.search(r"(?<![\w.,])0x[\da-f]", text):  # Checked before x is normalized to *.
        raise ToolError("0x could begin a hexadecimal number. Write numbers in base 10, and * to multiply.")
    if re.search(r"\dx ?\+|\dx - |\dx ?[*/^=]", text):
        raise ToolError("That x looks like an unknown. Use numbers only, and * to multiply.")
    for pattern, replacement in NORMALIZATION_RULES.items():
        text = re.sub(pattern, replacement, text)
    for pattern, message in AMBIGUITY_MESSAGES.items():
        if re.search(pattern, text):
            raise ToolError(message)
    if len(set(text) & set("$€£¥")) > 1:
        raise ToolError("The amounts are in different currencies. Convert them to one first.")
    return [
        Token(match[0], _parse_number_token(match) if match["digits"] else None)
        for match in TOKEN_PATTERN.finditer(text)
    ]


def _parse_number_token(match: re.Match[str]) -> Decimal:
    if len((match["exponent"] or "").lstrip("+-")) > 3:
        raise ToolError("A power of ten is out of range. Keep it between -999 and 999.")
    return parse_decimal(match["digits"], exponent=match["exponent"], scale=match["scale"])
