"""The grammar of an answer. Every strategy is held to the same one."""

import re

from agent.protocols.guided.grammar import literal, one_of

LABELS = re.compile(r"\bone of\b[^:\n]*: *([^\n]+?)\.?$", re.IGNORECASE)
NUMBER = re.compile(r"\bonly (a|the) number\b", re.IGNORECASE)


def answer_rule(form: str) -> str:
    """A small model ignores an instruction on form, so the two that a grammar can state are enforced."""
    if labels := LABELS.search(form.strip()):
        return one_of(literal(label) for label in re.split(r",? or |, *", labels[1]))
    return "number" if NUMBER.search(form) else "line"
