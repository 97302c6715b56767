import re
from html.parser import HTMLParser
from itertools import batched

from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from components.rendering.markdown import Mark, render_markdown, render_markdown_blocks, render_markdown_line
from components.rendering.markdown.formulas import ATTRIBUTE_PATTERNS, LAYOUT_TAGS, TOKEN_TAGS

FRAGMENTS = [
    *'*_`$|\\[]<>&"\t\0 天：',
    *["\n", "\n\n", "\r\n", "**", "~~", "$$", "\\(", "\\)", "\\[", "\\]", "<br>", "\n```", "\n```sql\n"],
    *["\n- ", "\n1. ", "\n  - ", "\n- [x] ", "\n> ", "\n# ", "\n---", "\n    ", "\na|b\n-|-\n", "\n$$\n"],
    *["12", "word", "x^2", "\\frac{1}{2}", "\\text{<i>}", "[7](https://a.example/7)", "<https://a.example>"],
]
INLINE_TAGS = {"strong", "em", "s", "code", "math", *TOKEN_TAGS, *LAYOUT_TAGS}
VOID_TAGS = {"br", "hr", "input"}
BLOCK_TAGS = {
    "div",
    "p",
    "h4",
    "ul",
    "ol",
    "li",
    "blockquote",
    "pre",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}
ALLOWED_TAGS = INLINE_TAGS | VOID_TAGS | BLOCK_TAGS | {"a", "span", "button", "u"}
ALLOWED_ATTRIBUTES = {
    *["class", "dir", "tabindex", "href", "target", "rel", "start", "type", "disabled", "checked"],
    *["aria-label", "data-copy-code", "display", *ATTRIBUTE_PATTERNS],
}
texts = st.lists(st.sampled_from(FRAGMENTS), min_size=8, max_size=40).map("".join)


class HtmlValidator(HTMLParser):
    """Asserts that tags are balanced and allowlisted, and counts the root elements."""

    def __init__(self, html, allowed_tags=ALLOWED_TAGS):
        super().__init__()
        self.allowed_tags, self.open_tags, self.root_count = allowed_tags, [], 0
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        assert tag in self.allowed_tags
        assert {name for name, _ in attributes} <= ALLOWED_ATTRIBUTES
        self.root_count += not self.open_tags
        if tag not in VOID_TAGS:
            self.open_tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag


@given(text=texts, offsets=st.sets(st.integers(0, 100)))
def test_marks_only_add_balanced_html(text, offsets):
    ranges = [pair for pair in batched(sorted(offsets), 2, strict=False) if len(pair) == 2]
    marks = tuple(Mark(*pair, Markup(f'<u class="{pair[0]}">'), Markup("</u>")) for pair in ranges)
    html = str(render_markdown(text, marks))
    assert re.sub("</?u(?: [^>]*)?>", "", html) == render_markdown(text)
    assert all(html.count(mark.opening) <= 1 for mark in marks)
    assert HtmlValidator(html).open_tags == []


@given(text=texts)
def test_mark_wraps_exactly_its_source_text(text):
    numbered_text = re.sub("12|word", lambda match: f"{match.start():03}", text)
    matches = re.finditer(r"\d{3}", numbered_text)
    marks = tuple(Mark(*match.span(), Markup(f'<u class="{match[0]}">'), Markup("</u>")) for match in matches)
    pairs = re.findall(r'<u class="(\d+)">(.*?)</u>', render_markdown(numbered_text, marks))
    assert all(source_text == marked_text for source_text, marked_text in pairs)


@given(text=texts)
def test_streamed_blocks_equal_complete_rendering(text):
    for length in range(0, len(text), 3):
        render_markdown_blocks(text[:length])
    text += " end"  # While streaming, a partial closing fence at the end is hidden.
    blocks = render_markdown_blocks(text)
    html = f'<div class="tl-markdown">{"".join(blocks)}</div>'
    # An unclosed code block is highlighted in chunks, which can move the boundary of a span.
    assert re.sub("</?span[^>]*>", "", html) == re.sub("</?span[^>]*>", "", render_markdown(text))
    assert all(HtmlValidator(block).root_count == 1 for block in blocks)


@given(text=texts)
def test_line_has_only_balanced_inline_tags(text):
    assert HtmlValidator(render_markdown_line(text), INLINE_TAGS).open_tags == []
