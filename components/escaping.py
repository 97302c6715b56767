"""Escape text for Streamlit's own elements, which parse their labels and bodies as Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from agent.errors import ThoughtlineError

PUNCTUATION_PATTERN = re.compile(r"[!-/:-@\[-`{-~]")


def escape_markdown(text: str) -> str:
    """Return `text` escaped so that it renders literally: no images, links, LaTeX or directives."""
    escaped_text = PUNCTUATION_PATTERN.sub(lambda match: f"\\{match.group()}", text)
    # Icons and emoji (":name:") are replaced after unescaping, so a word joiner breaks them up.
    return re.sub(r":(?=[A-Za-z]+\\[:/_])", ":\u2060", escaped_text)


def render_error(message: object) -> None:
    """Show `message`, a string or an exception, literally in an error box."""
    st.error(escape_markdown(str(message)), icon=":material/error:")


@contextmanager
def catch_and_render_errors() -> Iterator[None]:
    """Render a ThoughtlineError in a dialog or fragment, whose errors bypass the page's handler."""
    try:
        yield
    except ThoughtlineError as error:
        render_error(error)
