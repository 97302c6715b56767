"""The chat input: submitting questions and attaching files."""

from dataclasses import dataclass
from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from agent.attachments import ATTACHMENT_SUFFIXES, attach_file
from agent.errors import FileError, ThoughtlineError
from agent.runtime import chats
from agent.runtime.assistants.chat_binding import ChatBinding, save_chat_binding
from agent.runtime.assistants.file_index import index_assistant
from agent.store.store import ChatRow
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.toolbar import render_toolbar
from components.pages.chat.view_selection import refresh_live_view
from components.pages.chat.view_state import (
    catch_and_defer_errors,
    get_open_chat_id,
    open_chat,
    render_deferred_error,
)
from components.session import run_settings, state
from components.widgets.file_progress import show_file_progress
from components.widgets.live_view import get_live_channel


@dataclass(frozen=True)
class PendingUpload:
    """Files that await indexing, and the question to ask afterwards."""

    chat_id: str
    question: str
    files: list[UploadedFile]


def render_chat_input(chat: ChatRow | None, has_turns: bool) -> None:
    """Render the chat input, below any deferred error and the toolbar.

    Args:
        chat: The open chat, if any.
        has_turns: Whether it has a question, so that the welcome view is not shown.
    """
    if rejections := get_live_channel().pop_rejected_questions():
        st.session_state.unsent_question = "\n".join(question for question, _ in rejections)
        st.session_state.deferred_error = rejections[-1][1]
    render_deferred_error()
    with st.empty():
        _process_pending_upload()
    with st.empty():
        _index_open_assistant()
    with st.empty():
        render_toolbar(chat.id if chat else "", has_turns)
    has_callback = "chat_box" in st.session_state
    if unsent_question := st.session_state.pop("unsent_question", None):
        st.session_state.chat_box = unsent_question
    submission = st.chat_input(
        "Ask a question",
        key="chat_box",
        accept_file="multiple",
        file_type=list(ATTACHMENT_SUFFIXES),
        on_submit=_handle_submission,
    )
    if submission and not has_callback:
        # The browser reconnected to a new session, so `_handle_submission` did not run.
        st.session_state.unsent_question = submission.text
        st.session_state.deferred_error = (
            "The connection was reset. Check the sidebar, then send the question again."
        )
        st.rerun()


def _handle_submission() -> None:
    submission = st.session_state.chat_box
    if submission.files:
        with catch_and_defer_errors():
            chat_id, _ = _get_or_create_chat(submission.text.strip() or submission.files[0].name)
            # Indexing is deferred to the script run, which can show a progress bar.
            st.session_state.setdefault("uploads", []).append(
                PendingUpload(chat_id, submission.text, submission.files)
            )
    elif submission.text.strip():
        submit_question(submission.text)
    if "deferred_error" in st.session_state:
        st.session_state.chat_box = submission.text


@catch_and_defer_errors()
def submit_question(question: str) -> None:
    """Start the runs for `question` in the open chat, or in a new chat that is deleted on failure."""
    chat_id, is_new_chat = _get_or_create_chat(question)
    try:
        _ask_with_sidebar_settings(chat_id, question)
    except ThoughtlineError:
        if is_new_chat:
            open_chat(None)
            chats.delete_chat(state.get_workspace(), chat_id)
        raise


def _ask_with_sidebar_settings(chat_id: str, question: str) -> None:
    """Until the user touches anything else, later questions reuse the settings and skip the script."""
    get_live_channel().question_handler = None  # If these settings fail, the previous ones must not stay.
    ask_question = partial(
        chats.ask_question,
        state.get_workspace(),
        chat_id,
        columns=run_settings.resolve_columns(chat_id),
        options=run_settings.build_options(),
    )
    ask_question(question)
    refresh_live_view(ask_question if chat_id == get_open_chat_id() else None)


def _get_or_create_chat(title: str) -> tuple[str, bool]:
    """Return the id of the open chat, and whether it had to be created with `title`."""
    workspace, chat_id = state.get_workspace(), get_open_chat_id()
    if chat_id and workspace.store.get_chat(workspace.owner, chat_id):
        return chat_id, False
    chat_id = workspace.store.create_chat(workspace.owner, workspace.redact_secrets(title))
    if assistant := state.get_selection().assistant:
        save_chat_binding(workspace, chat_id, ChatBinding(assistant.id))
    open_chat(chat_id)
    return chat_id, True


def _process_pending_upload() -> None:
    """Index the oldest upload, then ask its question. It stays pending if a rerun interrupts indexing."""
    uploads: list[PendingUpload] = st.session_state.get("uploads", [])
    if not uploads:
        return
    workspace, upload = state.get_workspace(), uploads[0]
    if not workspace.store.get_chat(workspace.owner, upload.chat_id):
        uploads.pop(0)
        st.rerun()
    error_messages = [
        error_message
        for file in upload.files
        if (error_message := _attach_uploaded_file(upload.chat_id, file))
    ]
    uploads.pop(0)
    try:
        if error_messages:
            raise FileError(" ".join(error_messages))
        if upload.question.strip():
            _ask_with_sidebar_settings(upload.chat_id, upload.question)
    except ThoughtlineError as error:
        st.session_state.deferred_error = str(error)
        st.session_state.chat_box = upload.question
    st.rerun()


def _attach_uploaded_file(chat_id: str, file: UploadedFile) -> str:
    """Return the error message, or "" on success."""
    directory = state.get_workspace().store.get_files_directory(chat_id)
    try:
        with show_file_progress() as report_progress:
            attach_file(
                directory, file.name, file.getvalue(), partial(report_progress, file.name), keep_source=True
            )
    except ThoughtlineError as error:
        return str(error)
    return ""


def _index_open_assistant() -> None:
    """Index any new files before the first question, whose callback could show no progress."""
    selection = state.get_selection()
    if selection.error:
        st.warning(escape_markdown(selection.error), icon=":material/warning:")
    elif selection.assistant:
        with catch_and_render_errors(), show_file_progress() as report_progress:
            index_assistant(state.get_workspace().settings, selection.assistant, report_progress)
