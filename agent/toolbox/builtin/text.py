"""The text tool: character-level operations, which a model does badly because it reads tokens."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BeforeValidator

from agent.toolbox.tool import tool


def _split_graphemes(text: str) -> list[str]:
    """Return the grapheme clusters of `text`. A letter with its combining marks is one, as is a flag."""
    import regex

    return regex.findall(r"\X", text)


OPERATIONS: dict[str, Callable[[str], str]] = {
    "reverse": lambda text: "".join(reversed(_split_graphemes(text))),
    "length": lambda text: str(len(_split_graphemes(text))),
    "upper": str.upper,
    "lower": str.lower,
}
Operation = Annotated[
    Literal["reverse", "length", "upper", "lower", "all"],
    BeforeValidator(lambda name: str(name or "all").lower().removesuffix("case").strip(" _")),
]


@tool()
def text(text: str, operation: Operation = "all") -> str:
    """Reverse a text, count its characters, or put it in upper or lower case.

    Args:
        text: The text itself, with no quotes or instructions around it.
    """
    if operation == "all":
        return "\n".join(f"{name}: {transform(text)}" for name, transform in OPERATIONS.items())
    return OPERATIONS[operation](text)
