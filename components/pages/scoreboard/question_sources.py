"""The form's sources of questions: the sample dataset, an uploaded file or an editable table."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from agent.errors import ThoughtlineError
from agent.evaluation.dataset import (
    DATASET_SUFFIXES,
    Question,
    build_questions,
    read_questions,
    split_answers,
)
from agent.text.formatting import format_count
from components.escaping import render_error
from components.pages.scoreboard.draft import ScoreboardDraft, bind_field
from components.pages.scoreboard.question_table import render_question_editor
from components.pages.scoreboard.table_cells import format_accepted_answers, format_cell
from components.pages.scoreboard.uploads import render_file_uploader

SAMPLE_PATH = Path(__file__).with_name("sample.csv")
MAX_PREVIEW_ROWS = 200


def render_question_source(draft: ScoreboardDraft) -> tuple[str, list[Question]]:
    """Render the source that `draft` selects. Return its name and its questions, or none if it is invalid."""
    renderers_by_label = {
        "Use the sample": _render_sample_source,
        "Upload a file": _render_file_source,
        "Type them": _render_table_source,
    }
    selected_label = draft.source or next(iter(renderers_by_label))
    st.segmented_control(
        "Where from",
        list(renderers_by_label),
        default=selected_label,
        required=True,
        label_visibility="collapsed",
        **bind_field(draft, "source", selected_label),
    )
    try:
        return renderers_by_label[selected_label](draft)
    except ThoughtlineError as error:
        render_error(error)
        return "", []


def _render_sample_source(_: ScoreboardDraft) -> tuple[str, list[Question]]:
    questions = read_questions(SAMPLE_PATH.name, SAMPLE_PATH.read_bytes())
    _render_preview(questions)
    return "Sample questions", questions


def _render_file_source(draft: ScoreboardDraft) -> tuple[str, list[Question]]:
    render_file_uploader("A CSV, TSV, Excel or JSON Lines file", draft.question_file, DATASET_SUFFIXES)
    if not draft.question_file.files:
        st.caption(
            "It needs a column named **question**. A column named **answer** holds the accepted answer, "
            "or several with | between them."
        )
        st.download_button(
            "Download the sample as a template",
            SAMPLE_PATH.read_bytes(),
            "questions.csv",
            type="tertiary",
            icon=":material/download:",
            on_click="ignore",
        )
        return "", []
    [file] = draft.question_file.files
    # The parsed questions are cached by file id, so that a rerun does not parse the file again.
    cached_file_id, questions = st.session_state.get("questions_read", ("", []))
    if cached_file_id != file.file_id:
        with st.spinner("Reading the file…"):
            questions = read_questions(file.name, file.getvalue())
            st.session_state.questions_read = file.file_id, questions
    _render_preview(questions)
    return file.name, questions


def _render_table_source(draft: ScoreboardDraft) -> tuple[str, list[Question]]:
    st.caption("Type or paste your questions. Put | between several accepted answers, or give none.")
    cell_rows = render_question_editor(draft.question_table)
    parsed_rows = [(question_text, split_answers(answers_text)) for question_text, answers_text in cell_rows]
    has_text = any(cell.strip() for row in cell_rows for cell in row)
    return "Typed questions", build_questions("the table", parsed_rows) if has_text else []


def _render_preview(questions: Sequence[Question]) -> None:
    preview_questions = questions[:MAX_PREVIEW_ROWS]
    table = {
        "Question": [format_cell(question.text) for question in preview_questions],
        "Accepted answers": [format_accepted_answers(question) for question in preview_questions],
    }
    st.dataframe(
        table, height=230 if len(preview_questions) > 5 else "content", alt="The questions to be asked"
    )
    if unlabelled_count := sum(not question.accepted_answers for question in questions):
        st.caption(
            f"No accepted answer for {unlabelled_count:,} of {format_count(len(questions), 'question')}: "
            "those answers are laid side by side, for you to mark."
        )
