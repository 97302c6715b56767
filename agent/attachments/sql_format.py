"""Build and quote SQL identifiers, and format result rows for the model."""

import re
import unicodedata
from collections.abc import Container, Iterable

from agent.text.truncation import truncate_text

# The SQL reserved words that are common as table and column names.
RESERVED_WORD_PATTERN = re.compile(
    "all|case|cast|check|column|default|desc|end|from|group|in|index|left|limit|offset|on|order|primary|"
    "references|right|select|show|table|to|transaction|union|unique|user|values|when|where|window"
)


def make_unique_identifier(label: str, existing_names: Container[str], fallback: str) -> str:
    """Return a snake_case identifier: "Unit Price (€)" becomes unit_price.

    Args:
        label: A column header, sheet title or file name.
        existing_names: Identifiers in use. A collision adds a numeric suffix.
        fallback: The identifier for a label with no letters or digits.
    """
    label = unicodedata.normalize("NFKC", label).lower().replace("%", " percent ")
    characters = (character if unicodedata.category(character)[0] in "LMN" else " " for character in label)
    name = base_name = "_".join("".join(characters).split()) or fallback
    suffix_number = 1
    while name in existing_names:
        suffix_number += 1
        name = f"{base_name}_{suffix_number}"
    return name


def quote_identifier_if_needed(name: str) -> str:
    """Return `name`, quoted if it is reserved or is not lower-case ASCII snake_case."""
    if re.fullmatch("[a-z_][a-z0-9_]*", name) and not RESERVED_WORD_PATTERN.fullmatch(name):
        return name
    return quote_identifier(name)


def quote_identifier(name: str) -> str:
    """Return `name` as a double-quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def has_identifier(query: str, name: str) -> bool:
    """Return whether `query` refers to `name`.

    Args:
        query: SQL, whose string literals and line comments are ignored.
        name: An unquoted identifier, matched case-insensitively as a whole word.
    """
    query_without_literals = re.sub(r"'[^']*'|--.*", " ", query)
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", query_without_literals, re.IGNORECASE))


def format_row(cells: Iterable[object], max_cell_characters: int) -> str:
    """Return a row as one line, with " | " between the cells.

    Args:
        cells: The values. None is written as NULL.
        max_cell_characters: The length at which each cell is truncated.
    """
    texts = ("NULL" if cell is None else " ".join(str(cell).split()) for cell in cells)
    return " | ".join(truncate_text(text, max_cell_characters) for text in texts)
