"""The dialogs that edit a question and delete a turn."""

import streamlit as st

from agent.errors import InputError
from agent.runtime import turns
from agent.store.store import RunRow
from agent.text.truncation import truncate_to_line
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.dialogs import get_dialog_key
from components.session import run_settings, state

MAX_QUOTED_CHARACTERS = 120


def ask_new_version(run_row: RunRow, question: str) -> None:
    """Start a new version of a turn, with the sidebar's settings. The earlier version is kept.

    Args:
        run_row: Any run of the turn.
        question: The original question, or an edited one.

    Raises:
        ThoughtlineError: If `question` is blank, or `revise_turn` fails.
    """
    if not question.strip():
        raise InputError("The question is empty. Type one, or close this dialog.")
    turns.revise_turn(
        state.get_workspace(),
        run_row.chat_id,
        run_row.turn,
        question,
        run_settings.resolve_columns(run_row.chat_id),
        run_settings.build_options(),
    )


@st.dialog("Edit the question", width="medium", on_dismiss="rerun")
@catch_and_render_errors()
def render_edit_dialog(run_row: RunRow) -> None:
    """Show the question of `run_row` in a form, and ask the edited one on submission."""
    with st.form(get_dialog_key(), border=False):
        question = st.text_area("Question", run_row.question, height="content")
        st.caption("The present answers are kept as an earlier version.")
        if st.form_submit_button("Ask", type="primary"):
            ask_new_version(run_row, question)
            st.rerun()


@st.dialog("Delete this question?", on_dismiss="rerun")
@catch_and_render_errors()
def render_delete_dialog(run_row: RunRow) -> None:
    """Ask for confirmation, then delete the turn of `run_row`."""
    question = escape_markdown(truncate_to_line(run_row.question, MAX_QUOTED_CHARACTERS))
    st.write(f"“{question}” will be deleted for good, with its answers, versions and branches.")
    if st.button("Delete for good", type="primary"):
        turns.delete_turn(state.get_workspace(), run_row.chat_id, run_row.turn)
        st.rerun()
