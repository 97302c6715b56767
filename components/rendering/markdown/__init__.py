"""A model's Markdown as HTML that preserves its text, needs no script and makes the browser fetch nothing."""

from components.rendering.markdown.document import render_markdown, warm_up_markdown
from components.rendering.markdown.line import render_markdown_line
from components.rendering.markdown.marks import Mark
from components.rendering.markdown.renderer import render_link
from components.rendering.markdown.streaming import render_markdown_blocks

__all__ = [
    "Mark",
    "render_link",
    "render_markdown",
    "render_markdown_blocks",
    "render_markdown_line",
    "warm_up_markdown",
]
