"""The sidebar's model settings: provider, model, API key and connection test."""

from functools import partial
from typing import Any

import streamlit as st

from agent.errors import ThoughtlineError
from agent.models import check_connection, list_models
from agent.providers import PROVIDERS, get_profile
from agent.runtime.visitor import VisitorWorkspace, format_model_label
from agent.values import ModelChoice, Provider
from components.escaping import escape_markdown, render_error
from components.session import sidebar_state, state
from components.session.widget_binding import bind_widget
from components.widgets.column_picker import list_providers, list_suggested_models

CONNECTION_SECTION_KEY = "section-connection"


def render_model_selectors() -> None:
    """Render the provider and model selectors."""
    workspace, choice, providers = state.get_workspace(), sidebar_state.get_model_choice(), list_providers()
    st.selectbox(
        "Provider",
        providers,
        index=providers.index(choice.provider),
        format_func=lambda name: PROVIDERS[name].label,
        **bind_widget("provider", choice.provider, sidebar_state.select_provider),
    )
    _render_model_selector(
        choice,
        workspace.list_allowed_models(choice.provider) if isinstance(workspace, VisitorWorkspace) else [],
    )
    if get_profile(choice).is_embedded:
        location = "the host's computer" if isinstance(workspace, VisitorWorkspace) else "this computer"
        st.caption(
            f"A small model that runs on {location}. For better answers, choose a provider and add its key."
        )
    else:
        st.empty()  # Keeps the positions, and so the browser state, of the elements that follow.


def render_connection_section() -> None:
    """Render the base URL, API key and connection test, which are collapsed unless a value is missing."""
    workspace, choice = state.get_workspace(), sidebar_state.get_model_choice()
    profile, is_visitor = get_profile(choice), isinstance(workspace, VisitorWorkspace)
    accepts_base_url = profile.is_self_hosted and not is_visitor
    accepts_key = bool(profile.key_variable) or (profile.has_optional_key and not is_visitor)
    can_test_connection = not isinstance(workspace, VisitorWorkspace) or workspace.can_test_connection(
        choice.provider
    )
    if not (accepts_base_url or accepts_key or can_test_connection):
        st.empty()  # Keeps the positions, and so the browser state, of the elements that follow.
        return
    lacks_key = bool(profile.key_variable) and not workspace.get_api_key(choice)
    lacks_base_url = accepts_base_url and not choice.base_url
    _update_connection_expansion(choice.provider, lacks_key or lacks_base_url or not choice.model)
    section = st.expander("Connection", key=CONNECTION_SECTION_KEY, type="compact", on_change="rerun")
    if not section.open:
        return
    has_session_key = state.get_api_key_scope(choice) in workspace.session_api_keys
    with section:
        if accepts_base_url:
            _render_base_url_input(choice)
        if accepts_key:
            _render_api_key_input(choice, has_session_key)
        if can_test_connection and st.button(
            "Test connection", icon=":material/network_check:", width="stretch"
        ):
            _test_connection(choice)
        if has_session_key:
            st.button("Forget my key", type="tertiary", on_click=state.set_api_key, args=(choice, ""))


def _update_connection_expansion(provider: Provider, is_incomplete: bool) -> None:
    """Expand the section when a value becomes missing. Only a change of provider can undo that."""
    session = st.session_state
    previous_provider, was_incomplete = session.get("connection_status", (None, False))
    session.connection_status = (provider, is_incomplete)
    is_new = provider != previous_provider or CONNECTION_SECTION_KEY not in session
    if is_incomplete and (is_new or not was_incomplete):
        if not session.get(CONNECTION_SECTION_KEY):
            session[CONNECTION_SECTION_KEY] = session.is_connection_auto_expanded = True
    elif is_new and session.get("is_connection_auto_expanded"):
        session[CONNECTION_SECTION_KEY] = False
    if not session.get(CONNECTION_SECTION_KEY):
        session.is_connection_auto_expanded = False


def _render_model_selector(choice: ModelChoice, allowed_models: list[str]) -> None:
    server_models = [] if allowed_models else st.session_state.get(_get_server_models_key(choice), [])
    models = list(dict.fromkeys([*list_suggested_models(choice), *server_models]))
    custom_model_hint = (
        "the path of a .gguf file" if get_profile(choice).is_embedded else "any other model's name"
    )
    selected_model = (format_model_label(choice.model) if allowed_models else choice.model) or None
    st.selectbox(
        "Model",
        models,
        index=models.index(selected_model) if selected_model else None,
        accept_new_options=not allowed_models,
        placeholder="Type a model's name",
        help="The models that the host offers." if allowed_models else f"Or type {custom_model_hint}.",
        **bind_widget(
            f"model-{choice.provider}", selected_model, partial(_save_model_field, choice, "model")
        ),
    )


def _get_server_models_key(choice: ModelChoice) -> str:
    return f"listed-{choice.provider}-{choice.base_url}"


def render_advanced_model_settings() -> None:
    """Render the inputs for tool-calling protocol, max tokens, temperature and a custom base URL."""
    choice = sidebar_state.get_model_choice()
    protocol_labels = {"native": "The provider's tool calls", "text": "The ReAct paper's text form"}
    st.selectbox(
        "How the model asks for tools",
        list(protocol_labels),
        index=list(protocol_labels).index(choice.protocol),
        format_func=lambda name: protocol_labels[name],
        **_bind_model_field(choice, "protocol"),
    )
    placeholder = "The model's default"
    st.number_input(
        "Max tokens",
        1,
        value=None,
        placeholder=placeholder,
        **_bind_model_field(choice, "max_tokens", clearable=True),
    )
    st.number_input(
        "Temperature",
        0.0,
        2.0,
        value=None,
        step=0.1,
        placeholder=placeholder,
        help="Sent only to models that accept it.",
        **_bind_model_field(choice, "temperature", clearable=True),
    )
    if get_profile(choice).key_variable and not state.get_workspace().settings.shared:
        _render_base_url_input(choice)


def _render_base_url_input(choice: ModelChoice) -> None:
    st.text_input(
        "Base URL",
        choice.base_url,
        placeholder="http://localhost:8000/v1",
        **_bind_model_field(choice, "base_url"),
    )


def _render_api_key_input(choice: ModelChoice, has_session_key: bool) -> None:
    workspace, key_scope = state.get_workspace(), state.get_api_key_scope(choice)
    if has_session_key:
        placeholder = "Using the key that you typed"
    elif workspace.get_api_key(choice):
        placeholder = "Using the host's key" if workspace.settings.shared else "Using the configured key"
    else:
        placeholder = "Paste your key" if get_profile(choice).key_variable else "Only if it needs one"
    st.text_input(
        "API key",
        type="password",
        placeholder=placeholder,
        autocomplete="off",
        help="Held in the app's memory for this browser only, and sent to this provider alone.",
        # The default stays empty, so that a stored key is never sent to the browser.
        **bind_widget(
            "key-{}-{}".format(*key_scope),
            workspace.session_api_keys.get(key_scope, ""),
            partial(_save_api_key, choice),
        ),
    )


def _save_api_key(choice: ModelChoice, key: str) -> None:
    try:
        state.set_api_key(choice, key)
    except ThoughtlineError as error:
        st.toast(escape_markdown(str(error)), icon=":material/error:")


def _bind_model_field(choice: ModelChoice, field: str, clearable: bool = False) -> dict[str, Any]:
    """Return widget arguments that save `field` of the provider's model choice."""
    save_value = partial(_save_model_field, choice, field)
    return bind_widget(f"{field}-{choice.provider}", getattr(choice, field), save_value, clearable)


def _save_model_field(choice: ModelChoice, field: str, value: object) -> None:
    value = value.strip() if isinstance(value, str) else value
    if field in ("model", "base_url") and not value:
        value = getattr(state.get_workspace().settings.resolve_model(choice.provider), field)
    sidebar_state.update_model_choice(choice.provider, **{field: value})


def _test_connection(choice: ModelChoice) -> None:
    workspace = state.get_workspace()
    connection_arguments = (choice, workspace.get_api_key(choice), workspace.settings)
    try:
        with st.spinner("Asking the model…"):
            if not choice.model:
                st.session_state[_get_server_models_key(choice)] = server_models = list_models(
                    *connection_arguments
                )
                if server_models:
                    sidebar_state.update_model_choice(choice.provider, model=server_models[0])
                    st.rerun()
            st.success(
                escape_markdown(check_connection(*connection_arguments)), icon=":material/check_circle:"
            )
    except ThoughtlineError as error:
        render_error(workspace.redact_secrets(str(error)))
