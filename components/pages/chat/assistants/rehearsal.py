"""Rehearse an assistant: ask its prepared questions in a new chat, then keep runs as recordings."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from agent import limits
from agent.errors import LimitError
from agent.runtime import archive, chats
from agent.runtime.assistants import editing
from agent.runtime.assistants.chat_binding import ChatBinding, save_chat_binding
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.recordings import Recording, get_question, load_recordings, save_recordings
from agent.text.truncation import truncate_to_line
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.chat.dialogs import get_dialog_key
from components.pages.chat.view_state import catch_and_defer_errors, open_assistant, open_chat
from components.rendering import labels
from components.session import run_settings, state
from components.widgets.file_progress import show_file_progress

MAX_LABEL_CHARACTERS = 140


@st.dialog("Rehearse", width="medium", on_dismiss="rerun")
@catch_and_render_errors()
def render_rehearse_dialog(assistant: Assistant) -> None:
    """Let the user choose among the prepared questions of `assistant`, and ask them in a new chat."""
    questions = list(dict.fromkeys(assistant.definition.questions))
    recorded_questions = set(map(get_question, load_recordings(assistant).turns))
    unrecorded_questions = [question for question in questions if question not in recorded_questions]
    default_questions = (unrecorded_questions or questions)[: limits.MAX_QUEUED_QUESTIONS]
    st.write(
        "These are asked in order in a new chat. Ask any of them again, then keep the runs that you like."
    )
    with st.form(get_dialog_key(), border=False):
        selected_questions = [
            question
            for index, question in enumerate(questions)
            if _render_checkbox(
                index, question, "recorded" * (question in recorded_questions), question in default_questions
            )
        ]
        if not st.form_submit_button("Ask these questions", type="primary"):
            return
    if not 1 <= len(selected_questions) <= limits.MAX_QUEUED_QUESTIONS:
        raise LimitError(
            f"Choose between 1 and {limits.MAX_QUEUED_QUESTIONS} questions, not {len(selected_questions)}. "
            "A later rehearsal can add more."
        )
    _start_rehearsal(assistant, selected_questions)
    st.rerun()


def _start_rehearsal(assistant: Assistant, questions: Sequence[str]) -> None:
    workspace, columns = state.get_workspace(), run_settings.resolve_columns()
    options = replace(run_settings.build_options(), step_by_step=False)
    chat_id = workspace.store.create_chat(workspace.owner, f"Rehearsal: {assistant.name}")
    save_chat_binding(workspace, chat_id, ChatBinding(assistant.id, is_rehearsal=True))
    open_chat(chat_id)
    with catch_and_defer_errors():  # The questions before a quota error still run.
        for question in questions:
            chats.ask_question(workspace, chat_id, question, columns, options)


@st.dialog("Keep as recordings", width="medium", on_dismiss="rerun")
@catch_and_render_errors()
def render_keep_dialog(assistant: Assistant, chat_id: str) -> None:
    """Let the user choose the turns to save, from a chat and from the earlier recordings.

    Args:
        assistant: Receives the recordings. If it is not the user's own, a copy of it does.
        chat_id: A chat with that assistant. Its answered turns replace recordings of the same questions.
    """
    workspace = state.get_workspace()
    # A snapshot, since a turn that ends while the dialog is open must not be saved unseen.
    snapshot_key, snapshot = st.session_state.get("keep_snapshot", ("", None))
    if snapshot_key != get_dialog_key():
        snapshot = archive.build_archive(workspace, "", workspace.store.list_runs(workspace.owner, chat_id))
        st.session_state.keep_snapshot = get_dialog_key(), snapshot
    ended_turns = [runs for runs in snapshot.turns if all(run.trace.ended for run in runs)]
    st.write("Recordings play in Present with no key, model or network.")
    if pending_count := len(snapshot.turns) - len(ended_turns):
        st.info(f"Not answered yet, and so not listed: {pending_count} of {len(snapshot.turns)} questions.")
    with st.form(get_dialog_key(), border=False):
        new_recordings = _render_recording_choices("From this chat", ended_turns)
        earlier_recordings = _render_recording_choices(
            "Recorded earlier. A run kept above replaces that of the same question.",
            load_recordings(assistant).turns,
        )
        if assistant.origin != "own":
            st.caption("They are saved in a copy of this assistant, which is yours.")
        if not st.form_submit_button("Save recordings", type="primary"):
            return
    if assistant.origin != "own":
        with show_file_progress() as report_progress:
            assistant = editing.copy_assistant(workspace, assistant, report_progress)
    recordings_by_question = {get_question(runs): runs for runs in (*earlier_recordings, *new_recordings)}
    save_recordings(assistant, list(recordings_by_question.values()))
    open_assistant(assistant.id)
    st.rerun()


def _render_recording_choices(heading: str, recordings: Sequence[Recording]) -> list[Recording]:
    """Return the checked recordings. One with an unanswered column is unchecked at first."""
    if recordings:
        st.caption(heading)
    selected_recordings = []
    for index, runs in enumerate(recordings):
        traces = [run.trace for run in runs]
        is_answered = all(trace.answer for trace in traces)
        note = labels.format_models_and_date(traces) + ", not every column answered" * (not is_answered)
        if _render_checkbox(f"{heading}-{index}", get_question(runs), note, is_answered):
            selected_recordings.append(runs)
    return selected_recordings


def _render_checkbox(key: object, question: str, note: str, is_checked: bool) -> bool:
    label = escape_markdown(truncate_to_line(question, MAX_LABEL_CHARACTERS))
    label += f" :gray[· {escape_markdown(note)}]" if note else ""
    return st.checkbox(label, is_checked, key=f"{get_dialog_key()}-{key}")
