"""Evaluate an expression by recursive descent, and reject ambiguous notation."""

from agent.backends.arithmetic.functions import FUNCTIONS, TRIGONOMETRIC_FUNCTIONS, call_function
from agent.backends.arithmetic.lexer import Token, tokenize_expression
from agent.backends.arithmetic.number import (
    Number,
    add_numbers,
    approximate_function,
    compute_power,
    make_number,
)
from agent.errors import ToolError

MAX_DEPTH = 60
CONSTANTS = ("pi", "e")
OPERAND_START_TOKENS = {"(", "√", *CONSTANTS, *FUNCTIONS}
COMMAS = (",", ", ")
END_TOKEN = Token("")
AMBIGUOUS_COMMA_MESSAGE = (
    "A comma is unclear. Write decimals with a point and no thousands separators (1234.5), "
    "and give one expression at a time."
)


def evaluate_expression(expression: str) -> Number:
    """Return the value of `expression`. No Python code is evaluated.

    Raises:
        ToolError: The expression is invalid or ambiguous, or its value is undefined or out of range.
    """
    parser = _Parser(tokenize_expression(expression))
    try:
        result = parser.parse_sum()
    except ZeroDivisionError:
        raise ToolError("Division by zero has no value. Check the divisor.") from None
    parser.expect_token(END_TOKEN.text)
    return make_number(result.value, result)


class _Parser:
    """A recursive descent parser with one method for each precedence level, lowest first."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = [*tokens, END_TOKEN, END_TOKEN]
        self.position = 0
        self.depth = 0

    def parse_sum(self) -> Number:
        """Evaluate terms joined by + and -."""
        total, was_percentage = self.parse_term()
        while sign := self.accept_token("+", "-"):
            term, is_percentage = self.parse_term()
            if is_percentage and not was_percentage and total.value != 1:
                raise ToolError(
                    "Adding or taking away a percentage is ambiguous. "
                    "Write 200 * (1 + 10%) to raise 200 by 10%, or 200 + 0.1."
                )
            total = add_numbers(total, Number(-term.value, term.is_exact) if sign == "-" else term)
        return total

    def parse_term(self) -> tuple[Number, bool]:
        """Evaluate a product or quotient, and return also whether it is a single percentage."""
        result, operator = self.parse_unary(), ""
        is_percentage = self.tokens[self.position - 1].text == "%"
        while True:
            follows_division = operator in ("/", "//", "%", "mod")
            operator = self.accept_token("*", "of", "/", "//", "%", "mod")
            if not operator and self.next_token.text not in OPERAND_START_TOKENS:
                return result, is_percentage
            if not operator and follows_division:
                raise ToolError("a/b(c) has two readings. Write a/(b*c) or (a/b)*c.")
            if operator == "of" and not (
                follows_division or self.tokens[self.position - 2].text in ("%", ")")
            ):
                raise ToolError('"of" is ambiguous there. Write * or /.')
            result, is_percentage = _apply_operator(operator, result, self.parse_unary()), False

    def parse_unary(self) -> Number:
        """Evaluate a signed operand with any exponent, which is right-associative."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ToolError(f"The expression is nested over {MAX_DEPTH} deep. Work it out in parts.")
        if sign := self.accept_token("+", "-"):
            result = self.parse_unary()
            result = Number(-result.value, result.is_exact) if sign == "-" else result
        else:
            result = self.parse_postfix()
            if self.accept_token("^"):
                result = compute_power(result, self.parse_unary())
        self.depth -= 1
        return result

    def parse_postfix(self) -> Number:
        """Evaluate an atom with any factorial, angle unit or percent sign."""
        result = self.parse_atom()
        if self.accept_token("!"):
            return call_function("factorial", [result])
        if self.accept_token("°"):
            if not any(token.text in TRIGONOMETRIC_FUNCTIONS for token in self.tokens[: self.position]):
                raise ToolError("° works only inside sin, cos and tan. Leave out units.")
            return call_function("radians", [result])
        self.accept_token("rad")
        following_token = self.tokens[self.position + 1]
        if (
            following_token.number is None
            and following_token.text not in OPERAND_START_TOKENS
            and self.accept_token("%")
        ):
            return make_number(result.value / 100, result)
        return result

    def parse_atom(self) -> Number:
        """Evaluate a literal, constant, function call, radical or parenthesized expression."""
        if (number := self.next_token.number) is not None:
            self.position += 1
            return make_number(number)
        if name := self.accept_token(*CONSTANTS):
            return approximate_function(name)
        if name := self.accept_token(*FUNCTIONS):
            return self.parse_function_call(name)
        if self.accept_token("√"):
            if self.next_token.text == "√":
                raise ToolError("Put brackets after √, as in √(√16).")
            return call_function("sqrt", [self.parse_atom()])
        self.expect_token("(")
        result = self.parse_sum()
        self.expect_token(")")
        return result

    def parse_function_call(self, name: str) -> Number:
        """Evaluate the argument list, and call the function `name`."""
        if not self.accept_token("("):
            raise ToolError(f"Put brackets after {name}, as in {name}(2).")
        start, arguments, commas = self.position, [self.parse_sum()], set()
        while comma := self.accept_token(*COMMAS):
            commas.add(comma)
            arguments.append(self.parse_sum())
        argument_tokens = self.tokens[start : self.position]
        self.expect_token(")")
        has_group_separator = any(token.number is not None and "," in token.text for token in argument_tokens)
        is_variadic = name in ("min", "max", "sum", "mean", "gcd", "lcm", "log")
        if has_group_separator and ("," in commas or (is_variadic and not commas)):
            raise ToolError(f"A comma in {name}() is unclear. Put a space after those between values.")
        # Above 2π, an exact angle with no unit is more likely in degrees than in radians.
        angle = arguments[0]
        if (
            name in TRIGONOMETRIC_FUNCTIONS
            and angle.is_exact
            and abs(angle.value) >= 7
            and argument_tokens[-1].text != "rad"
        ):
            raise ToolError(f"Degrees or radians? Write {name}(30°) or {name}(30 rad).")
        return call_function(name, arguments)

    @property
    def next_token(self) -> Token:
        """The first unconsumed token."""
        return self.tokens[self.position]

    def accept_token(self, *texts: str) -> str:
        """Consume and return the next token's text if it is one of `texts`, or else return ""."""
        text = self.next_token.text
        if text not in texts:
            return ""
        self.position += 1
        return text

    def expect_token(self, text: str) -> None:
        """Consume the next token, and raise ToolError if it is not `text`."""
        if self.next_token.text != text:
            raise ToolError(_describe_unexpected_token(self.next_token))
        self.position += 1


def _apply_operator(operator: str, left: Number, right: Number) -> Number:
    if operator == "/":
        return make_number(left.value / right.value, left, right)
    if operator == "//":
        return call_function("floor", [_apply_operator("/", left, right)])
    if operator in ("%", "mod"):
        if not left.is_exact and abs(left.value) > abs(right.value) * 10**30 > 0:
            raise ToolError("That number is not known exactly enough for a remainder. Use a smaller one.")
        multiple = _apply_operator("*", _apply_operator("//", left, right), right)
        return add_numbers(left, Number(-multiple.value, multiple.is_exact))
    return make_number(left.value * right.value, left, right)


def _describe_unexpected_token(token: Token) -> str:
    if token is END_TOKEN:
        return "The expression is incomplete. Check its brackets and last sign, as in (2 + 3) * 4."
    if token.text in COMMAS:
        return AMBIGUOUS_COMMA_MESSAGE
    if token.number is not None:
        return f'A sign is missing before "{token.text[:30]}". Write each number whole, as in 1234.5 * 2.'
    return (
        f'"{token.text[:30]}" is not understood there. Write only numbers, + - * / ^ %, brackets '
        "and functions such as sqrt(2), with no units, variables or code."
    )
