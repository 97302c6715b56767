"""A complete Markdown text as HTML."""

from functools import lru_cache

from markupsafe import Markup

from components.rendering.markdown.marks import Mark, insert_marks
from components.rendering.markdown.parser import parse_markdown
from components.rendering.markdown.renderer import render_tokens
from components.rendering.markup import build_html


@lru_cache(maxsize=512)
def render_markdown(text: str, marks: tuple[Mark, ...] = ()) -> Markup:
    """Return Markdown as one `<div class="tl-markdown">`. Raw HTML is escaped, and images are not rendered.

    Args:
        text: The untrusted Markdown.
        marks: Ranges of `text` to wrap, sorted and not overlapping. They never change how `text` parses.
            A mark inside a formula, a code block or a link is dropped.
    """
    tokens = parse_markdown(text)
    if marks:
        insert_marks(tokens, text, marks)
    return build_html(t'<div class="tl-markdown">{render_tokens(tokens)}</div>')


def warm_up_markdown() -> None:
    """Import the parser, the formula converter and the most used lexers, so that no reply waits for them."""
    render_markdown("$x$\n```sql\nx\n```\n```python\nx\n```")
