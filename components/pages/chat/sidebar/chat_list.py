"""Earlier chats: search, reopen, rename, delete, export and import."""

from typing import Literal

import streamlit as st

from agent.errors import ThoughtlineError
from agent.runtime import archive, chats
from agent.runtime.assistants.chat_binding import import_chat
from agent.store.store import ChatRow
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.pages.chat import dialogs
from components.pages.chat.view_state import open_chat
from components.pages.shared_chat import render_share_dialog
from components.session import state

INITIAL_CHAT_COUNT = 8
CHAT_COUNT_INCREMENT = 25


def render_chat_list(active_chat: ChatRow | None) -> None:
    """Render the searchable list of chats, with the actions of `active_chat` below its entry."""
    workspace, visible_count = (
        state.get_workspace(),
        st.session_state.get("visible_chat_count", INITIAL_CHAT_COUNT),
    )
    search_query = st.text_input(
        "Earlier chats",
        placeholder="Search chats",
        label_visibility="collapsed",
        icon=":material/search:",
        live=True,
        key="chat_search",
        persist_state="session",
    )
    matching_chats = workspace.store.list_chats(workspace.owner, search_query, visible_count + 1)
    visible_chats = matching_chats[:visible_count]
    if active_chat and active_chat not in visible_chats and not search_query:
        visible_chats = [active_chat, *visible_chats]
    with st.container(gap=None):
        if not visible_chats:
            st.caption("No chat holds those words." if search_query else "Your chats will be listed here.")
        for chat in visible_chats:
            if chat == active_chat:
                _render_active_chat(chat)
            else:
                _render_chat_button(chat, "tertiary")
    with st.container(horizontal=True):
        st.button(
            "Import a chat",
            icon=":material/upload:",
            type="tertiary",
            on_click=dialogs.schedule_dialog,
            args=(_render_import_dialog,),
        )
        if len(matching_chats) > visible_count:
            st.button(
                "Show more",
                type="tertiary",
                on_click=st.session_state.update,
                kwargs={"visible_chat_count": visible_count + CHAT_COUNT_INCREMENT},
            )


def _render_chat_button(chat: ChatRow, button_type: Literal["secondary", "tertiary"]) -> None:
    st.button(
        escape_markdown(chat.title),
        key=f"open-chat-{chat.id}",
        type=button_type,
        width="stretch",
        wrap=False,
        on_click=open_chat,
        args=(chat.id,),
    )


def _render_active_chat(chat: ChatRow) -> None:
    dialogs_by_label = {
        "Rename": _render_rename_dialog,
        "Export": dialogs.render_chat_export_dialog,
        "Delete": _render_delete_dialog,
    }
    if state.get_workspace().settings.shared:
        dialogs_by_label["Share"] = render_share_dialog
    _render_chat_button(chat, "secondary")
    with st.container(horizontal=True, gap="xsmall", key="chat-actions"):
        for label, dialog in dialogs_by_label.items():
            st.button(label, size="small", on_click=dialogs.schedule_dialog, args=(dialog, chat))


@st.dialog("Rename this chat", on_dismiss="rerun")
@catch_and_render_errors()
def _render_rename_dialog(chat: ChatRow) -> None:
    with st.form(dialogs.get_dialog_key(), border=False):
        title = st.text_input("Title", chat.title)
        if st.form_submit_button("Save", type="primary"):
            workspace = state.get_workspace()
            workspace.store.rename_chat(workspace.owner, chat.id, title)
            st.rerun()


@st.dialog("Delete this chat?", on_dismiss="rerun")
@catch_and_render_errors()
def _render_delete_dialog(chat: ChatRow) -> None:
    st.write(f"“{escape_markdown(chat.title)}” will be deleted for good, with its runs, files and links.")
    if st.button("Delete for good", type="primary"):
        chats.delete_chat(state.get_workspace(), chat.id)
        open_chat(None)
        st.rerun()


@st.dialog("Import a chat", on_dismiss="rerun")
@catch_and_render_errors()
def _render_import_dialog() -> None:
    if uploaded_file := st.file_uploader("A chat that was exported as JSON"):
        try:
            with st.spinner("Importing…"):
                open_chat(import_chat(state.get_workspace(), archive.parse_archive(uploaded_file.getvalue())))
        except ThoughtlineError as error:
            render_error(error)
        else:
            st.rerun()
