"""Wrap ranges of the Markdown source in HTML after parsing, so that a mark cannot change the parse.

markdown-it records lines but no offsets. The text of the tokens is a subsequence of the source, so one
forward scan recovers the offset of each character.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup, escape

from components.rendering.markup import join_html

if TYPE_CHECKING:
    from markdown_it.token import Token

LINE_END_PATTERN = re.compile(r"\r\n?|\n")


class Mark(NamedTuple):
    """A character range of a text, and the trusted HTML that is emitted once around it.

    If the range crosses an element's boundary, it shrinks to its first part with a digit, or else a letter.
    """

    start: int
    end: int
    opening: Markup
    closing: Markup


class _Part(NamedTuple):
    """The range of one token's content that a mark covers."""

    token: Token
    start: int
    end: int


def wrap_ranges(text: str, marks: Sequence[Mark]) -> Markup:
    """Return escaped text with its marks.

    Args:
        text: Plain text, which is not parsed.
        marks: Ranges of `text`, sorted and not overlapping.
    """
    parts, offset = [], 0
    for start, end, opening, closing in marks:
        parts += [escape(text[offset:start]), opening, escape(text[start:end]), closing]
        offset = end
    return join_html([*parts, escape(text[offset:])])


def insert_marks(
    tokens: Sequence[Token],
    text: str,
    marks: Sequence[Mark],
    continuation: tuple[Markup, Markup] | None = None,
) -> None:
    """Set `meta["marked_html"]` on each text token that a mark covers.

    Args:
        tokens: The block tokens of `text`.
        text: The Markdown source.
        marks: Ranges of `text`, sorted and not overlapping.
        continuation: The opening and closing HTML for the other parts of a mark that crosses an element's
            boundary. With None, they are not wrapped.
    """
    mark_ends = [mark.end for mark in marks]
    parts_by_mark_index = defaultdict[int, list[_Part]](list)
    for token, offsets in _locate_text_tokens(tokens, text):
        mark_index = bisect_right(mark_ends, offsets[0])
        while mark_index < len(marks) and (mark := marks[mark_index]).start <= offsets[-1]:
            start, end = bisect_left(offsets, mark.start), bisect_left(offsets, mark.end)
            end = start + len(token.content[start:end].rstrip())
            if start < end:
                parts_by_mark_index[mark_index].append(_Part(token, start, end))
            mark_index += 1

    marked_tokens: dict[int, tuple[Token, list[Mark]]] = {}  # By identity, since tokens are unhashable.
    for mark_index, parts in parts_by_mark_index.items():
        main_part = parts[0] if continuation else max(parts, key=_rank_part)
        for part in parts:
            if wrapper := marks[mark_index][2:] if part is main_part else continuation:
                _, token_marks = marked_tokens.setdefault(id(part.token), (part.token, []))
                token_marks.append(Mark(part.start, part.end, *wrapper))
    for token, token_marks in marked_tokens.values():
        token.meta["marked_html"] = wrap_ranges(token.content, token_marks)


def _rank_part(part: _Part) -> tuple[bool, bool]:
    text = part.token.content[part.start : part.end]
    return any(map(str.isdigit, text)), any(map(str.isalnum, text))


def _locate_text_tokens(tokens: Sequence[Token], text: str) -> Iterator[tuple[Token, list[int]]]:
    """Yield each text or inline-code token outside links, with the offset in `text` of each character."""
    text = text.replace("\0", "\ufffd")  # As the parser does.
    line_starts = [0, *(match.end() for match in LINE_END_PATTERN.finditer(text))]
    cursor = 0

    def consume_text(content: str) -> list[int]:
        nonlocal cursor
        offsets = []
        for character in content:
            # The parser normalizes whitespace, which therefore takes the offset of the previous character.
            if not character.isspace():
                cursor = text.find(character, cursor) + 1 or cursor
            offsets.append(cursor - 1)
        return offsets

    for block_token in tokens:
        if block_token.map:
            cursor = max(cursor, line_starts[block_token.map[0]])
        if block_token.type == "list_item_open":
            consume_text(block_token.info + block_token.markup + "[]" * ("checked" in block_token.meta))
        link_depth = 0
        for token in block_token.children or [block_token]:
            link_depth += token.nesting * (token.tag == "a")
            if link_depth:
                continue
            if token.type in ("text", "code_inline") and token.content:
                yield token, consume_text(token.content)
            else:
                consume_text(token.meta.get("source", ""))
