"""The start of a Markdown text as one line of inline HTML."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from components.rendering.markdown.formulas import convert_formula
from components.rendering.markdown.parser import parse_markdown
from components.rendering.markup import build_html, join_html

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_LINE_CHARACTERS = 240
MAX_SOURCE_CHARACTERS = 1_000  # Leaves room for syntax, such as link destinations.
EMPHASIS_TAGS = ("strong", "em", "s")
FINAL_PUNCTUATION = tuple(".,:;!?…。，：；！？")


def render_markdown_line(text: str) -> Markup:
    """Return the start of the untrusted Markdown `text` as HTML with no block or focusable element."""
    return _render_line(text[:MAX_SOURCE_CHARACTERS], len(text) > MAX_SOURCE_CHARACTERS)


@lru_cache(maxsize=256)
def _render_line(text: str, is_truncated: bool) -> Markup:
    parts, open_tags = list[Markup](), list[str]()
    remaining_characters, last_character, separator = MAX_LINE_CHARACTERS, "", ""
    for token in _flatten_tokens(parse_markdown(text)):
        is_emphasis = token.tag in EMPHASIS_TAGS
        if is_emphasis and token.nesting < 0:
            parts.append(build_html(t"</{open_tags.pop()}>"))
        elif token.type == "inline" or token.tag == "br":
            separator = " " if token.tag == "br" or last_character in FINAL_PUNCTUATION else " · "
        elif is_emphasis or token.content or token.tag == "math" or token.type == "block_formula_open":
            if remaining_characters <= 0:
                is_truncated = True
                break
            if token.block:
                separator = " "
            if last_character:
                parts.append(escape(separator))
                remaining_characters -= len(separator)
            separator = " " if token.block or token.type == "display_formula" else ""
            if is_emphasis:
                open_tags.append(token.tag)
                parts.append(build_html(t"<{token.tag}>"))
                continue
            html, visible_text = _render_leaf(token, max(remaining_characters, 0))
            parts.append(html)
            remaining_characters -= len(visible_text)
            last_character = visible_text[-1:] or last_character
    parts += [build_html(t"</{tag}>") for tag in reversed(open_tags)]
    return join_html([*parts, escape("…" if is_truncated or remaining_characters < 0 else "")])


def _flatten_tokens(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from token.children or ()


def _render_leaf(token: Token, max_characters: int) -> tuple[Markup, str]:
    """Return the HTML of `token`, truncated unless it is a formula, and its untruncated visible text."""
    is_formula = "formula" in token.type
    if is_formula and token.content.strip() and (mathml := convert_formula(token.content, False)):
        # A matrix or a system of equations is taller than one line.
        return (escape("[…]"), "[…]") if "<mtable" in mathml else (mathml, mathml.striptags())
    text = re.sub(r"\s+", " ", token.meta["source"] if is_formula else token.content)
    if token.tag == "code":
        return build_html(t"<code>{text.strip()[:max_characters]}</code>"), text
    return escape(text[:max_characters]), text
