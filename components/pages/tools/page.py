"""The page's layout: one section for each tool origin, and one for the saved approvals."""

import streamlit as st

from agent.providers import get_profile
from agent.toolbox import registry
from agent.toolbox.approval import APPROVAL_KIND
from agent.toolbox.generated import load_generated_tools
from agent.toolbox.user_tools import TOOLS_DIRECTORY_NAME, load_tool_files
from agent.workspace import Workspace
from components.escaping import escape_markdown, render_error
from components.pages.tools.cards import ToolGrid
from components.pages.tools.mcp_servers import render_mcp_section
from components.session import sidebar_state, state

EXAMPLE_TOOL_CODE = '''def to_celsius(fahrenheit: float) -> float:
    """Convert a temperature from °F to °C."""
    return (fahrenheit - 32) / 1.8'''


def render_page() -> None:
    """Render the Tools page."""
    workspace = state.get_workspace()
    st.title("Tools", anchor=False)
    st.write("The actions that the agent can take. Switch any of them off, or try one to see what it gives.")
    st.markdown(
        "[Built in](#built-in) · [Yours](#yours) · [MCP](#mcp) · "
        "[Written by the agent](#written) · [Always allowed](#allowed)"
    )
    # Shared mode hides the state of MCP servers, so it waits for any that are still starting.
    tools = registry.list_tools(workspace, wait=workspace.settings.shared)
    model = sidebar_state.get_model_choice()
    grid = ToolGrid(workspace, tools, registry.list_enabled_tools(workspace, tools, model))

    built_in_caption = "These come with Thoughtline."
    if get_profile(model).has_small_model:
        built_in_caption += " Some start off, since they are too much for the small built-in model."
    _render_heading("Built in", "built-in", built_in_caption)
    grid.render_cards(grid.filter_by_origin("built in"))
    _render_heading("Yours", "yours", "Python functions on this computer. They run without asking.")
    _render_user_tools(grid)
    _render_heading(
        "MCP",
        "mcp",
        "Tools that other programs offer through the Model Context Protocol. You approve each call.",
    )
    render_mcp_section(grid)
    _render_heading("Written by the agent", "written", "Their code runs in a sandbox, away from your files.")
    _render_generated_tools(grid)
    _render_heading("Always allowed", "allowed", "The agent does these things without asking you again.")
    _render_saved_approvals(workspace)


def _render_heading(title: str, anchor: str, caption: str) -> None:
    st.space("xsmall")
    with st.container(gap=None):
        st.subheader(title, anchor=anchor)
        st.caption(caption)


def _render_user_tools(grid: ToolGrid) -> None:
    settings = grid.workspace.settings
    if settings.shared:
        grid.render_cards(grid.filter_by_origin("yours"), empty_message="The host offers none.")
        return
    with st.container():
        for tool_file in load_tool_files(settings.home, wait=False):
            for error_message in tool_file.load_errors:
                render_error(error_message)
    grid.render_cards(grid.filter_by_origin("yours"))
    with st.expander("Add your own", icon=":material/add:"):
        st.write("Save a typed function in a Python file in this folder, then reload the page:")
        st.code(str(settings.home / TOOLS_DIRECTORY_NAME), language=None, wrap_lines=True)
        st.code(EXAMPLE_TOOL_CODE, wrap_lines=True)


def _render_generated_tools(grid: ToolGrid) -> None:
    empty_message = (
        "None yet. In the chat, ask: “Create a tool to reverse strings.” It needs create_tool to be on."
    )
    grid.render_cards(load_generated_tools(grid.workspace), empty_message=empty_message)


def _render_saved_approvals(workspace: Workspace) -> None:
    approvals = workspace.get_records(APPROVAL_KIND)

    def revoke_approval(permission_key: str) -> None:
        approvals.pop(permission_key, None)

    records = approvals.items()
    if not records:
        st.write("Nothing. The agent asks you each time.")
    for permission_key, record in records:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(escape_markdown(record["description"]), width="stretch")
            st.button(
                "Revoke", key=f"revoke-{permission_key}", on_click=revoke_approval, args=(permission_key,)
            )
