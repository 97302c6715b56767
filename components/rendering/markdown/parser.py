"""The Markdown dialect: CommonMark with tables, task lists and formulas, adjusted to what models write."""

import re
import unicodedata
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from components.rendering.markdown.formula_rules import parse_block_formula, parse_inline_formula

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.parser_inline import RuleFuncInlineType
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# Runs of underscores (__init__), and asterisks between operands (2*3*4, x**2), are text and not emphasis.
LITERAL_DELIMITER_PATTERN = re.compile(r"__+|(?<=[A-Za-z0-9)\]%²³])\*{1,2}(?=[A-Za-z0-9(\[$√]|[-.]\d)")
LINE_BREAK_TAG_PATTERN = re.compile(r"<br ?/?>", re.IGNORECASE)
MAX_SHORT_CELL_CHARACTERS = 16  # Such a cell does not wrap, which leaves the wrapping to columns of prose.
LINK_SCHEMES = ("https://", "http://", "mailto:")


def parse_markdown(text: str) -> list[Token]:
    """Return the block tokens of `text`. A token's `meta["source"]`, if set, is the text that it replaces."""
    tokens = _get_parser().parse(text)
    for previous, token in pairwise(tokens):
        if previous.type in ("th_open", "td_open"):
            token.meta["is_short_cell"] = len(token.content.strip("*`")) <= MAX_SHORT_CELL_CHARACTERS
    return tokens


@cache
def _get_parser() -> MarkdownIt:
    from markdown_it import MarkdownIt, rules_inline

    parser = MarkdownIt("js-default", {"html": False, "tasklists": True, "maxNesting": 40})
    # After a prompt injection, the URL of an image could exfiltrate data without a click.
    parser.disable(["image", "entity", "reference"])
    parser.validateLink = lambda url: url.lower().startswith(LINK_SCHEMES)  # type: ignore[method-assign]
    parser.block.ruler.before("fence", "formula", parse_block_formula, {"alt": ["paragraph", "blockquote"]})
    rules = parser.inline.ruler
    rules.before("escape", "formula", parse_inline_formula)
    rules.before("emphasis", "literal_delimiters", _parse_literal_delimiters)
    rules.before("autolink", "line_break_tag", _parse_line_break_tag)
    rules.at("emphasis", partial(_relax_cjk_flanking, rules_inline.emphasis.tokenize))
    rules.at("strikethrough", partial(_relax_cjk_flanking, rules_inline.strikethrough.tokenize))
    rules.at("link", partial(_record_link_source, rules_inline.link))
    rules.at("autolink", partial(_record_link_source, rules_inline.autolink))
    return parser


def _parse_literal_delimiters(state: StateInline, silent: bool) -> bool:
    """An inline rule of markdown-it. With `silent`, a rule must advance but emit nothing."""
    match = LITERAL_DELIMITER_PATTERN.match(state.src, state.pos)
    if not match:
        return False
    if not silent:
        state.pending += match.group()
    state.pos = match.end()
    return True


def _parse_line_break_tag(state: StateInline, silent: bool) -> bool:
    """Models write `<br>` in table cells, where Markdown has no line break."""
    match = LINE_BREAK_TAG_PATTERN.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("hardbreak", "br", 0).meta["source"] = match.group()
    state.pos = match.end()
    return True


def _relax_cjk_flanking(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    """CommonMark requires a space beside punctuation, as in `**注意：** 请`, but CJK text has no spaces."""
    start, delimiter_count = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    is_beside_cjk = any(unicodedata.east_asian_width(character) in ("W", "F") for character in before + after)
    if is_beside_cjk and state.src[start] != "_":
        for delimiter in state.delimiters[delimiter_count:]:
            delimiter.open, delimiter.close = not after.isspace(), not before.isspace()
    return True


def _record_link_source(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not rule(state, silent):
        return False
    if not silent:
        state.tokens[-1].meta["source"] = state.src[start : state.pos]
    return True
