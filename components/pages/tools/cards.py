"""A card for each tool, with its toggle, description, status badge and buttons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from agent.text.truncation import truncate_to_line
from agent.toolbox import registry
from agent.toolbox.tool import Tool, ToolOrigin
from agent.workspace import Workspace
from components.escaping import escape_markdown
from components.pages.tools.edit_dialog import render_edit_dialog
from components.pages.tools.run_dialog import TOOLS_REQUIRING_FILE, render_run_dialog
from components.session.widget_binding import bind_widget

MAX_SUMMARY_CHARACTERS = 150


@dataclass(frozen=True)
class ToolGrid:
    """Renders tool cards from a snapshot of the registry, which all sections of the page share."""

    workspace: Workspace
    tools: dict[str, Tool]  # By name.
    enabled_names: list[str]

    def filter_by_origin(self, origin: ToolOrigin) -> list[Tool]:
        """Return the tools of `origin`, in the registry's order."""
        return [tool for tool in self.tools.values() if tool.origin == origin]

    def render_cards(self, tools: Sequence[Tool], empty_message: str = "") -> None:
        """Render a grid with one card for each tool.

        Args:
            tools: The tools to show, which may include a generated tool that is shadowed by a registered tool
                with the same name.
            empty_message: Plain text that replaces the grid if `tools` is empty.
        """
        with st.container():
            if tools:
                with st.grid("auto", min_column_width=250):
                    for tool in tools:
                        self._render_card(tool)
            elif empty_message:
                st.write(escape_markdown(empty_message))

    def _render_card(self, tool: Tool) -> None:
        name = tool.spec.name
        registered_origin = self.tools.get(name, tool).origin
        # A tool of another origin may have been added with the name of an existing generated tool.
        is_shadowed = registered_origin != tool.origin
        key_suffix = f"hidden-{name}" if is_shadowed else name
        is_available = not is_shadowed and tool.get_instructions(self.workspace) is not None
        with st.container(border=True, height="stretch", key=f"tool-card-{key_suffix}", gap="xsmall"):
            self._render_toggle(name, key_suffix, is_shadowed)
            st.write(escape_markdown(_format_summary(tool)))
            if is_shadowed:
                st.caption(
                    escape_markdown(
                        f"Another tool ({registered_origin}) has this name, so this one is unused."
                    )
                )
            elif not is_available:
                st.caption(escape_markdown(tool.setup_hint))
            st.space("stretch")
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                _render_status_badge(is_available, name in self.enabled_names)
                st.space("stretch")
                if tool.origin == "written by the agent" and st.button("Code", key=f"code-{key_suffix}"):
                    render_edit_dialog(name)
                # A tool that requires a file becomes available through the dialog's uploader.
                can_run = is_available or name in TOOLS_REQUIRING_FILE
                if st.button("Try", key=f"try-{key_suffix}", disabled=not can_run):
                    render_run_dialog(tool)

    def _render_toggle(self, name: str, key_suffix: str, is_shadowed: bool) -> None:
        is_enabled = name in self.enabled_names and not is_shadowed
        save_value = partial(registry.set_tool_enabled, self.workspace, name)
        binding = bind_widget(f"switch-{key_suffix}", is_enabled, save_value)
        st.toggle(f"**{escape_markdown(name)}**", is_enabled, disabled=is_shadowed, **binding)


def _format_summary(tool: Tool) -> str:
    first_paragraph = tool.spec.description.split("\n\n")[0]
    return truncate_to_line(first_paragraph, MAX_SUMMARY_CHARACTERS, at_word=True)


def _render_status_badge(is_available: bool, is_enabled: bool) -> None:
    if not is_available:
        st.badge("Not ready", color="orange")
    else:
        st.badge("On" if is_enabled else "Off", color="green" if is_enabled else "gray")
