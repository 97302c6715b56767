"""The assistant that the URL selects: that of the open chat, or the one that `?assistant=` names."""

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from agent.errors import NotFoundError
from agent.runtime.assistants.chat_binding import ChatBinding, load_chat_binding
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.library import find_assistant, list_assistants
from agent.workspace import Workspace


@dataclass
class AssistantSelection:
    """The open assistant, and this tab's changes to its settings. They are never stored.

    Attributes:
        assistant: The assistant as it was last read, or None.
        error: Why the URL's assistant is not open, if it names one.
        is_rehearsal: Whether the open chat was started to make recordings.
        overrides: New values for the fields of `Preferences` that the assistant sets.
        tools: Replaces the assistant's tools, unless it is None.
        is_model_overridden: Whether the user has chosen a model in place of the assistant's.
    """

    assistant: Assistant | None = None
    error: str = ""
    is_rehearsal: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)
    tools: tuple[str, ...] | None = None
    is_model_overridden: bool = False


def get_selection(workspace: Workspace, reload: bool = False) -> AssistantSelection:
    """Return the session's selection. Its changes last until the assistant is edited or another is opened.

    Args:
        workspace: The user's workspace, which determines the library.
        reload: Whether to read the assistant again even if the URL is unchanged.
    """
    selection: AssistantSelection = st.session_state.setdefault("assistant_selection", AssistantSelection())
    chat_id, name = url_key = st.query_params.get("chat", ""), st.query_params.get("assistant", "")
    if not reload and st.session_state.get("assistant_url_key") == url_key:
        return selection
    binding = load_chat_binding(workspace, chat_id) if chat_id else ChatBinding()
    assistant, error = None, ""
    if binding.assistant_id and not (assistant := list_assistants(workspace).get(binding.assistant_id)):
        error = "This chat's assistant was deleted or does not load, so new questions go without it."
    elif name and not chat_id:
        try:
            assistant = find_assistant(workspace, name)
        except NotFoundError as not_found_error:
            error = str(not_found_error)
    if assistant != selection.assistant:
        selection = st.session_state.assistant_selection = AssistantSelection(assistant)
    selection.error, selection.is_rehearsal = error, binding.is_rehearsal
    st.session_state.assistant_url_key = url_key
    return selection
