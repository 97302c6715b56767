"""The chat page: the welcome view, a conversation or slides, with the sidebar."""

import streamlit as st

from agent.errors import FileError, LimitError, NotFoundError
from agent.models import warm_up_model
from agent.store.store import ChatRow
from components.pages.chat import presenter
from components.pages.chat.chat_input import render_chat_input
from components.pages.chat.sidebar import render_sidebar
from components.pages.chat.view_selection import get_presented_assistant, refresh_live_view
from components.pages.chat.view_state import get_open_chat_id, open_chat, render_deferred_error
from components.pages.chat.welcome import render_welcome
from components.rendering.markdown import warm_up_markdown
from components.session import sidebar_state, state
from components.widgets.live_view import mount_live_view


def render_page() -> None:
    """Render the page, then open a scheduled dialog. The runs reach the browser through the live view."""
    workspace, chat = state.get_workspace(), _load_open_chat()
    assistant = state.get_selection(reload=True).assistant
    try:
        refresh_live_view()
    except (NotFoundError, FileError, LimitError) as error:
        st.session_state.deferred_error = str(error)
        del st.query_params["replay" if "replay" in st.query_params else "present"]
        refresh_live_view()
    page_container = st.container(key="chat_page")
    with page_container:
        presenter.render_top_bar(assistant.name if assistant else "")
        mount_live_view(rerun_when_idle=workspace.settings.shared)  # The sidebar shows the remaining quota.
    if "replay" in st.query_params:
        render_deferred_error()
    else:
        has_turns = bool(chat and workspace.store.list_runs(workspace.owner, chat.id))
        with st.bottom, st.container(key="composer"):
            render_chat_input(chat, has_turns)
        if not (has_turns or get_presented_assistant()):
            with page_container, st.container(key="welcome"):
                render_welcome(assistant)
    render_sidebar(chat)
    _warm_up_selected_model()
    warm_up_markdown()
    if dialog := st.session_state.pop("dialog", None):
        dialog()


def _load_open_chat() -> ChatRow | None:
    workspace, chat_id = state.get_workspace(), get_open_chat_id()
    chat = workspace.store.get_chat(workspace.owner, chat_id) if chat_id else None
    if chat_id and not chat:
        st.session_state.deferred_error = (
            "That chat was not found. It may have been deleted. Start a new one here."
        )
        open_chat(None)
    return chat


def _warm_up_selected_model() -> None:
    """Load the model, or its SDK, while the user types."""
    workspace, choice = state.get_workspace(), sidebar_state.get_model_choice()
    if st.session_state.get("warmed_up_model") != choice:
        st.session_state.warmed_up_model = choice
        warm_up_model(choice, workspace.get_api_key(choice), workspace.settings)
