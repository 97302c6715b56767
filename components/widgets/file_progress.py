"""A progress bar for files that are being indexed."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from agent.runtime.assistants.file_index import FileProgressCallback
from components.escaping import escape_markdown


@contextmanager
def show_file_progress() -> Iterator[FileProgressCallback]:
    """Yield a callback that shows a bar from its first call, until the block ends."""
    placeholder = st.empty()

    def report_progress(name: str, fraction: float) -> None:
        placeholder.progress(float(fraction), escape_markdown(f"Reading {name}"))

    try:
        yield report_progress
    finally:
        placeholder.empty()
