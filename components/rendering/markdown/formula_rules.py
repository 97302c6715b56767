"""The markdown-it rules that find LaTeX formulas, and distinguish them from prices and escaped brackets."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline

# The repetitions are bounded, so that many unclosed delimiters take linear time.
INLINE_FORMULA_PATTERN = re.compile(
    r"""
    (?<!\$)\$\$(?P<display_dollars>(?:\\.|[^\\$`]){1,2000}+)\$\$(?!\$)
    | \\\[(?P<display_brackets>(?:\\[^\[\]]|[^\\`]){1,2000}+)\\\]
    | \\\((?P<parentheses>(?:\\[^()]|[^\\`]){1,2000}+)\\\)
    | (?<![A-Za-z0-9$])\$(?P<dollars>(?:\\.|[^\\$`\n]){1,2000}+)\$(?![0-9A-Z${])
    """,
    re.VERBOSE | re.DOTALL,
)
BLOCK_OPENER_PATTERN = re.compile(r"\$\$(?!\$)|\\\[|\\begin\{([a-zA-Z]+\*?)\}")
LATEX_SYNTAX_PATTERN = re.compile(r"\\[a-zA-Z]|[\^_]|[\w)] ?= ?[-\w(]")
# Bold, a link, CJK text, a separate word or a trailing operator: the text between two currency signs.
PRICE_CONTEXT_PATTERN = re.compile(
    r"\*\*|\]\(|[\u3000-\ud7ff\uff00-\uffef]|^\d.*\s[^\W\d]{2}|[-–/(,~]$|^\W+$"
)
VARIABLES_PATTERN = re.compile(
    r"\$[A-Za-z]{2}[^$]{0,2000}\$[a-z]"
)  # Shell variables, as in `$HOME/bin:$path`.
# `\[1\]` and `\(see above\)` are Markdown escapes.
ESCAPED_BRACKETS_PATTERN = re.compile(r"\\\[[\w .,:'-]*\\\]|\\\([^\W\d_]{2,}(?: [^\W\d_]{2,})+\\\)")
TRAILING_PUNCTUATION_PATTERN = re.compile(r"([.,;](?=\s|$))?\s*")


def parse_inline_formula(state: StateInline, silent: bool) -> bool:
    """Consume a formula inside a paragraph, and return whether there is one.

    Args:
        state: The inline parser's state.
        silent: Whether to advance without emitting a token.
    """
    match = INLINE_FORMULA_PATTERN.match(state.src, state.pos, state.posMax)
    if not match or not match.lastgroup:
        return False
    latex, end = match[match.lastgroup], match.end()
    if _is_escaped_text(match[0]) or (match.lastgroup == "dollars" and _is_price_text(latex)):
        return False
    if (
        match.lastgroup == "dollars"
        and not _has_latex_syntax(latex)
        and VARIABLES_PATTERN.match(state.src, state.pos)
    ):
        return False
    is_display = match.lastgroup.startswith("display")
    # After a display formula, a full stop or a line break would take a line of its own.
    if is_display and (suffix := TRAILING_PUNCTUATION_PATTERN.match(state.src, end, state.posMax)):
        latex, end = f"{latex} {suffix[1] or ''}", suffix.end()
    if not silent:
        token = state.push("display_formula" if is_display else "inline_formula", "math", 0)
        token.content, token.meta["source"] = latex, state.src[state.pos : end]
    state.pos = end
    return True


def parse_block_formula(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Consume a display formula that starts a line, whose other lines could parse as lists or headings.

    The first line alone determines the result, so streamed text never changes an earlier block. An unclosed
    formula ends at a blank line, and its token has no `content`.

    Args:
        state: The block parser's state.
        start_line: The index of the line to test.
        end_line: The index of the line after the enclosing block.
        silent: Whether to test without emitting tokens.
    """
    first_line = _get_line(state, start_line)
    opener = BLOCK_OPENER_PATTERN.match(first_line)
    if not opener or state.is_code_block(start_line):
        return False
    closer = rf"\end{{{opener[1]}}}" if opener[1] else {"$$": "$$", r"\[": r"\]"}[opener[0]]
    first_content = first_line[opener.end() :]
    if not opener[1] and first_content and (closer in first_content or not _has_latex_syntax(first_content)):
        return False  # The inline rule decides.
    if silent:
        return True

    lines, state.line = [first_content], start_line + 1
    while closer not in lines[-1] and state.line < end_line and state.sCount[state.line] >= state.blkIndent:
        if state.isEmpty(state.line):
            break
        lines.append(_get_line(state, state.line))
        state.line += 1
    latex, found_closer, remainder = "\n".join(lines).partition(closer)
    token = state.push("block_formula_open", "p", 1)
    token.map, token.meta["source"] = [start_line, state.line], opener[0] + latex + found_closer
    if found_closer:
        token.content = token.meta["source"] if opener[1] else latex
    if remainder.strip(" .,;"):
        inline_token = state.push("inline", "", 0)
        inline_token.content, inline_token.children = remainder.strip(), []
    state.push("block_formula_close", "p", -1)
    return True


def _get_line(state: StateBlock, line_index: int) -> str:
    return state.src[state.bMarks[line_index] + state.tShift[line_index] : state.eMarks[line_index]].rstrip()


def _has_latex_syntax(text: str) -> bool:
    return bool(LATEX_SYNTAX_PATTERN.search(text))


def _is_escaped_text(source: str) -> bool:
    return not _has_latex_syntax(source) and bool(ESCAPED_BRACKETS_PATTERN.fullmatch(source))


def _is_price_text(text: str) -> bool:
    """Return whether `text`, which lies between two single dollar signs, is prose and not a formula."""
    if text[0].isspace() != text[-1].isspace():
        return True
    if _has_latex_syntax(text):
        return False
    if text[0].isspace():
        return not re.fullmatch("[A-Za-z]", text.strip())
    return bool(PRICE_CONTEXT_PATTERN.search(text))
