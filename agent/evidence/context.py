"""The sentence or table cell around a value, and how well the contexts of two values agree."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from agent.evidence.origins import EvidenceOrigin
from agent.text.tokenization import STOP_WORDS, UNSPACED_SCRIPT_RANGES, extract_stems

MAX_CONTEXT_CHARACTERS = 80  # On each side of the value.
MAX_ROW_CHARACTERS = 4_000
CELL_SEPARATOR = " | "
UNIT_WEIGHT = 3
# A period after an initial or a title ends no sentence, nor does a line break before a lowercase letter.
SENTENCE_END_PATTERN = re.compile(
    r"[.!?。！？\n](?:(?<=[。！？])|(?<=\n)(?![a-z])"  # A leading character class makes the search fast.
    r"""|(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:St|Mt|Dr|Mr|Ms|Jr)\.)["”')*_]*(?= +[^a-z ]))"""
)
UNIT_SYMBOL_PATTERN = re.compile(r"[$€£¥%]")
FOLLOWING_WORD_PATTERN = re.compile(
    rf"[*_]{{0,3}}[ \u00a0-]?[*_]{{0,3}}([$€£¥]|[{UNSPACED_SCRIPT_RANGES}]|[^\W\d_]{{1,30}})"
)


class TableCell(NamedTuple):
    """A cell of a tabular result: its offsets, its column's name and its row's first cell."""

    start: int
    end: int
    column: str
    row_label: str


class ValueContext(NamedTuple):
    """The stems of the words around a value, and those of its unit."""

    stems: frozenset[str]
    units: frozenset[str]


_source_contexts: WeakKeyDictionary[EvidenceOrigin, dict[tuple[int, int], ValueContext]] = WeakKeyDictionary()


def find_sentence_span(text: str, start: int, end: int, max_characters: int) -> tuple[int, int]:
    """Return the offsets of the sentence that contains a value.

    Args:
        text: The text that contains the value.
        start: The value's start offset.
        end: The value's end offset.
        max_characters: The limit on each side of the value.
    """
    low, high = max(start - max_characters, 0), min(end + max_characters, len(text))
    for boundary in SENTENCE_END_PATTERN.finditer(text, low, start + 1):
        low = min(boundary.end(), start)
    next_boundary = SENTENCE_END_PATTERN.search(text, end, high)
    return low, next_boundary.end() if next_boundary else high


def find_table_cell(origin: EvidenceOrigin, offset: int) -> TableCell | None:
    """Return the cell that contains a value, or None if the value is not in a data row of a table.

    Args:
        origin: The text that contains the value.
        offset: The value's start offset.
    """
    table = origin.observation.table if origin.observation else None
    row_start = origin.text.rfind("\n", max(offset - MAX_ROW_CHARACTERS, 0), offset) + 1
    if not table or not row_start:
        return None
    cells = origin.text[row_start : offset + MAX_ROW_CHARACTERS].partition("\n")[0].split(CELL_SEPARATOR)
    if len(cells) != len(table.columns):
        return None
    cell_start = row_start
    for column, cell in zip(table.columns, cells, strict=True):
        if offset < cell_start + len(cell):
            return TableCell(cell_start, cell_start + len(cell), column, cells[0] * (cell_start > row_start))
        cell_start += len(cell) + len(CELL_SEPARATOR)
    return None


def find_unit_word(text: str, end: int) -> re.Match[str] | None:
    """Return the word or currency symbol that follows a value, as group 1, unless it is a stop word.

    Args:
        text: The text that contains the value.
        end: The value's end offset.
    """
    match = FOLLOWING_WORD_PATTERN.match(text, end)
    return match if match and match[1].lower() not in STOP_WORDS else None


def build_text_context(text: str, start: int, end: int) -> ValueContext:
    """Return the context of a value in prose.

    Args:
        text: The text that contains the value.
        start: The value's start offset.
        end: The value's end offset.
    """
    low, high = find_sentence_span(text, start, end, MAX_CONTEXT_CHARACTERS)
    unit_word = find_unit_word(text, end)
    unit_stems = _extract_token_stems(unit_word[1]) if unit_word else frozenset()
    tokens = f"{text[low:start]} {text[end:high]}".split()
    return ValueContext(
        frozenset(chain.from_iterable(map(_extract_token_stems, tokens))),
        unit_stems.union(UNIT_SYMBOL_PATTERN.findall(text, start, end)),
    )


@lru_cache(maxsize=20_000)
def _extract_token_stems(token: str) -> frozenset[str]:
    """The contexts of neighbouring values overlap, so most tokens are cache hits."""
    return frozenset(extract_stems(token))


def score_context_match(context: ValueContext, origin: EvidenceOrigin, start: int, end: int) -> int:
    """Return how many words and units a passage shares with a value in an answer.

    Args:
        context: The context of the value in the answer.
        origin: The text that contains the passage.
        start: The passage's start offset.
        end: The passage's end offset.
    """
    if origin.is_calculated:
        return 1  # A result has no words, but is more relevant than a passage that shares none.
    contexts = _source_contexts.setdefault(origin, {})
    if (start, end) not in contexts:
        contexts[start, end] = _build_source_context(origin, start, end)
    source_context = contexts[start, end]
    return len(context.stems & source_context.stems) + UNIT_WEIGHT * len(context.units & source_context.units)


def _build_source_context(origin: EvidenceOrigin, start: int, end: int) -> ValueContext:
    if cell := find_table_cell(origin, start):
        column_stems = frozenset(extract_stems(cell.column))
        return ValueContext(column_stems.union(extract_stems(cell.row_label)), column_stems)
    return build_text_context(origin.text, start, end)
