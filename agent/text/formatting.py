"""Counts, durations, costs, token usage and names, as the page and the terminal both show them."""

import re
import unicodedata
from collections.abc import Sequence

from agent.values import Usage

# Control characters could move the cursor or retitle the window, and direction marks could reorder a prompt.
CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    """Return `text` with each character that could control a terminal written as an escape sequence."""
    return CONTROL_CHARACTER_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def format_count(count: int, noun: str) -> str:
    """Return a phrase such as "1 step" or "1,200 rows".

    Args:
        count: The quantity, which is written with group separators.
        noun: A singular noun whose plural adds "s".
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    """Return `seconds` as "1.2 s", or below 0.1 s as "40 ms"."""
    return f"{seconds:.1f} s" if seconds >= 0.1 else f"{max(1, round(seconds * 1000))} ms"


def format_cost(dollars: float) -> str:
    """Return `dollars` as "$1.25", or below $0.10 in cents."""
    return f"${dollars:,.2f}" if dollars >= 0.1 else f"{dollars * 100:.2g}¢"


def format_usage(usage: Usage) -> str:
    """Return the token count of `usage` with any cached tokens and cost, or "" if it has no tokens."""
    if not usage.tokens:
        return ""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    return f"{usage.tokens:,} tokens{cached}" + (f" · {format_cost(usage.cost)}" if usage.cost else "")


def format_slug(text: str) -> str:
    """Return `text` in lower case with hyphens between its words: "Support desk" becomes support-desk."""
    return "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def append_assistant_names(titles: Sequence[str], assistant_names: Sequence[str]) -> list[str]:
    """Return the titles of the columns of a comparison, each with its assistant if those differ.

    Args:
        titles: The title of each column.
        assistant_names: The name of each column's assistant, or "" for none.
    """
    if len(set(assistant_names)) <= 1:
        return list(titles)
    return [
        f"{title} · {name or 'no assistant'}" for title, name in zip(titles, assistant_names, strict=True)
    ]
