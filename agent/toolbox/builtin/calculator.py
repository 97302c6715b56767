"""The calculator tool."""

from agent.backends.arithmetic.parser import evaluate_expression
from agent.toolbox.tool import tool


@tool()
def calculator(expression: str) -> str:
    """Work out an arithmetic expression exactly.

    It knows + - * / ^, 15% of 80, mod, pi, sqrt, round, min, max, factorial, ln, log10, sin and the like.

    Args:
        expression: Numbers and operators only, such as (12.5 + 3) * 4^2.
    """
    return str(evaluate_expression(expression))
