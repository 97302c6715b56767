"""A growing Markdown text as HTML blocks, parsing only what follows the last checkpoint."""

import re
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from components.rendering.markdown.parser import parse_markdown
from components.rendering.markdown.renderer import render_tokens

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_CHECKPOINTS = 64  # Each stream has one.
PARTIAL_FENCE_PATTERN = re.compile(r"(?<=\n) *(?:`{1,2}|~{1,2})\Z")


class _Checkpoint(NamedTuple):
    """The HTML of a prefix that no appended text can change.

    Attributes:
        source: The prefix, and the two lines after it, which determine that a segment starts there.
        offset: The length of the prefix.
        blocks: The HTML of the prefix. With a `context`, the last block is an unfinished list or table.
        context: The source that reopens that list or table: the previous item, or the header.
    """

    source: str = ""
    offset: int = 0
    blocks: tuple[Markup, ...] = ()
    context: str = ""


class _Segment(NamedTuple):
    """A top-level block, or a later item or row of a top-level list or table."""

    token_index: int
    line_index: int
    context_lines: slice | None = None  # None if the segment starts a block.


_checkpoints = deque[_Checkpoint](maxlen=MAX_CHECKPOINTS)
_checkpoints_lock = threading.Lock()


def render_markdown_blocks(text: str) -> list[Markup]:
    """Return the children that `render_markdown` gives the untrusted `text`, one root element for each.

    If `text` extends the text of an earlier call, only its last blocks, list items or table rows are parsed.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    checkpoint = _find_checkpoint(text)
    source = checkpoint.context + text[checkpoint.offset :]
    tokens, lines = parse_markdown(source), source.split("\n")
    if tokens and _is_unclosed_fence(last_token := tokens[-1]):
        last_token.meta["is_streaming"] = True
        last_token.content = PARTIAL_FENCE_PATTERN.sub("", last_token.content)
    context_line_count = checkpoint.context.count("\n")
    segments = [segment for segment in _find_segments(tokens) if segment.line_index >= context_line_count]
    # A segment's start is final once its second line, which may be a table's delimiter row, is complete.
    last_stable = next((segment for segment in segments[:0:-1] if segment.line_index + 2 < len(lines)), None)

    blocks = list(checkpoint.blocks)
    end_indexes = [*(segment.token_index for segment in segments[1:]), len(tokens)]
    for segment, end_index in zip(segments, end_indexes, strict=False):
        if segment is last_stable:
            offset = len(text) - len("\n".join(lines[segment.line_index :]))
            stable_source = text.removesuffix("\n".join(lines[segment.line_index + 2 :]))
            context = "\n".join([*lines[segment.context_lines], ""]) if segment.context_lines else ""
            _replace_checkpoint(checkpoint, _Checkpoint(stable_source, offset, tuple(blocks), context))
        html = render_tokens(tokens[segment.token_index : end_index])
        blocks.append(blocks.pop() + html if segment.context_lines else html)
    return blocks


def _find_checkpoint(text: str) -> _Checkpoint:
    with _checkpoints_lock:
        matches = [checkpoint for checkpoint in _checkpoints if text.startswith(checkpoint.source)]
    return max(matches, key=lambda checkpoint: checkpoint.offset, default=_Checkpoint())


def _replace_checkpoint(previous: _Checkpoint, checkpoint: _Checkpoint) -> None:
    with _checkpoints_lock:
        if previous in _checkpoints:
            _checkpoints.remove(previous)
        _checkpoints.append(checkpoint)


def _find_segments(tokens: Sequence[Token]) -> Iterator[_Segment]:
    block_line = previous_line = 0
    block_type = ""
    for token_index, token in enumerate(tokens):
        if not token.map:
            continue
        line_index = token.map[0]
        if token.level == 0:
            block_line, previous_line, block_type = line_index, line_index, token.type
            yield _Segment(token_index, line_index)
        elif token.type == "list_item_open" and token.level == 1 and line_index > block_line:
            yield _Segment(token_index, line_index, slice(previous_line, line_index))
            previous_line = line_index
        elif token.type == "tr_open" and block_type == "table_open" and line_index > block_line:
            yield _Segment(token_index, line_index, slice(block_line, block_line + 2))


def _is_unclosed_fence(token: Token) -> bool:
    if token.type != "fence" or not token.map:
        return False
    content_line_count = token.content.removesuffix("\n").count("\n") + 1
    return bool(token.content) and token.map[1] - token.map[0] == content_line_count + 1
