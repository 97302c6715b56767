"""The Memory page: view, edit and delete the facts in the agent's long-term memory."""

from uuid import uuid4

import streamlit as st

from agent.backends import memory
from agent.errors import ThoughtlineError
from agent.providers import get_profile
from agent.settings.trust import describe_untrusted_url
from agent.toolbox import registry
from agent.trace.memory_redaction import MEMORY_TOOL_NAME
from agent.workspace import Workspace
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.session import sidebar_state, state

PAGE_WIDTH_PIXELS = 820


def render_page() -> None:
    """Render the saved facts, newest first, below a warning if the agent cannot use them."""
    workspace = state.get_workspace()
    with st.container(width=PAGE_WIDTH_PIXELS):
        st.title("Memory", anchor=False)
        st.write(
            "Facts that the agent has saved. It is told them in every chat. "
            "The model alone and scored runs never see them."
        )
        with st.container():
            _render_availability_warning(workspace)
        facts_by_id = memory.load_facts(workspace)
        if not facts_by_id:
            st.info(
                "Nothing yet. In the chat, try: “Remember that I live in Ghent.”", icon=":material/bookmark:"
            )
        prompt_fact_ids = set(memory.select_prompt_fact_ids(facts_by_id))
        for fact_id, fact in reversed(facts_by_id.items()):
            _render_fact(workspace, fact_id, fact, fact_id in prompt_fact_ids)


def _render_availability_warning(workspace: Workspace) -> None:
    tools, model = registry.list_tools(workspace, wait=False), sidebar_state.get_model_choice()
    if MEMORY_TOOL_NAME not in tools:
        st.warning("The host has switched memory off.")
    elif MEMORY_TOOL_NAME not in registry.list_enabled_tools(workspace, tools, model):
        small_model_note = " It starts off for the built-in model, which extra text slows and distracts."
        st.warning(
            "Memory is off, so the agent neither saves facts nor is told them."
            + (small_model_note if get_profile(model).has_small_model else "")
        )
        st.button(
            "Switch memory on", on_click=registry.set_tool_enabled, args=(workspace, MEMORY_TOOL_NAME, True)
        )
    elif untrusted_file := workspace.settings.find_untrusted_file(model):
        st.warning(escape_markdown(describe_untrusted_url(str(untrusted_file.path))))


def _render_fact(workspace: Workspace, fact_id: str, fact: str, is_in_prompt: bool) -> None:
    with st.container(border=True, key=f"fact-{fact_id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(escape_markdown(fact), width="stretch")
            if st.button("Edit", key=f"edit-{fact_id}"):
                # A new form key discards the unsaved text of an earlier dialog.
                _render_edit_dialog(workspace, fact_id, fact, f"edit-form-{uuid4().hex}")
            if st.button("Delete", key=f"delete-{fact_id}"):
                _render_delete_dialog(workspace, fact_id, fact)
        if not is_in_prompt:
            st.caption(
                "The agent is not told this one: newer facts fill its notes. Delete some to make room."
            )


@st.dialog("Delete this fact?")
@catch_and_render_errors()
def _render_delete_dialog(workspace: Workspace, fact_id: str, fact: str) -> None:
    st.write(f"“{escape_markdown(fact)}” will be erased for good, also from the step that saved it.")
    if st.button("Delete for good", type="primary"):
        memory.delete_fact(workspace, fact_id)
        _clear_trace_cache_and_rerun()


def _clear_trace_cache_and_rerun() -> None:
    """Discard the session's cached traces, which may contain the fact's previous text."""
    st.session_state.pop("live_view_key", None)
    st.rerun()


@st.dialog("Edit this fact")
@catch_and_render_errors()
def _render_edit_dialog(workspace: Workspace, fact_id: str, fact: str, form_key: str) -> None:
    with st.form(form_key, border=False):
        edited_fact = st.text_area("Fact", fact)
        if st.form_submit_button("Save", type="primary"):
            try:
                memory.edit_fact(workspace, fact_id, edited_fact)
            except ThoughtlineError as error:
                render_error(error)
            else:
                _clear_trace_cache_and_rerun()
