"""The top of the sidebar: the open assistant, New chat, the menu of actions, and notes on what is missing."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from agent.runtime.assistants.columns import describe_omitted_tools
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.library import list_assistant_errors
from components.escaping import escape_markdown
from components.pages.chat.assistants import dialogs, editor, rehearsal
from components.pages.chat.dialogs import schedule_dialog
from components.pages.chat.view_state import catch_and_defer_errors, open_assistant, open_chat
from components.session import run_settings, sidebar_state, state
from components.widgets.assistant_picker import render_assistant_picker


def render_assistant_section(chat_id: str) -> None:
    """Render the section. The menu's actions depend on whether `chat_id` names an open chat."""
    assistant = state.get_selection().assistant
    actions = _list_actions(assistant, chat_id)

    @catch_and_defer_errors()
    def run_action() -> None:
        actions[st.session_state.assistant_menu]()

    assistant_id = assistant.id if assistant else ""
    render_assistant_picker("assistant-picker", assistant_id, open_assistant, label_visibility="collapsed")
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        st.button(
            "New chat",
            icon=":material/add:",
            type="primary",
            width="stretch",
            on_click=open_chat,
            args=(None,),
        )
        st.menu_button("Assistants", list(actions), key="assistant_menu", on_click=run_action)
    notes = [*list_assistant_errors(state.get_workspace()), *(_list_notes(assistant) if assistant else ())]
    if notes:
        st.caption("\n\n".join(map(escape_markdown, notes)))
    else:
        st.empty()  # Keeps the positions, and so the browser state, of the elements that follow.


def _list_actions(assistant: Assistant | None, chat_id: str) -> dict[str, Callable[[], None]]:
    def edit_draft(build_draft: Callable[[], editor.AssistantDraft]) -> Callable[[], None]:
        return lambda: schedule_dialog(editor.render_editor_dialog, build_draft())

    actions: dict[str, Callable[[], None]] = {}
    if assistant:
        if assistant.origin == "own":
            actions["Edit"] = edit_draft(partial(editor.AssistantDraft, assistant.definition, assistant))
        if assistant.definition.questions:
            actions["Rehearse"] = partial(schedule_dialog, rehearsal.render_rehearse_dialog, assistant)
        if chat_id or assistant.recordings_path:
            actions["Choose recordings"] = partial(
                schedule_dialog, rehearsal.render_keep_dialog, assistant, chat_id
            )
        actions["Export"] = partial(schedule_dialog, dialogs.render_export_dialog, assistant)
        actions["Duplicate"] = partial(schedule_dialog, dialogs.render_duplicate_dialog, assistant)
        if assistant.origin == "own":
            actions["Delete"] = partial(schedule_dialog, dialogs.render_delete_dialog, assistant)
    return actions | {
        "New assistant": edit_draft(editor.AssistantDraft),
        "Save this set-up as an assistant": edit_draft(partial(editor.build_draft_from_chat, chat_id)),
        "Import an assistant": partial(schedule_dialog, dialogs.render_import_dialog),
    }


def _list_notes(assistant: Assistant) -> list[str]:
    notes = []
    if (model_name := assistant.definition.model_name) and not sidebar_state.resolve_assistant_model(
        assistant
    ):
        notes.append(f"It was made for {model_name}, which is not set up here, so the model below answers.")
    columns = sidebar_state.list_assistant_columns(assistant)
    if missing_names := [
        column.strategy for column in columns if not sidebar_state.is_strategy_available(column)
    ]:
        notes.append(f"It has no column for {', '.join(missing_names)}: that strategy is missing here.")
    if state.get_selection().tools is None:
        notes.append(describe_omitted_tools(assistant, run_settings.list_assistant_tools()))
    return list(filter(None, notes))
