"""The Answers tab: a table of all answers, and the score overrides and traces of the selected question."""

import pandas as pd
import streamlit as st

from agent.evaluation.report import Report, ReportRow, ScoredResult
from agent.evaluation.scoreboard import (
    Cell,
    Scoreboard,
    format_column_labels,
    load_result_trace,
    override_score,
)
from agent.text.formatting import format_count
from agent.workspace import Workspace
from components.escaping import escape_markdown
from components.pages.scoreboard.table_cells import format_accepted_answers, format_cell
from components.rendering.turn import render_static_turns
from components.widgets.live_view import render_html

VERDICT_PREFIXES = {"right": "✓ ", "wrong": "✗ ", "": ""}
CELL_STYLES_BY_PREFIX = {"✓": "background-color: #22c55e22", "✗": "background-color: #ef444422"}
MAX_STYLED_ROWS = 500  # Styling takes time per cell, and the prefixes show the verdict without it.
MAX_VISIBLE_ROWS = 7.5  # A partly visible row indicates that the table scrolls.
ROW_HEIGHT_PIXELS = 35
TABLE_BORDER_PIXELS = 3


def render_answers(workspace: Workspace, report: Report) -> None:
    """Render the table of answers, and the details of the selected question below it.

    Args:
        workspace: The user's workspace, which supplies the traces, and stores the user's score overrides.
        report: The scored results, with at least one row.
    """
    scoreboard = report.scoreboard
    labels = format_column_labels(scoreboard.columns, use_titles=True)
    question_number_key = f"opened-{scoreboard.id}"
    disagreement_rows = [row for row in report.rows if row.has_disagreement]
    is_filtered = st.toggle("Only where they disagree", key=f"disagree-{scoreboard.id}")
    rows = disagreement_rows if is_filtered else report.rows
    st.caption(
        f"They disagree on {format_count(len(disagreement_rows), 'question')}. Click a row to open it below."
    )
    if rows:
        _render_answer_table(rows, labels, question_number_key)
    st.session_state.setdefault(question_number_key, rows[0].number if rows else 1)
    with st.container(border=True):
        with st.container(horizontal=True, gap="medium"):
            question_number = st.number_input(
                "Open question", 1, len(report.rows), key=question_number_key, width=150
            )
            selected_row = report.rows[question_number - 1]
            for column_index, entry in enumerate(selected_row.entries):
                if entry and not entry.result.error:
                    cell = (selected_row.number - 1, column_index)
                    _render_override_control(workspace, scoreboard, cell, labels[column_index], entry)
        accepted_text = " or ".join(f"“{answer}”" for answer in selected_row.question.accepted_answers)
        st.caption(
            escape_markdown(
                f"Accepted answer: {accepted_text or 'none was given'}. "
                "Change any mark that you disagree with."
            )
        )
    _render_row_traces(workspace, selected_row)


def _render_answer_table(rows: list[ReportRow], labels: list[str], question_number_key: str) -> None:
    question_numbers = tuple(row.number for row in rows)
    # A selection holds row indexes, so the key changes with the rows to discard it.
    table_key = f"table-{question_number_key}-{hash(question_numbers)}"

    def select_question() -> None:
        for row_index, _ in st.session_state[table_key].selection.cells:
            st.session_state[question_number_key] = question_numbers[row_index]

    table = pd.DataFrame(
        [
            [
                row.number,
                format_cell(row.question.text),
                format_accepted_answers(row.question),
                *map(_format_answer_cell, row.entries),
            ]
            for row in rows
        ],
        columns=["No.", "Question", "Accepted", *labels],
    )
    st.dataframe(
        table.style.map(_get_cell_style, subset=pd.Index(labels)) if len(rows) <= MAX_STYLED_ROWS else table,
        height=round(ROW_HEIGHT_PIXELS * (min(len(rows), MAX_VISIBLE_ROWS) + 1)) + TABLE_BORDER_PIXELS,
        hide_index=True,
        column_config={
            "No.": st.column_config.Column(width=40),
            "Question": st.column_config.Column(width=360),
            **{label: st.column_config.TextColumn(width=170) for label in ["Accepted", *labels]},
        },
        key=table_key,
        on_select=select_question,
        selection_mode="single-cell",
        alt="Each question, with each strategy's answer",
    )


def _get_cell_style(cell_text: object) -> str:
    return CELL_STYLES_BY_PREFIX.get(str(cell_text)[:1], "")


def _format_answer_cell(entry: ScoredResult | None) -> str:
    if entry is None:
        return ""
    if entry.result.error:
        return "(service error)"
    return format_cell(VERDICT_PREFIXES[entry.verdict] + (entry.result.answer or "(no answer)"))


def _render_row_traces(workspace: Workspace, row: ReportRow) -> None:
    traces = [load_result_trace(workspace, entry.result) for entry in row.entries if entry]
    if not traces:
        st.caption("This question has not been answered yet.")
        return
    # turn.js restores open panels by id, so the ids must differ between questions.
    [html] = render_static_turns([traces], f"shown-{traces[0].started.at}")
    render_html(html, "row_traces")


def _render_override_control(
    workspace: Workspace, scoreboard: Scoreboard, cell: Cell, label: str, entry: ScoredResult
) -> None:
    widget_key = f"mark-{scoreboard.id}-{cell}-{entry.verdict}-{entry.is_overridden}"

    def save_override() -> None:
        selected_verdict = st.session_state[widget_key]
        is_correct = None if selected_verdict is None else selected_verdict == "right"
        # Selecting the automatic verdict clears the override, which restores any partial credit.
        override = None if is_correct == entry.automatic_exact_match else is_correct
        override_score(workspace, scoreboard, cell, override)

    st.segmented_control(
        escape_markdown(label) + (" :violet-badge[marked by you]" if entry.is_overridden else ""),
        ["right", "wrong"],
        default=entry.verdict or None,
        required=entry.automatic_exact_match is not None,
        format_func=lambda verdict: VERDICT_PREFIXES[verdict] + verdict.capitalize(),
        key=widget_key,
        on_change=save_override,
    )
