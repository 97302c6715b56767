"""The sidebar: the assistant, the model, the agent's settings, and earlier chats."""

import streamlit as st

from agent.store.store import ChatRow
from components.pages.chat.sidebar.agent_settings import (
    render_max_steps_input,
    render_option_sections,
    render_tool_section,
)
from components.pages.chat.sidebar.assistant_menu import render_assistant_section
from components.pages.chat.sidebar.chat_list import render_chat_list
from components.widgets.model_settings import render_connection_section, render_model_selectors


def render_sidebar(active_chat: ChatRow | None) -> None:
    """Render the sidebar with `active_chat` selected."""
    with st.sidebar:
        with st.container(gap="xsmall"):
            render_assistant_section(active_chat.id if active_chat else "")
            render_model_selectors()
            render_max_steps_input()
            render_tool_section(active_chat)
            render_connection_section()
            render_option_sections()
        with st.container(gap="xsmall"):
            render_chat_list(active_chat)
