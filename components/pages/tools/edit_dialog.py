"""A dialog to view, edit and delete a generated tool."""

from uuid import uuid4

import streamlit as st
from markupsafe import Markup

from agent.errors import ThoughtlineError
from agent.toolbox.generated import delete_generated_tool, read_generated_tool, save_generated_tool
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.session import state

CODE_EDITOR_STYLE_HTML = Markup(
    "<style>.st-key-written-code textarea { font-family: ui-monospace, monospace; }</style>"
)


def render_edit_dialog(tool_name: str) -> None:
    """Open the dialog for the generated tool `tool_name`."""
    # A form's key is part of its fields' ids, so a new one discards the state of an earlier dialog.
    form_key = f"edit-written-{uuid4().hex}"
    st.dialog(escape_markdown(tool_name), width="medium")(_render_dialog_body)(tool_name, form_key)


@catch_and_render_errors()
def _render_dialog_body(tool_name: str, form_key: str) -> None:
    workspace = state.get_workspace()
    generated_tool = read_generated_tool(workspace, tool_name)
    if generated_tool is None:  # The tool was deleted after the page was rendered.
        st.rerun()
    read_tab, edit_tab = st.tabs(["Read", "Edit"])
    with read_tab:
        st.write(escape_markdown(generated_tool.description))
        st.code(generated_tool.code, wrap_lines=True)
        with st.popover("Delete", icon=":material/delete:"):
            if st.button("Delete it for good", type="primary"):
                delete_generated_tool(workspace, tool_name)
                st.rerun()
    with edit_tab, st.form(form_key, border=False):
        description = st.text_input("Description", generated_tool.description)
        code = st.container(key="written-code").text_area("Code", generated_tool.code, height=280)
        st.caption("After a change, you are asked again before it contacts any host.")
        if st.form_submit_button("Save", type="primary"):
            try:
                save_generated_tool(workspace, tool_name, description, code)
            except ThoughtlineError as error:
                render_error(error)
            else:
                st.rerun()
    st.html(CODE_EDITOR_STYLE_HTML)
