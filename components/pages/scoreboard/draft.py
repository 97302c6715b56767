"""The form's values, stored outside its widgets since Streamlit discards an unrendered widget's state."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from components.pages.scoreboard.question_table import QuestionTable
from components.pages.scoreboard.uploads import UploaderState
from components.session.sidebar_state import ColumnChoice
from components.session.widget_binding import bind_widget


@dataclass
class AdvancedDraft:
    """The values of the Advanced section. None means that the user has not overridden the default."""

    skip: int = 0
    limit: int | None = None
    answer_form: str | None = None
    max_steps: int | None = None
    allow_queries: bool = False
    use_chat_tools: bool = True
    tools: list[str] | None = None
    documents: UploaderState = field(default_factory=UploaderState)


@dataclass
class ScoreboardDraft:
    """The values of the whole form."""

    source: str | None = None  # The label of the question source, or None for the first one.
    question_file: UploaderState = field(default_factory=UploaderState)
    question_table: QuestionTable = field(default_factory=QuestionTable)
    assistant: str = ""  # The id of the assistant of each column that names none.
    columns: list[ColumnChoice] = field(
        default_factory=lambda: [ColumnChoice(strategy="react"), ColumnChoice(strategy="direct")]
    )
    advanced: AdvancedDraft = field(default_factory=AdvancedDraft)


def get_draft() -> ScoreboardDraft:
    """Return the session's draft, creating it on first use."""
    draft: ScoreboardDraft = st.session_state.setdefault("scoreboard_draft", ScoreboardDraft())
    return draft


def bind_field(
    draft: ScoreboardDraft | AdvancedDraft, field_name: str, value: object, clearable: bool = False
) -> dict[str, Any]:
    """Return `key` and `on_change` for a widget that saves its edits to a draft.

    Args:
        draft: The form's state, which receives the user's edits.
        field_name: The attribute of `draft` to set, which is also part of the widget key.
        value: The value to show: that of the attribute, or the default that replaces None.
        clearable: Whether the widget is a number input that the user may leave empty.
    """
    return bind_widget(f"scoreboard-{field_name}", value, partial(setattr, draft, field_name), clearable)
