"""The state of the open chat. Its id is a query parameter, so that it survives a reload."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from agent.errors import ThoughtlineError
from agent.runtime.runner import get_runner
from agent.store.store import RunRow
from agent.trace import Trace
from agent.workspace import Workspace
from components.escaping import render_error
from components.session import state


def get_open_chat_id() -> str | None:
    """Return the `chat` query parameter, which may name a chat that does not exist."""
    return st.query_params.get("chat")


def open_chat(chat_id: str | None) -> None:
    """Navigate to `chat_id`, or with None to a new chat with the open assistant."""
    if chat_id:
        _set_query_parameters({"chat": chat_id})
    else:
        assistant = state.get_selection().assistant
        open_assistant(assistant.id if assistant else "")


def open_assistant(assistant_id: str) -> None:
    """Navigate to a new chat with the assistant `assistant_id`, or with "" to the welcome view."""
    _set_query_parameters({"assistant": assistant_id} if assistant_id else {})


def _set_query_parameters(parameters: dict[str, str]) -> None:
    st.query_params.from_dict(({"present": "1"} if "present" in st.query_params else {}) | parameters)


def get_current_trace(workspace: Workspace, run_row: RunRow) -> Trace:
    """Return a run's trace.

    Args:
        workspace: The user's workspace. Its owner must own the run.
        run_row: The run's database row. Only its id is used, since its status may be stale.

    Raises:
        NotFoundError: The run was deleted.
    """
    return get_runner(workspace).get_trace(workspace.owner, run_row.id)


@contextmanager
def catch_and_defer_errors() -> Iterator[None]:
    """Store a ThoughtlineError's message for the page to show. For callbacks, which run before it."""
    try:
        yield
    except ThoughtlineError as error:
        st.session_state.deferred_error = str(error)


def render_deferred_error() -> None:
    """Show, once, the message that `catch_and_defer_errors` stored."""
    with st.empty():  # Keeps the positions of later elements the same, with or without a message.
        if error_message := st.session_state.pop("deferred_error", None):
            render_error(error_message)
