"""The row above the chat input: the files, the offer to paste them in, and the prepared questions."""

from collections.abc import Sequence

import streamlit as st
from markupsafe import Markup

from agent import limits
from agent.attachments import Attachment, detach_file, list_attachments
from agent.engine.pasting import can_paste_files
from agent.engine.strategies import FULL_CONTEXT_NAME
from agent.text.formatting import format_count
from agent.text.truncation import truncate_to_line
from agent.workspace import Workspace
from components.escaping import escape_markdown
from components.pages.chat.assistants.rehearsal import render_keep_dialog
from components.pages.chat.dialogs import schedule_dialog
from components.rendering.markup import build_html, join_html
from components.session import run_settings, sidebar_state, state

FILES_CAPTION = "The agent can use these files. The model alone is told nothing of them."
MAX_LABEL_CHARACTERS = 160


def render_toolbar(chat_id: str, has_turns: bool) -> None:
    """Render the row, unless it would be empty.

    Args:
        chat_id: The open chat, or "" for a new one.
        has_turns: Whether the chat has a question. Until then the welcome view has the prepared questions.
    """
    workspace, selection = run_settings.get_file_workspace(chat_id), state.get_selection()
    assistant, files = selection.assistant, list_attachments(*workspace.file_directories)
    if not (files or (assistant and has_turns)):
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="toolbar"):
        with st.container(
            horizontal=True, vertical_alignment="center", gap="xsmall", width="content", key="attachments"
        ):
            _render_assistant_files([file for file in files if file.directory != workspace.files_directory])
            for file in (file for file in files if file.directory == workspace.files_directory):
                _render_chat_file(chat_id, file)
            if files and not assistant:
                st.caption(FILES_CAPTION, width="content")
            _render_pasting_button(workspace, assistant.definition.instructions if assistant else "")
            if assistant and selection.is_rehearsal and has_turns:
                arguments = (render_keep_dialog, assistant, chat_id)
                st.button(
                    "Keep as recordings",
                    type="primary",
                    size="small",
                    on_click=schedule_dialog,
                    args=arguments,
                )
        if assistant and has_turns and not selection.is_rehearsal:
            st.html(render_prepared_questions(assistant.definition.questions, "tl-question-row"))


def render_prepared_questions(questions: Sequence[str], css_class: str) -> Markup:
    """Return one HTML button for each prepared question. A widget for each would slow every rerun.

    Args:
        questions: The prepared questions of the open assistant.
        css_class: The CSS class that selects the layout.
    """
    buttons = join_html(
        build_html(
            t'<button type="button" class="tl-button" dir="auto" data-command="ask_prepared" '
            t'data-value="{question}" title="{question}">'
            t"{truncate_to_line(question, MAX_LABEL_CHARACTERS)}</button>"
        )
        for question in questions
    )
    return build_html(
        t'<div class="tl {css_class}" role="group" aria-label="Prepared questions">{buttons}</div>'
    )


def _render_assistant_files(files: Sequence[Attachment]) -> None:
    if files:
        with st.popover(format_count(len(files), "file"), icon=":material/attach_file:", size="small"):
            lines = (f"**{escape_markdown(file.name)}**: {escape_markdown(file.summary)}" for file in files)
            st.markdown("  \n".join(lines))
            st.caption(FILES_CAPTION)


def _render_chat_file(chat_id: str, file: Attachment) -> None:
    # Without a key, a popover's open state would transfer to the next file at its position.
    key = f"{chat_id}-{file.name}"
    with st.popover(
        escape_markdown(file.name), icon=":material/attach_file:", size="small", key=f"file-{key}"
    ):
        st.write(escape_markdown(file.summary))
        st.button("Remove", key=f"detach-{key}", on_click=detach_file, args=(file.directory, file.name))


def _render_pasting_button(workspace: Workspace, instructions: str) -> None:
    columns = run_settings.list_shown_columns()
    if len(columns) == limits.MAX_COLUMNS or any(column.strategy == FULL_CONTEXT_NAME for column in columns):
        return
    if can_paste_files(workspace, sidebar_state.get_model_choice(), instructions):
        st.button(
            "Add “Files pasted in”",
            icon=":material/balance:",
            size="small",
            help="A fairer test: a column with no tools, but with the whole files in its prompt.",
            on_click=_add_pasting_column,
        )


def _add_pasting_column() -> None:
    columns = [*run_settings.list_shown_columns(), sidebar_state.ColumnChoice(strategy=FULL_CONTEXT_NAME)]
    sidebar_state.set_preferences(columns=columns, compare=True)
    st.toast("“Files pasted in” answers from the next question on. “Ask again” adds it to an earlier one.")
