"""Present a passage to a reader: the plain text around it, and the name of its source."""

import re
from typing import NamedTuple

from agent.evidence.context import find_sentence_span, find_table_cell
from agent.evidence.operands import format_arguments
from agent.evidence.origins import EvidenceOrigin
from agent.text.truncation import truncate_to_line

MAX_QUOTE_CHARACTERS = 200
MAX_TITLE_CHARACTERS = 80
MATCH_PLACEHOLDER = "\0"
LINK_PATTERN = re.compile(r"!?\[([^\[\]]*)\]\([^()\s\0]*\)")
# An asterisk or underscore between two word characters, as in 2*3, is not emphasis.
MARKUP_PATTERN = re.compile(
    r"\A\s*(?:(?:#{1,6}|[-*+>]|=+|\[[ x]\])\s+|\|)+|(?:\||\s=+)\s*\Z|`+|~~"
    r"|(?<![\w\0)*])[*_]++(?=\S)|(?<=[^\s*_])[*_]++(?![\w\0(])"
)
PASTED_CITATION_PATTERN = re.compile(r"^\[(.+\.\w+(?:, .+)?)\]$", re.MULTILINE)
PART_NUMBER_PATTERN = re.compile(r", part \d+ \((.+)\)\Z")


class Quote(NamedTuple):
    """A passage as plain text. Concatenating the three fields gives the whole quote."""

    before: str
    match: str
    after: str


def build_quote(origin: EvidenceOrigin, start: int, end: int) -> Quote:
    """Return the sentence, table cell or calculation that contains a passage.

    Args:
        origin: The text that contains the passage.
        start: The passage's start offset.
        end: The passage's end offset.
    """
    text = origin.text
    if cell := find_table_cell(origin, start):
        label = f"{cell.row_label} · {cell.column}" if cell.row_label else cell.column
        before, after = f"{label}: {text[cell.start : start]}", text[end : cell.end]
    elif origin.is_calculated and origin.call:
        before, after = f"{format_arguments(origin.call)} = {text[:start]}", text[end:]
    else:
        low, high = find_sentence_span(text, start, end, 2 * MAX_QUOTE_CHARACTERS)
        before, after = _strip_markdown(text[low:start], text[end:high])
    before, after = re.sub(r"\s+", " ", before).lstrip(), re.sub(r"\s+", " ", after).rstrip()
    return _truncate_quote(Quote(before, truncate_to_line(text[start:end], MAX_QUOTE_CHARACTERS // 2), after))


def find_source_title(origin: EvidenceOrigin, offset: int) -> str:
    """Return a short name for the document, article, table or tool that a passage came from.

    Args:
        origin: The text that contains the passage.
        offset: The passage's start offset.
    """
    if origin.is_pasted:
        citation = find_pasted_citation(origin.text, offset)
        return truncate_to_line(PART_NUMBER_PATTERN.sub(r", \1", citation), MAX_TITLE_CHARACTERS)
    if origin.is_edited or not origin.observation or not origin.call:
        return "Your edit"
    titles = [source.title for source in origin.observation.sources]
    if not titles:
        return origin.call.name.replace("_", " ").capitalize()
    if origin.observation.table:
        return truncate_to_line(", ".join(titles), MAX_TITLE_CHARACTERS)
    # Each section of a result starts with its source's title. Of "Rome" and "Rome Metro", the longer matches.
    alternatives = "|".join(map(re.escape, sorted(titles, key=len, reverse=True)))
    heading_pattern = re.compile(rf"^[\[#= ]*(?:\d+[.)\]] )?({alternatives})(?! ?\w)", re.MULTILINE)
    headings = [match[1] for match in heading_pattern.finditer(origin.text) if match.start() <= offset]
    title = headings[-1] if headings else titles[0]
    return truncate_to_line(PART_NUMBER_PATTERN.sub(r", \1", title), MAX_TITLE_CHARACTERS)


def find_pasted_citation(text: str, offset: int) -> str:
    """Return the file and page that a passage of pasted files came from.

    Args:
        text: The pasted files, in which each page and table follows its citation in brackets.
        offset: The passage's start offset.
    """
    while (offset := text.rfind("[", 0, offset)) >= 0:
        if match := PASTED_CITATION_PATTERN.match(text, offset):
            return match[1]
    return "Your files"


def _strip_markdown(before: str, after: str) -> tuple[str, str]:
    sentence = MATCH_PLACEHOLDER.join(part.replace(MATCH_PLACEHOLDER, "") for part in (before, after))
    without_links = LINK_PATTERN.sub(r"\1", sentence)
    before, _, after = (
        MARKUP_PATTERN.sub("", without_links).replace(" | ", " · ").partition(MATCH_PLACEHOLDER)
    )
    return before, after


def _truncate_quote(quote: Quote) -> Quote:
    before, match, after = quote
    budget = MAX_QUOTE_CHARACTERS - len(match)
    before_limit = max(budget // 2, budget - len(after))
    if len(before) > before_limit:
        before = "…" + re.sub(r"\A\S{0,20} ", "", before[1 - before_limit :])
    if len(after) > (after_limit := budget - len(before)):
        after = re.sub(r" \S{0,20}\Z", "", after[: after_limit - 1]) + "…"
    return Quote(before, match, after)
