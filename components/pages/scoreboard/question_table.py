"""An editable table of questions whose rows persist while the widget is not rendered."""

from dataclasses import dataclass, field
from uuid import uuid4

import pandas as pd
import streamlit as st

HEADERS = ("Question", "Accepted answers")
BLANK_ROW_COUNT = 4

QuestionTableRow = dict[str, str | None]


@dataclass
class QuestionTable:
    """The edited rows, and the input and key of the editor that is currently rendered."""

    rows: list[QuestionTableRow] = field(default_factory=lambda: [{}] * BLANK_ROW_COUNT)
    # The editor reports edits relative to its input, and discards them if that input changes.
    input_rows: list[QuestionTableRow] = field(default_factory=list)
    widget_key: str = field(default_factory=lambda: uuid4().hex)


def render_question_editor(table: QuestionTable) -> list[list[str]]:
    """Render an editor that saves to `table`, and return the cells of each row in the order of HEADERS."""
    if table.widget_key not in st.session_state:  # The previous script run did not render the editor.
        table.input_rows, table.widget_key = table.rows, uuid4().hex
    input_rows, widget_key = table.input_rows, table.widget_key

    # A callback is required, since the rerun that delivers the last edit may not render the editor.
    def save_edits() -> None:
        edits = st.session_state[widget_key]
        table.rows = [
            row | edits["edited_rows"].get(index, {})
            for index, row in enumerate(input_rows)
            if index not in edits["deleted_rows"]
        ] + [dict(row) for row in edits["added_rows"]]

    st.data_editor(
        pd.DataFrame(_get_cells(input_rows), columns=HEADERS, dtype="string"),
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
        key=widget_key,
        on_change=save_edits,
        alt="Your questions",
    )
    return _get_cells(table.rows)


def _get_cells(rows: list[QuestionTableRow]) -> list[list[str]]:
    return [[row.get(header) or "" for header in HEADERS] for row in rows]
