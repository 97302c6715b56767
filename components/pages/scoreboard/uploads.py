"""A file uploader whose files persist while it is not rendered. `st.file_uploader` accepts no default."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import uuid4

import streamlit as st
from streamlit.typing import UploadedFile

from components.escaping import escape_markdown


@dataclass
class UploaderState:
    """The files uploaded so far, with unique names, and the key of the current uploader widget."""

    files: list[UploadedFile] = field(default_factory=list)
    widget_key: str = field(default_factory=lambda: uuid4().hex)


def render_file_uploader(
    label: str,
    uploader_state: UploaderState,
    suffixes: Sequence[str],
    accept_multiple_files: bool = False,
    help_text: str | None = None,
) -> None:
    """Render an uploader, and below it each stored file with a Remove button.

    Args:
        label: The Markdown above the uploader.
        uploader_state: The uploader's session state, which receives each uploaded file, replacing any
            file with the same name.
        suffixes: The file types that the uploader accepts.
        accept_multiple_files: Whether an upload is added to the stored files. If not, it replaces them.
        help_text: The tooltip beside `label`.
    """
    widget_key = uploader_state.widget_key

    def store_files() -> None:
        if not (widget_value := st.session_state[widget_key]):
            return
        files = [*uploader_state.files, *widget_value] if accept_multiple_files else [widget_value]
        uploader_state.files = list({file.name: file for file in files}.values())
        uploader_state.widget_key = uuid4().hex  # A new key resets the widget.

    def remove_file(file_id: str) -> None:
        uploader_state.files = [file for file in uploader_state.files if file.file_id != file_id]

    st.file_uploader(
        label,
        suffixes,
        accept_multiple_files=accept_multiple_files,
        key=widget_key,
        help=help_text,
        on_change=store_files,
    )
    if not uploader_state.files:
        return
    with st.container(gap="xsmall"):
        for file in uploader_state.files:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f":material/attach_file: {escape_markdown(file.name)}", width="content")
                button_key = f"remove-{file.file_id}"
                st.button("Remove", key=button_key, size="small", on_click=remove_file, args=(file.file_id,))
