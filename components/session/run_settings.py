"""Resolve the sidebar's choices and the open assistant to the columns and options of a question."""

from dataclasses import replace

from agent.attachments import list_attachments
from agent.engine.run_request import AssistantSnapshot, Column, Options, build_column
from agent.errors import NotFoundError
from agent.runtime.assistants.columns import take_snapshot
from agent.runtime.assistants.library import find_assistant
from agent.runtime.visitor import VisitorWorkspace
from agent.toolbox.registry import filter_permitted_tools
from agent.values import ModelChoice
from agent.workspace import Workspace
from components.session import sidebar_state, state
from components.session.sidebar_state import NO_ASSISTANT, ColumnChoice


def resolve_column_model(choice: ColumnChoice) -> ModelChoice:
    """Return the model of the column `choice`: its own, else its own assistant's, else the sidebar's.

    Raises:
        ModelError: A visitor may not use the model. No other model is substituted.
        NotFoundError: The column's assistant has been deleted.
    """
    workspace, model = state.get_workspace(), sidebar_state.get_model_choice()
    if choice.model:
        return sidebar_state.resolve_model_name(choice.model, model.provider)
    if choice.assistant not in ("", NO_ASSISTANT):
        model = sidebar_state.resolve_assistant_model(find_assistant(workspace, choice.assistant)) or model
    return workspace.authorize_model(model) if isinstance(workspace, VisitorWorkspace) else model


def resolve_column(choice: ColumnChoice, default_assistant: AssistantSnapshot | None = None) -> Column:
    """Return a column with its strategy, model and assistant resolved.

    Args:
        choice: The column as the user selected it.
        default_assistant: The assistant of a column that names none.

    Raises:
        ThoughtlineError: The model is not allowed, or the strategy, the assistant or a file is missing.
    """
    workspace = state.get_workspace()
    column = build_column(choice.strategy, resolve_column_model(choice), workspace.settings)
    if choice.assistant == NO_ASSISTANT:
        return column
    if choice.assistant:
        return replace(
            column, assistant=take_snapshot(workspace, find_assistant(workspace, choice.assistant))
        )
    return replace(column, assistant=default_assistant)


def resolve_columns(chat_id: str = "") -> list[Column]:
    """Return the columns to run for a question in `chat_id`. One that would paste no file is omitted.

    Raises:
        ThoughtlineError: As `resolve_column` does.
    """
    workspace, shown_assistant = state.get_workspace(), state.get_selection().assistant
    selection, snapshot = state.get_selection(reload=True), None
    if shown_assistant and not selection.assistant:
        raise NotFoundError(f"{shown_assistant.name} was deleted or no longer loads. Check the sidebar.")
    if selection.assistant:
        snapshot = take_snapshot(workspace, selection.assistant)
        tools = snapshot.tools if selection.tools is None else selection.tools
        snapshot = replace(snapshot, tools=tools, max_steps=None)  # The sidebar has the step limit.
    columns = [resolve_column(choice, snapshot) for choice in list_shown_columns()]
    chat_workspace = workspace.bind_chat(chat_id) if chat_id else workspace
    return [column for column in columns if not _is_missing_files(chat_workspace, column)] or columns


def list_shown_columns() -> list[ColumnChoice]:
    """Return the sidebar's columns: only the first if comparison is off."""
    preferences = sidebar_state.get_preferences()
    return preferences.columns if preferences.compare else preferences.columns[:1]


def list_assistant_tools() -> tuple[str, ...] | None:
    """Return the open assistant's tools with this tab's changes, or None if the enabled tools apply."""
    selection = state.get_selection()
    names = selection.assistant.definition.tools if selection.assistant else None
    if selection.tools is None and names is not None:
        return filter_permitted_tools(state.get_workspace(), names, wait=False)
    return selection.tools


def get_file_workspace(chat_id: str = "") -> Workspace:
    """Return the workspace with the files of `chat_id`, if it is given, and those of the open assistant."""
    workspace, assistant = state.get_workspace(), state.get_selection().assistant
    workspace = workspace.bind_assistant(assistant.key if assistant else "")
    return workspace.bind_chat(chat_id) if chat_id else workspace


def build_options() -> Options:
    """Return the run options selected in the sidebar."""
    preferences = sidebar_state.get_preferences()
    max_steps = preferences.max_steps or state.get_workspace().settings.max_steps
    return Options(max_steps, step_by_step=preferences.step_by_step)


def _is_missing_files(workspace: Workspace, column: Column) -> bool:
    if not column.strategy_info.prompt.pastes_files:
        return False
    workspace = workspace.bind_assistant(column.assistant_key)
    return not list_attachments(*workspace.file_directories)
