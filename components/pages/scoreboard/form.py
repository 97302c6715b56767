"""The form that creates a scoreboard from questions, columns and run options."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from agent.attachments import ATTACHMENT_SUFFIXES, attach_file
from agent.engine.run_request import Column, Options
from agent.engine.strategies import FULL_CONTEXT_NAME
from agent.errors import ThoughtlineError
from agent.evaluation.dataset import Question
from agent.evaluation.job import start_evaluation
from agent.evaluation.scoreboard import MAX_SCOREBOARD_COLUMNS, create_scoreboard, format_scoreboard_title
from agent.runtime.assistants.library import list_assistants
from agent.text.formatting import format_count
from agent.workspace import Workspace
from components.escaping import render_error
from components.pages.scoreboard.advanced_options import render_question_range, render_run_options
from components.pages.scoreboard.draft import AdvancedDraft, ScoreboardDraft, get_draft
from components.pages.scoreboard.question_sources import render_question_source
from components.pages.scoreboard.uploads import render_file_uploader
from components.session import run_settings, state
from components.widgets.assistant_picker import render_assistant_picker
from components.widgets.column_picker import ColumnEdit, render_column_picker
from components.widgets.file_progress import show_file_progress


def render_scoreboard_form(workspace: Workspace) -> None:
    """Render the form. On submission, create a scoreboard in `workspace`, start it and open it."""
    st.header("Does the agent beat the model alone?", anchor=False)
    st.markdown(
        "One answer can be luck. Ask many questions in each way, and see which is right more often, "
        "what it costs, and whether the difference could be chance."
    )
    draft = get_draft()
    with st.card("1\\. The questions"):
        dataset_name, all_questions = render_question_source(draft)
    with st.card("2\\. The ways to answer them"):
        _render_column_fields(draft)
    with st.expander("Advanced"):
        skip_count, questions = render_question_range(draft.advanced, all_questions)
        options = render_run_options(draft.advanced, workspace, all_questions)
        render_file_uploader(
            "Documents and tables for the agent",
            draft.advanced.documents,
            ATTACHMENT_SUFFIXES,
            accept_multiple_files=True,
            help_text="Strategies with tools can search these. The model alone is told nothing of them.",
        )
    with st.bottom:
        if _render_start_button(len(questions), len(draft.columns)):
            title = format_scoreboard_title(dataset_name, skip_count, len(questions), len(all_questions))
            try:
                _start_scoreboard(workspace, title, questions, options, draft)
            except ThoughtlineError as error:
                render_error(error)


def _render_column_fields(draft: ScoreboardDraft) -> None:
    def save_edit(edit: ColumnEdit) -> None:
        draft.columns = edit.apply(draft.columns)

    if not (assistant := list_assistants(state.get_workspace()).get(draft.assistant)):
        draft.assistant = ""  # It may have been deleted.
    render_assistant_picker("scoreboard-assistant", draft.assistant, partial(setattr, draft, "assistant"))
    render_column_picker("scoreboard", draft.columns, MAX_SCOREBOARD_COLUMNS, save_edit, side_by_side=True)
    has_files = draft.advanced.documents.files or (assistant and assistant.definition.files)
    if has_files and all(column.strategy != FULL_CONTEXT_NAME for column in draft.columns):
        st.caption(
            "The model alone is told nothing of the files. If they fit, “Files pasted in” is a fairer test."
        )


def _resolve_columns(draft: ScoreboardDraft) -> list[Column]:
    """A step limit or tools that the form sets take precedence over those of an assistant."""
    advanced, columns = draft.advanced, []
    for choice in draft.columns:
        column = run_settings.resolve_column(
            choice.model_copy(update={"assistant": choice.assistant or draft.assistant})
        )
        if assistant := column.assistant:
            tools = assistant.tools if advanced.use_chat_tools else None
            max_steps = None if advanced.max_steps else assistant.max_steps
            column = replace(column, assistant=replace(assistant, tools=tools, max_steps=max_steps))
        columns.append(column)
    return columns


def _render_start_button(question_count: int, column_count: int) -> bool:
    """Return whether the button was clicked."""
    with st.container(horizontal=True, vertical_alignment="center"):
        is_clicked = st.button(
            "Start scoring", type="primary", icon=":material/play_arrow:", disabled=not question_count
        )
        if question_count:
            st.caption(
                f"{format_count(question_count, 'question')} in {format_count(column_count, 'way')}. "
                "You can stop and carry on later."
            )
    return is_clicked


def _start_scoreboard(
    workspace: Workspace,
    title: str,
    questions: list[Question],
    options: Options,
    draft: ScoreboardDraft,
) -> None:
    def attach_documents(files_directory: Path) -> None:
        with show_file_progress() as report_progress:
            for file in draft.advanced.documents.files:
                attach_file(files_directory, file.name, file.getvalue(), partial(report_progress, file.name))

    with st.spinner("Starting…"):
        columns = _resolve_columns(draft)
        scoreboard = create_scoreboard(workspace, title, questions, columns, options, attach=attach_documents)
        start_evaluation(workspace, scoreboard)
        # The section is collapsed, so its values would otherwise apply to the next scoreboard unnoticed.
        draft.advanced = AdvancedDraft()
    st.query_params.from_dict({"board": scoreboard.id})
    st.rerun()
