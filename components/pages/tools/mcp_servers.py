"""MCP servers: their state and tools, and a form that adds one."""

import re
from subprocess import list2cmdline

import streamlit as st

from agent.errors import ThoughtlineError
from agent.settings import Settings
from agent.text.redaction import redact_secrets
from agent.toolbox.mcp import (
    McpConnection,
    McpTool,
    add_server,
    reconnect_server,
    remove_server,
    sync_servers,
)
from agent.toolbox.mcp.config_file import CONFIG_FILE_NAME
from components.escaping import catch_and_render_errors, escape_markdown, render_error
from components.pages.tools.cards import ToolGrid

BADGES_BY_STATE = {
    "starting": ":blue-badge[Starting…]",
    "connected": ":green-badge[Connected]",
    "failed": ":red-badge[Failed]",
    "disabled": ":gray-badge[Disabled in mcp.json]",
}
NAME_FIELD_KEY = "new-server-name"
TARGET_FIELD_KEY = "new-server-target"
VARIABLES_FIELD_KEY = "new-server-variables"
STARTUP_POLL_INTERVAL_SECONDS = 0.4


def render_mcp_section(grid: ToolGrid) -> None:
    """Render each server with its tools from `grid`. In shared mode, render only the tools."""
    settings = grid.workspace.settings
    if settings.shared:
        grid.render_cards(grid.filter_by_origin("MCP"), empty_message="The host offers none.")
        return
    with st.container():
        try:
            servers = sync_servers(settings, wait=False)
        except ThoughtlineError as error:
            servers = []
            render_error(error)
        for server in servers:
            _render_server(grid, server)
    with st.expander("Add a server", icon=":material/add:"):
        _render_add_server_form(settings)


def _render_server(grid: ToolGrid, server: McpConnection) -> None:
    settings = grid.workspace.settings
    server_state = server.state  # Read once, since another thread updates it.
    tools = [
        tool for tool in grid.filter_by_origin("MCP") if isinstance(tool, McpTool) and tool.server is server
    ]
    with st.container(border=True, key=f"server-{server.name}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape_markdown(server.name)}** &nbsp; {BADGES_BY_STATE[server_state]}", width="stretch"
            )
            _render_server_buttons(settings, server)
        st.caption(escape_markdown(_format_server_target(server)))
        if server_state == "failed":
            render_error(server.error_message)
            if server.stderr_tail:
                st.caption("Its last output:")
                st.code(server.stderr_tail, language=None, wrap_lines=True)
        elif server_state == "connected" and len(tools) == len(server.tool_specs):
            grid.render_cards(tools, empty_message="It offers no tools.")
        elif server_state != "disabled":  # The server is starting, or connected after `grid` was built.
            _poll_server_startup(server)


def _render_server_buttons(settings: Settings, server: McpConnection) -> None:
    name = server.name
    with st.container(horizontal=True, width="content", gap="xsmall"):
        if server.state != "disabled":
            st.button("Reconnect", key=f"reconnect-{name}", on_click=reconnect_server, args=(settings, name))
        with st.popover("Remove", key=f"removing-{name}"):
            if st.button(f"Remove it from {CONFIG_FILE_NAME}", key=f"remove-{name}", type="primary"):
                remove_server(settings.home, name)
                st.rerun()


@st.fragment(run_every=STARTUP_POLL_INTERVAL_SECONDS)
@catch_and_render_errors()
def _poll_server_startup(server: McpConnection) -> None:
    if server.state != "starting":
        st.rerun()


def _format_server_target(server: McpConnection) -> str:
    """Return the redacted command, or only the URL's host and port: its other parts may contain secrets."""
    config = server.config
    if config.url:
        return re.split("[/?#]", config.url)[2].rpartition("@")[2]
    return redact_secrets(f"{config.command} {list2cmdline(config.args)}", config.collect_secrets()).strip()


def _render_add_server_form(settings: Settings) -> None:
    with st.form("add-server", border=False):
        st.text_input("Name", key=NAME_FIELD_KEY, placeholder="time")
        st.text_input("Command or address", key=TARGET_FIELD_KEY, placeholder="uvx mcp-server-time")
        st.caption("A command runs on this computer with all your rights, so add only what you trust.")
        st.text_area(
            "Environment variables for a command, or headers for an address (optional)",
            key=VARIABLES_FIELD_KEY,
            placeholder="NAME=value, one on each line",
            height=80,
        )
        st.form_submit_button(
            "Add and connect", type="primary", on_click=_handle_submission, args=(settings,)
        )
    if error_message := st.session_state.pop("server-problem", None):
        render_error(error_message)
    st.caption(
        escape_markdown(f"Servers are kept in {settings.home / CONFIG_FILE_NAME}, which you can also edit.")
    )


def _handle_submission(settings: Settings) -> None:
    field_keys = (NAME_FIELD_KEY, TARGET_FIELD_KEY, VARIABLES_FIELD_KEY)
    name, target, variables = (st.session_state[key] for key in field_keys)
    try:
        add_server(settings.home, name, target, variables)
    except ThoughtlineError as error:
        st.session_state["server-problem"] = str(error)
    else:
        st.session_state.update(dict.fromkeys(field_keys, ""))
