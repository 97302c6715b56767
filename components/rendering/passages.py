"""Passages from documents, Wikipedia and the web as formatted text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from agent.events import Observation
from components.rendering.highlights import CONTINUATION_TAGS
from components.rendering.markdown import Mark, render_markdown_line
from components.rendering.markdown.marks import insert_marks
from components.rendering.markdown.parser import parse_markdown
from components.rendering.markdown.renderer import render_tokens
from components.rendering.markup import build_html

CITATION_PREFIX = "###### "
JSON_START_PATTERN = re.compile(r'(?:.*\n\n)?\s*(?:\{\s*"|\[\s*[{"])')
WIKI_HEADING_PATTERN = re.compile(r"^(={2,6} *)[^=\n]+(={2,6}) *$", re.MULTILINE)
# A passage quoted in part has its lines joined, which leaves block syntax inside a long line.
JOINED_SYNTAX_PATTERN = re.compile(
    r"^#{1,6} (?=.{100})|(?<=\S )#{2,6} |(?<=\w \| )(?:\| ?:?-{3,}:? ?)+\| ", re.MULTILINE
)
PIPE_ROWS_PATTERN = re.compile(r"^(?=.* \| ).*(?:\n\n?(?=.* \| ).*)+", re.MULTILINE)
DELIMITER_ROW_PATTERN = re.compile(r"^[ |:]*-[- |:]*$", re.MULTILINE)


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def is_passage(observation: Observation) -> bool:
    """Return whether `observation` quotes prose from its sources, and is not an error, a table or JSON."""
    is_quotation = observation.sources and not observation.error and not observation.table
    return bool(is_quotation) and not JSON_START_PATTERN.match(observation.content)


def render_passages(observation: Observation, marks: Sequence[Mark]) -> Markup:
    """Return quoted passages with their headings, emphasis and tables rendered.

    Args:
        observation: A result for which `is_passage` is true.
        marks: Sorted, disjoint ranges of its content.
    """
    edits = _find_edits(observation)
    text = _apply_edits(observation.content, edits)
    tokens = parse_markdown(text)
    if marks:
        shifted_marks = [
            mark._replace(start=_shift_offset(mark.start, edits), end=_shift_offset(mark.end, edits))
            for mark in marks
        ]
        insert_marks(tokens, text, shifted_marks, CONTINUATION_TAGS)
    return build_html(t'<div class="tl-markdown">{render_tokens(tokens)}</div>')


def summarize_passages(observation: Observation) -> str:
    """Return the start of `observation` as plain text, with each citation shortened to a prefix."""
    text = _apply_edits(observation.content, _find_edits(observation))
    text = re.sub(rf"^{CITATION_PREFIX}(.*)", _format_citation_prefix, text, flags=re.MULTILINE)
    text = re.sub(r"^https?://\S+$", "·", text, flags=re.MULTILINE)
    return render_markdown_line(text).striptags().removesuffix(":")


def _format_citation_prefix(match: re.Match[str]) -> str:
    citation = match[1].removesuffix(", in part")
    return f"\n{_get_section_title(citation) or citation}:\n\n"


def _get_section_title(citation: str) -> str:
    """Return "Refunds" for "handbook.md, part 2 (Refunds)", or "" if `citation` names no section."""
    match = re.search(r", \w+ \d+ \((.+)\)$", citation)
    return match[1] if match else ""


def _find_edits(observation: Observation) -> list[_Edit]:
    """Return the sorted, disjoint edits that turn the content of `observation` into Markdown."""
    content = observation.content
    edits = [*_find_source_edits(observation), *_find_table_edits(content)]
    for match in WIKI_HEADING_PATTERN.finditer(content):
        edits += [_Edit(*match.span(1), "### "), _Edit(*match.span(2), "")]
    edits += [_Edit(*match.span(), "") for match in JOINED_SYNTAX_PATTERN.finditer(content)]
    disjoint_edits: list[_Edit] = []
    for edit in sorted(edits):
        if not disjoint_edits or edit.start >= disjoint_edits[-1].end:
            disjoint_edits.append(edit)
    return disjoint_edits


def _find_source_edits(observation: Observation) -> Iterator[_Edit]:
    for title in {source.title for source in observation.sources if source.title}:
        # The documents tool cites a passage in brackets. A heading that repeats the citation is dropped.
        section = re.escape(_get_section_title(title))
        citation_pattern = rf"^\[{re.escape(title)}(?:, in part)?(\](?:\n#+ {section}(?=\s|\Z))?)(?=\s|\Z)"
        for match in re.finditer(citation_pattern, observation.content, re.MULTILINE):
            yield _Edit(match.start(), match.start() + 1, CITATION_PREFIX)
            yield _Edit(*match.span(1), "\n")
        # Wikipedia and web results start with the title.
        title_pattern = rf"^(?:\d\. )?({re.escape(title)})(?=: | \(match |$)"
        for match in re.finditer(title_pattern, observation.content, re.MULTILINE):
            if title[0].isalnum():
                yield _Edit(
                    match.start(1), match.start(1), "**" if match.start(1) > match.start() else "\n**"
                )
                yield _Edit(match.end(1), match.end(1), "**")


def _find_table_edits(content: str) -> Iterator[_Edit]:
    """Tables from HTML and Word files have no delimiter row, and have a blank line after each row."""
    for match in PIPE_ROWS_PATTERN.finditer(content):
        rows = match[0].split("\n")
        column_counts = {row.strip().strip("|").count("|") + 1 for row in rows if row}
        previous_line_start = content.rfind("\n", 0, max(match.start() - 1, 0)) + 1
        if len(column_counts) > 1 or DELIMITER_ROW_PATTERN.search(content, previous_line_start, match.end()):
            continue
        header_end = match.start() + len(rows[0])
        yield _Edit(header_end, header_end, "\n" + "|-" * column_counts.pop() + "|")
        for blank_line in re.finditer("\n\n", match[0]):
            yield _Edit(match.start() + blank_line.start() + 1, match.start() + blank_line.end(), "")
        yield _Edit(match.end(), match.end(), "\n")


def _apply_edits(text: str, edits: Sequence[_Edit]) -> str:
    parts, offset = [], 0
    for start, end, replacement in edits:
        parts += [text[offset:start], replacement]
        offset = end
    return "".join([*parts, text[offset:]])


def _shift_offset(offset: int, edits: Sequence[_Edit]) -> int:
    return offset + sum(
        len(replacement) - (min(end, offset) - start) for start, end, replacement in edits if start < offset
    )
