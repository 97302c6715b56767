"""Choose the columns of a comparison: a strategy, a model and an assistant for each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from agent.engine.context import Strategy
from agent.engine.custom_strategies import list_strategies, list_strategy_errors
from agent.providers import PROVIDERS, get_profile
from agent.runtime.assistants.library import list_assistants
from agent.runtime.visitor import VisitorWorkspace
from agent.values import ModelChoice, Provider
from components.escaping import escape_markdown, render_error
from components.session import sidebar_state, state
from components.session.sidebar_state import ColumnChoice
from components.session.widget_binding import bind_widget

ColumnField = Literal["strategy", "model", "assistant"]


@dataclass(frozen=True)
class ColumnEdit:
    """A change to one field of one column. An empty strategy removes the column."""

    index: int
    field: ColumnField
    column: ColumnChoice  # The column after the edit.

    def apply(self, columns: Sequence[ColumnChoice]) -> list[ColumnChoice]:
        """Return a copy of `columns` with this edit. An index past the end appends the column."""
        updated_columns = list(columns)
        if not self.column.strategy:
            del updated_columns[self.index : self.index + 1]
        elif self.index < len(updated_columns):
            change: dict[str, str] = {self.field: getattr(self.column, self.field)}
            updated_columns[self.index] = updated_columns[self.index].model_copy(update=change)
        else:
            updated_columns.append(self.column)
        return updated_columns


def render_column_picker(
    key_prefix: str,
    columns: Sequence[ColumnChoice],
    max_columns: int,
    save_edit: Callable[[ColumnEdit], None],
    side_by_side: bool = False,
) -> None:
    """Render one row for each column, and an empty row for adding another.

    Args:
        key_prefix: The widget key prefix, which distinguishes this picker's widget keys from those of other
            pickers.
        columns: The current selection, which is not modified.
        max_columns: The maximum column count. At this count, the empty row is omitted.
        save_edit: The edit callback, called with each change that the user makes.
        side_by_side: Whether a row's select boxes are horizontal and not stacked.
    """
    workspace = state.get_workspace()
    for error_message in list_strategy_errors(workspace.settings):
        render_error(error_message)
    assistant_names = {assistant.id: assistant.name for assistant in list_assistants(workspace).values()}
    options = _PickerOptions(
        list_strategies(workspace.settings, wait=False),
        list_usable_models(),
        {"": "The one chosen above", sidebar_state.NO_ASSISTANT: "None"} | assistant_names,
    )
    for index, column in enumerate([*columns, ColumnChoice(strategy="")][:max_columns]):
        _render_column_row(key_prefix, index, column, options, save_edit, side_by_side)


class _PickerOptions(NamedTuple):
    strategies: dict[str, Strategy]
    models: list[str]
    assistant_labels: dict[str, str]


def _render_column_row(
    key_prefix: str,
    index: int,
    column: ColumnChoice,
    options: _PickerOptions,
    save_edit: Callable[[ColumnEdit], None],
    side_by_side: bool,
) -> None:
    def bind_field(field: ColumnField, labels: Iterable[str] = ()) -> dict[str, Any]:
        return bind_widget(
            f"{key_prefix}-{field}-{index}-{hash(tuple(labels)):x}",  # A renamed option needs a new key.
            getattr(column, field),
            lambda value: save_edit(ColumnEdit(index, field, column.model_copy(update={field: value or ""}))),
        )

    strategy_container, model_container, assistant_container = (
        st.columns(3) if side_by_side else (st.container(),) * 3
    )
    titles = {name: strategy.title for name, strategy in options.strategies.items()}
    _render_selectbox(
        strategy_container,
        f"Column {index + 1}",
        {"": "None"} | titles if index else titles,
        column.strategy,
        bind_field("strategy", titles.values()),
    )
    if not column.strategy:
        return
    if (strategy := options.strategies.get(column.strategy)) and strategy.description:
        strategy_container.caption(escape_markdown(strategy.description))
    models = list(dict.fromkeys(["", column.model, *options.models]))
    model_container.selectbox(
        f"Model for column {index + 1}",
        models,
        index=models.index(column.model),
        format_func=lambda name: name or "The sidebar's model",
        accept_new_options=True,
        help="Choose one, or type provider:model, such as openai:gpt-6.2-sol.",
        **bind_field("model"),
    )
    label = f"Assistant for column {index + 1}"
    _render_selectbox(
        assistant_container,
        label,
        options.assistant_labels,
        column.assistant,
        bind_field("assistant", options.assistant_labels.values()),
    )


def _render_selectbox(
    container: DeltaGenerator, label: str, labels: dict[str, str], value: str, binding: dict[str, Any]
) -> None:
    """A stored `value` whose file has been deleted stays selected, so that the user can replace it."""
    labels = labels | {value: labels.get(value, f"{value} (missing)")}
    container.selectbox(label, list(labels), list(labels).index(value), labels.__getitem__, **binding)


def list_usable_models() -> list[str]:
    """Return "provider:model" suggestions for the providers that have an API key or need none."""
    workspace, model_names = state.get_workspace(), []
    for provider in list_providers():
        choice = sidebar_state.get_model_choice(provider)
        if not PROVIDERS[provider].key_variable or workspace.get_api_key(choice):
            model_names += [f"{provider}:{model}" for model in list_suggested_models(choice)]
    return model_names


def list_providers() -> list[Provider]:
    """Return the providers that the current user may select."""
    workspace = state.get_workspace()
    if isinstance(workspace, VisitorWorkspace):
        return workspace.list_allowed_providers()
    return list(PROVIDERS)


def list_suggested_models(choice: ModelChoice) -> list[str]:
    """Return the model names to list for the provider of `choice`: for a visitor, any allowlist."""
    workspace = state.get_workspace()
    if isinstance(workspace, VisitorWorkspace) and (
        allowed_models := workspace.list_allowed_models(choice.provider)
    ):
        return allowed_models
    return list(dict.fromkeys(filter(None, [choice.model, *get_profile(choice).models])))
