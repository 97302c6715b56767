"""The sidebar's choices of model, columns and step limit: the stored ones, and the open assistant's."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import streamlit as st
from pydantic import BaseModel

from agent.engine.custom_strategies import list_strategies
from agent.engine.run_request import parse_model
from agent.engine.strategies import STRATEGIES
from agent.errors import ModelError
from agent.runtime.assistants.columns import is_model_configured
from agent.runtime.assistants.directory import Assistant
from agent.runtime.visitor import VisitorWorkspace
from agent.text.formatting import format_slug
from agent.values import ModelChoice, Provider
from agent.workspace import Workspace
from components.server import mode
from components.session.assistant_selection import AssistantSelection
from components.session.state import get_selection, get_workspace

PREFERENCES_KIND = "preferences"
NO_ASSISTANT = "."  # No assistant has this id.
_preferences_lock = threading.Lock()


class ColumnChoice(BaseModel):
    """One column of a comparison as selected in the sidebar, before its model is resolved."""

    strategy: str
    model: str = ""  # As "provider:model"; empty means the sidebar's model.
    assistant: str = ""  # An assistant's id, or NO_ASSISTANT; empty means the open one.


class Preferences(BaseModel):
    """The sidebar's stored values. None means that the value in the settings applies."""

    configured: dict[str, object] = {}  # The settings under which the choices were made.
    provider: Provider | None = None
    models: dict[Provider, ModelChoice] = {}
    max_steps: int | None = None
    compare: bool = True
    columns: list[ColumnChoice] = [ColumnChoice(strategy="react"), ColumnChoice(strategy="direct")]
    step_by_step: bool = False


def get_preferences() -> Preferences:
    """Return the values that this tab's sidebar shows, which include those that the open assistant sets."""
    selection = get_selection()
    return _get_tab_preferences().model_copy(update=_list_assistant_values(selection) | selection.overrides)


def _get_tab_preferences() -> Preferences:
    """Return this tab's copy, which is loaded once so that a run uses the values that the tab shows."""
    if PREFERENCES_KIND not in st.session_state:
        st.session_state[PREFERENCES_KIND] = _load_preferences(get_workspace())
    preferences: Preferences = st.session_state[PREFERENCES_KIND]
    return preferences


def list_assistant_columns(assistant: Assistant) -> list[ColumnChoice]:
    """Return the columns that `assistant` lists, whether or not their strategies exist here."""
    items = (item.partition("@") for item in assistant.definition.strategies)
    return [ColumnChoice(strategy=format_slug(name), model=model) for name, _, model in items]


def is_strategy_available(column: ColumnChoice) -> bool:
    """Return whether the strategy of `column` is built in or in one of the user's files."""
    return column.strategy in STRATEGIES or column.strategy in list_strategies(mode.get_settings())


def _list_assistant_values(selection: AssistantSelection) -> dict[str, Any]:
    """Return the fields of `Preferences` that the open assistant sets."""
    if not selection.assistant:
        return {}
    definition = selection.assistant.definition
    values: dict[str, Any] = {"max_steps": definition.max_steps} if definition.max_steps else {}
    columns = [
        column for column in list_assistant_columns(selection.assistant) if is_strategy_available(column)
    ]
    if columns:
        values |= {"compare": True, "columns": columns}
    return values


def _load_preferences(workspace: Workspace) -> Preferences:
    stored_preferences = Preferences.model_validate(
        workspace.get_records(PREFERENCES_KIND).get("sidebar", {})
    )
    configured_defaults = asdict(workspace.settings.resolve_model()) | {
        "max_steps": workspace.settings.max_steps
    }
    if stored_preferences.configured == configured_defaults:
        return stored_preferences
    # The settings changed, for example by a new API key or model, so they override the stored choices.
    return stored_preferences.model_copy(
        update={"configured": configured_defaults, "provider": None, "models": {}, "max_steps": None}
    )


def update_preferences(get_changes: Callable[[Preferences], dict[str, Any]]) -> None:
    """Apply `get_changes` to this tab's copy and, separately, to the record that other tabs also write.

    A field that the open assistant sets changes only in this tab, for as long as the assistant is open.
    """
    workspace, selection, changes = get_workspace(), get_selection(), get_changes(get_preferences())
    if changes.keys() <= _list_assistant_values(selection).keys():
        selection.overrides |= changes
        return
    st.session_state[PREFERENCES_KIND] = _get_tab_preferences().model_copy(update=changes)
    with _preferences_lock:
        stored_preferences = _load_preferences(workspace)
        stored_preferences = stored_preferences.model_copy(update=get_changes(stored_preferences))
        workspace.get_records(PREFERENCES_KIND)["sidebar"] = stored_preferences.model_dump(mode="json")


def set_preferences(**changes: object) -> None:
    """Set the fields of `Preferences` named in `changes`, in this tab and in the store."""
    update_preferences(lambda _: changes)


def select_provider(provider: Provider) -> None:
    """Select `provider` in the sidebar, in place of any model of the open assistant."""
    if _get_selected_assistant_model():
        get_selection().is_model_overridden = True
    set_preferences(provider=provider)


def update_model_choice(provider: Provider, **changes: Any) -> None:
    """Update and store the model settings of one provider.

    Args:
        provider: The provider whose choice is updated, which need not be the selected one.
        **changes: New values for fields of `ModelChoice`.
    """

    def get_changes(preferences: Preferences) -> dict[str, Any]:
        choice = replace(_resolve_model(preferences, provider), **changes)
        return {"models": preferences.models | {provider: choice}}

    update_preferences(get_changes)
    if "model" in changes and _get_selected_assistant_model():
        select_provider(provider)


def get_model_choice(provider: Provider | None = None) -> ModelChoice:
    """Return the sidebar's model settings for `provider`, by default the selected one."""
    assistant_model = _get_selected_assistant_model()
    if assistant_model and provider in (None, assistant_model.provider):
        return assistant_model
    return _resolve_model(_get_tab_preferences(), provider)


def resolve_assistant_model(assistant: Assistant) -> ModelChoice | None:
    """Return the model of `assistant`, or None if it names none or this user cannot use it."""
    if model_name := assistant.definition.model_name:
        with suppress(ModelError):
            choice = resolve_model_name(model_name, _resolve_model(_get_tab_preferences(), None).provider)
            return choice if is_model_configured(get_workspace(), choice) else None
    return None


def _get_selected_assistant_model() -> ModelChoice | None:
    selection = get_selection()
    if not selection.assistant or selection.is_model_overridden:
        return None
    return resolve_assistant_model(selection.assistant)


def _resolve_model(preferences: Preferences, provider: Provider | None) -> ModelChoice:
    workspace = get_workspace()
    if isinstance(workspace, VisitorWorkspace):
        default_model = workspace.shared_models[0]
    else:
        default_model = workspace.settings.resolve_model()
    provider = provider or preferences.provider or default_model.provider
    choice = preferences.models.get(provider)
    if choice is None:
        is_default_provider = provider == default_model.provider
        choice = default_model if is_default_provider else workspace.settings.resolve_model(provider)
    return workspace.resolve_allowed_model(choice) if isinstance(workspace, VisitorWorkspace) else choice


def resolve_model_name(name: str, default_provider: Provider) -> ModelChoice:
    """Return a named model, with the sidebar's other settings for its provider.

    Args:
        name: The text "model", "provider" or "provider:model".
        default_provider: The provider if `name` has none.

    Raises:
        ModelError: A visitor may not use the model. No other model is substituted.
    """
    workspace = get_workspace()
    requested_model = parse_model(name, workspace.settings, default_provider)
    provider_default = _resolve_model(_get_tab_preferences(), requested_model.provider)
    choice = replace(
        provider_default,
        provider=requested_model.provider,
        model=requested_model.model or provider_default.model,
    )
    return workspace.authorize_model(choice) if isinstance(workspace, VisitorWorkspace) else choice
