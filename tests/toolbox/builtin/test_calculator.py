from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.backends.arithmetic.functions import FUNCTIONS
from agent.backends.arithmetic.parser import evaluate_expression
from agent.errors import ToolError
from agent.toolbox.builtin.calculator import calculator
from tests.support.shared import read_shared_rows

EXPECTED_RESULTS = {
    "2^10": "1024",
    "0.1+0.2": "0.3",
    "2123*210512": "446916976",
    "1,337 × 42": "56154",
    "15% of 80": "12",
    "17 % 5": "2",
    "17%5": "2",
    "17 mod 5 + 7 // 2": "5",
    "$1,200.50 * 3": "3601.5",
    "2(3+4)": "14",
    "(1+2)(3+4)": "21",
    "max(3, 250)": "250",
    "max(3,250)": "250",
    "max(1,200, 3,400)": "3400",
    "mean([1, 2, 6])": "3",
    "sqrt(144)": "12",
    "sqrt(1,000,000)": "1000",
    "sqrt(10^120)": "1" + "0" * 60,
    "factorial(25)": "15511210043330985984000000",
    "25^0.43": "3.99129845265808",
    "What is 1337 multiplied by 42?": "56154",
    "the square root of 144": "12",
    "2 to the power of 8 =": "256",
    '"3 x 4"': "12",
    "7 * 2.7 million": "18900000",
    "5² − √9 ÷ 3": "24",
    "1/3 of 90": "30",
    "1000 * (1 + 5%)^2": "1102.5",
    "200 + 10% of 200": "220",
    "10% + 5%": "0.15",
    "-2^2": "-4",
    "2^3^2": "512",
    "2**-2": "0.25",
    "(-8)^(1/3)": "-2",
    "2/3": "0.666666666666667",
    "10^20/3": "33333333333333333333.3333",
    "123456789.123 * 987654321.987": "121932631355968601.347401",
    "1.5e3 + 1E-2": "1500.01",
    "6.626e-34 * 2": "1.3252e-33",
    "1.0001^100000": "22015.4560485522",
    "exp(200)": "7.22597376812575e+86",
    "round(2.5) + round(1,234.565, 2) + round(149, -2)": "1337.57",
    "sqrt(2)^2 - 2": "0",
    "floor(sqrt(3)^2)": "3",
    "math.sin(pi) + cos(60°)": "0.5",
    "degrees(atan(1))": "45",
    "2π": "6.28318530717959",
    "log10(1000) + ln(e) + log(8, 2)": "7",
    "5! + comb(52, 5) + gcd(48,180)": "2599092",
}
EXPECTED_ERRORS = {
    "9**9**9": "4,000 digits",
    "0.1^99999": "4,000 digits",
    "factorial(10^9)": "4,000 digits",
    "exp(10^100)": "4,000 digits",
    "(1+1e-90)^(10^80)": "exponent",
    "1e999999999": "out of range",
    "2x + 1": "unknown",
    "3x - 4": "unknown",
    "1/0": "zero",
    "5 % 0": "zero",
    "0^0": "no agreed value",
    "sqrt(-1)": "not a real number",
    "ln(0)": "no real value",
    "tan(90°)": "right angle",
    "2.5!": "whole number",
    "5!!": "not understood",
    "__import__('os').getcwd()": "no units, variables or code",
    "5 km + 3": '"km"',
    "20° + 5": "units",
    "6/2(1+2)": "two readings",
    "200 + 10%": "percentage",
    "15% 80": "percentage or a remainder",
    "0x10 + 1": "hexadecimal",
    "3 of 4": "ambiguous",
    "1,5 + 2": "comma",
    "0,125 * 8": "comma",
    "1.234,56": "comma",
    "max(1,000,2,000)": "comma",
    "sum(100,200)": "comma",
    "1 000 + 1": "sign is missing",
    "1.234.567": "sign is missing",
    "log(100)": "base 10 or base e",
    "sin(30)": "Degrees or radians",
    "2024-12-25 - 2024-01-01": "date",
    "$5 + €3": "currencies",
    "sqrt(1, 2)": "2 value",
    "(1 + 2": "incomplete",
    "": "incomplete",
    "(" * 99 + "1": "nested",
    "1+" * 3000: "5,000 characters",
}


@pytest.mark.parametrize("expression", EXPECTED_RESULTS)
def test_calculator_evaluates_expression(context, expression):
    assert calculator.call({"expression": expression}, context).text == EXPECTED_RESULTS[expression]


@pytest.mark.parametrize("expression", EXPECTED_ERRORS, ids=lambda expression: expression[:30])
def test_calculator_rejects_invalid_or_ambiguous_expression(context, expression):
    with pytest.raises(ToolError, match=EXPECTED_ERRORS[expression]):
        calculator.call({"expression": expression}, context)


def test_evaluate_expression_matches_gsm8k_values():
    for row in read_shared_rows("data/gsm8k_expressions.jsonl"):
        assert Fraction(str(evaluate_expression(row["expression"]))) == Fraction(row["value"]), row


@given(*[st.decimals(-(10**9), 10**9, places=3)] * 3)
def test_evaluate_expression_keeps_decimals_exact(multiplicand, multiplier, subtrahend):
    result = evaluate_expression(f"{multiplicand:,} * {multiplier} - {subtrahend}")
    assert Fraction(str(result)) == Fraction(multiplicand) * Fraction(multiplier) - Fraction(subtrahend)


EXPRESSIONS = st.recursive(
    st.sampled_from(["0", "1", "-1", "2", "0.5", "pi", "1e999", "1e-999", "1400", "7%"]),
    lambda operands: (
        st.builds("({} {} {})".format, operands, st.sampled_from([*"+-*/^", "mod", "//"]), operands)
        | st.builds(
            "{}({})".format, st.sampled_from(list(FUNCTIONS)), st.lists(operands, max_size=2).map(", ".join)
        )
    ),
    max_leaves=6,
)


@settings(max_examples=400)
@given(EXPRESSIONS | st.text("019.,e%^!()-x √$²°"))
def test_evaluate_expression_returns_number_or_raises_tool_error(expression):
    with suppress(ToolError):
        result = evaluate_expression(expression)
        assert abs(Fraction(str(result)) - result.value) <= abs(result.value) / 10**14
