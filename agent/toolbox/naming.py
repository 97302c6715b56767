"""Give external tools unique names that every provider accepts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from agent.protocols.actions import REACT_ACTION_NAMES
from agent.toolbox.tool import Tool

MAX_NAME_CHARACTERS = 64


def assign_unique_names(
    source_tool_pairs: Sequence[tuple[str, Tool]], reserved_names: Iterable[str]
) -> dict[str, Tool]:
    """Return the tools by name, renaming each one whose name is invalid or collides, ignoring case.

    Args:
        source_tool_pairs: Pairs of a file or server name and a tool. The name is the prefix on a collision.
        reserved_names: The names of the tools that take precedence.
    """
    used_names = {name.lower() for name in reserved_names} | {"finish"}
    preferred_names = [_sanitize_name(tool.spec.name) for _, tool in source_tool_pairs]
    name_counts = Counter(name.lower() for name in preferred_names)
    unique_names = {
        name for name in preferred_names if name_counts[name.lower()] == 1 and name.lower() not in used_names
    }
    unique_names -= set(REACT_ACTION_NAMES.values())
    used_names |= {name.lower() for name in unique_names}
    tools = {}
    for name, (source, tool) in zip(preferred_names, source_tool_pairs, strict=True):
        if name not in unique_names:
            name = _find_unused_name(_sanitize_name(f"{source}_{name}"), used_names)
            used_names.add(name.lower())
        tools[name] = tool if name == tool.spec.name else replace(tool, spec=replace(tool.spec, name=name))
    return tools


def _sanitize_name(name: str) -> str:
    decomposed = unicodedata.normalize("NFKD", name)
    unaccented = "".join(character for character in decomposed if not unicodedata.combining(character))
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", unaccented)
    return (name if name[:1].isalpha() else f"tool_{name.lstrip('_')}".rstrip("_"))[:MAX_NAME_CHARACTERS]


def _find_unused_name(name: str, used_names: set[str]) -> str:
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    candidates = (name[: MAX_NAME_CHARACTERS - len(suffix)] + suffix for suffix in suffixes)
    return next(candidate for candidate in candidates if candidate.lower() not in used_names)
