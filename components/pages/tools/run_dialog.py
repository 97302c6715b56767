"""A dialog that calls one tool manually, with the same approvals as in a run."""

from dataclasses import dataclass, replace

import streamlit as st
from markupsafe import Markup
from streamlit.runtime.uploaded_file_manager import UploadedFile

from agent import limits
from agent.attachments import ATTACHMENT_SUFFIXES, attach_file
from agent.errors import ThoughtlineError
from agent.events import Observation
from agent.runtime.manual_call import ManualCall
from agent.store.scratch import create_scratch_directory
from agent.toolbox.observation import build_observation
from agent.toolbox.tool import Tool, ToolResult
from agent.values import Decision, Permission
from components.escaping import catch_and_render_errors, escape_markdown
from components.pages.tools.argument_form import render_argument_fields
from components.rendering.elements import render_code_block, render_note, render_phase_row, render_style_scope
from components.rendering.markup import EMPTY_HTML
from components.rendering.observations import render_observation
from components.session import state

TOOLS_REQUIRING_FILE = ("documents", "sql")
DENIED_MESSAGE = "You denied it, so nothing was done."


@dataclass
class CallState:
    """The dialog's latest call, which is stored in the session so that it persists across reruns."""

    call: ManualCall
    file: UploadedFile | None
    is_pending: bool = True  # Whether the next script run executes the call.
    outcome: Observation | Permission | None = None  # A `Permission` awaits the user's decision.


def render_run_dialog(tool: Tool) -> None:
    """Open the dialog for `tool`, discarding the result of any earlier call."""
    st.session_state.trial = None
    title = escape_markdown(f"Try {tool.spec.name}")
    st.dialog(title, width="medium", on_dismiss="rerun")(_render_dialog_body)(tool)


@catch_and_render_errors()
def _render_dialog_body(tool: Tool) -> None:
    st.write(escape_markdown(" ".join(tool.spec.description.split())))
    # A form's key is part of its fields' ids, so two tools never share a field's state.
    with st.form(f"trial-form-{tool.spec.name}", border=False):
        file = (
            st.file_uploader("A file to try it on", list(ATTACHMENT_SUFFIXES))
            if tool.spec.name in TOOLS_REQUIRING_FILE
            else None
        )
        arguments = render_argument_fields(tool.spec)
        if st.form_submit_button("Run", type="primary", icon=":material/play_arrow:"):
            st.session_state.trial = CallState(ManualCall(tool, arguments), file)
    call_state: CallState | None = st.session_state.trial
    with st.container(key="trial-outcome"):
        if call_state and call_state.is_pending:
            with st.spinner("Running"):
                # Cleared first, since a click may interrupt this script run and must not repeat the call.
                call_state.is_pending = False
                call_state.outcome = _execute_and_build_outcome(call_state)
        if call_state and isinstance(call_state.outcome, Permission):
            _render_approval_request(call_state, call_state.outcome)
        elif call_state and isinstance(call_state.outcome, Observation):
            _render_scoped_html(render_phase_row("observation", render_observation(call_state.outcome)))


def _execute_and_build_outcome(call_state: CallState) -> Observation | Permission:
    try:
        result = _execute_call(call_state)
    except ThoughtlineError as error:
        return Observation(call_id="", content=str(error)[: limits.MAX_OBSERVATION_CHARACTERS], error=True)
    if isinstance(result, Permission):
        return result
    return build_observation(result, "", limits.MAX_OBSERVATION_CHARACTERS)


def _execute_call(call_state: CallState) -> ToolResult | Permission:
    with create_scratch_directory() as files_directory:
        if call_state.file:
            attach_file(files_directory, call_state.file.name, call_state.file.getvalue())
        workspace = replace(state.get_workspace(), files_directory=files_directory)
        return call_state.call.execute(workspace)


def _render_approval_request(call_state: CallState, permission: Permission) -> None:
    details_html = render_code_block(permission.details) if permission.details else EMPTY_HTML
    _render_scoped_html(
        render_note(f"Your approval is needed. {permission.description}", "ask", details_html)
    )
    with st.container(horizontal=True):
        st.button(
            "Allow once", type="primary", on_click=_handle_decision, args=(call_state, permission, "once")
        )
        if permission.may_be_remembered:
            st.button("Always allow", on_click=_handle_decision, args=(call_state, permission, "always"))
        st.button("Deny", on_click=_handle_decision, args=(call_state, permission, "deny"))


def _handle_decision(call_state: CallState, permission: Permission, decision: Decision) -> None:
    if call_state.outcome is not permission:  # A repeated click: this request already has a decision.
        return
    if decision == "deny":
        call_state.outcome = Observation(call_id="", content=DENIED_MESSAGE)
        return
    call_state.call.grant_permission(state.get_workspace(), permission, decision)
    call_state.outcome, call_state.is_pending = None, True


def _render_scoped_html(html: Markup) -> None:
    st.html(render_style_scope(html))
