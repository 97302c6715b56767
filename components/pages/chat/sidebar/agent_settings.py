"""The sidebar's agent settings: comparison columns, step limit and tools."""

from functools import partial
from typing import Any

import streamlit as st

from agent import limits
from agent.store.store import ChatRow
from agent.toolbox import registry
from agent.toolbox.tool import Tool
from agent.workspace import Workspace
from components.escaping import escape_markdown
from components.rendering.markup import build_html
from components.session import run_settings, sidebar_state, state
from components.session.widget_binding import bind_widget
from components.widgets.column_picker import ColumnEdit, render_column_picker
from components.widgets.model_settings import render_advanced_model_settings


def render_max_steps_input() -> None:
    """Render the input for the step limit."""
    max_steps = run_settings.build_options().max_steps
    st.number_input(
        "Max iterations",
        1,
        limits.MAX_STEPS,
        max_steps,
        help="After this many steps the agent must give its best answer.",
        **_bind_preference("max_steps", max_steps),
    )


def render_tool_section(active_chat: ChatRow | None) -> None:
    """Render a summary of the enabled tools that expands to their switches, as they are in `active_chat`."""
    workspace = run_settings.get_file_workspace(active_chat.id if active_chat else "")
    tools, assistant_tools = registry.list_tools(workspace, wait=False), run_settings.list_assistant_tools()
    if assistant_tools is None:
        enabled_tools = registry.list_enabled_tools(workspace, tools, sidebar_state.get_model_choice())
    else:
        enabled_tools = list(assistant_tools)
    summary = f"{len(enabled_tools)} on: {', '.join(enabled_tools)}" if enabled_tools else "None on"
    # CSS moves this beside the label. A changing label would replace the expander, and lose the focus.
    st.html(build_html(t'<div class="tl-tool-summary">{summary}</div>'))
    section = st.expander("Tools", key="section-tools", type="compact", on_change="rerun")
    if section.open:
        with section:
            _render_tool_switches(workspace, tools, enabled_tools)


def render_option_sections() -> None:
    """Render the collapsible sections for the columns and the advanced settings."""
    sections = {"Columns to compare": _render_column_settings, "Advanced": _render_advanced_settings}
    for title, render_section in sections.items():
        section = st.expander(title, key=f"section-{title}", type="compact", on_change="rerun")
        if section.open:  # A collapsed section is not rendered, which shortens each script run.
            with section:
                render_section()


def _bind_preference(field: str, value: object) -> dict[str, Any]:
    return bind_widget(field, value, lambda new_value: sidebar_state.set_preferences(**{field: new_value}))


def _render_tool_switches(workspace: Workspace, tools: dict[str, Tool], enabled_tools: list[str]) -> None:
    for name, tool in tools.items():
        needs_setup = tool.get_instructions(workspace) is None
        setup_note = f" Not offered yet. {tool.setup_hint}" if needs_setup else ""
        is_enabled = name in enabled_tools
        st.checkbox(
            escape_markdown(name) + (" :gray[(not ready)]" if setup_note else ""),
            is_enabled,
            help=escape_markdown(tool.spec.description.partition("\n")[0] + setup_note),
            **bind_widget(f"tool-{name}", is_enabled, partial(_set_tool_enabled, name)),
        )


def _set_tool_enabled(name: str, is_enabled: bool) -> None:
    """If the open assistant lists its tools, the change applies to this tab only."""
    if (names := run_settings.list_assistant_tools()) is None:
        registry.set_tool_enabled(state.get_workspace(), name, is_enabled)
    else:
        state.get_selection().tools = (*(other for other in names if other != name), *[name] * is_enabled)


def _render_column_settings() -> None:
    def save_edit(edit: ColumnEdit) -> None:
        sidebar_state.update_preferences(lambda preferences: {"columns": edit.apply(preferences.columns)})

    preferences = sidebar_state.get_preferences()
    st.toggle(
        "Show Model alone beside it",
        preferences.compare,
        help="When this is off, only the first column answers.",
        **_bind_preference("compare", preferences.compare),
    )
    render_column_picker("columns", preferences.columns, limits.MAX_COLUMNS, save_edit)


def _render_advanced_settings() -> None:
    step_by_step = sidebar_state.get_preferences().step_by_step
    st.toggle(
        "Step by step",
        step_by_step,
        help="Wait for “Next step” before each action, so that you can talk.",
        **_bind_preference("step_by_step", step_by_step),
    )
    render_advanced_model_settings()
