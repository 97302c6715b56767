"""Discover the tools that the host provides: built in, in the user's Python files, and on MCP servers."""

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from agent.errors import ThoughtlineError
from agent.settings import Settings
from agent.toolbox.mcp import list_mcp_tools
from agent.toolbox.mcp.config_file import read_server_entries
from agent.toolbox.naming import assign_unique_names
from agent.toolbox.source_files import SourceFile
from agent.toolbox.tool import Tool
from agent.toolbox.tool_records import MCP_ID_PREFIX, delete_stale_records
from agent.toolbox.user_tools import format_id_prefix, load_tool_files
from agent.workspace import Workspace

# These use the host's credentials. Like file and MCP tools, visitors get them only if `tools` names them.
PRIVILEGED_TOOL_NAMES = ("send_message",)


@cache
def load_builtin_tools() -> dict[str, Tool]:
    """Import each module in builtin/ and return its tools. File order is their order in the prompt."""
    module_infos = pkgutil.iter_modules([Path(__file__).with_name("builtin")])
    modules = (import_module(f"agent.toolbox.builtin.{info.name}") for info in module_infos)
    tools = (value for module in modules for value in vars(module).values() if isinstance(value, Tool))
    return {tool.spec.name: tool for tool in tools}


def list_host_tools(workspace: Workspace, wait: bool = True) -> dict[str, Tool]:
    """Return the built-in, Python-file and MCP tools that `workspace` may use, by name.

    Args:
        workspace: The user's workspace. In shared mode, its `tools` setting limits the result.
        wait: Whether to wait for a file or server that is still starting, or to omit its tools.
    """
    settings, tools = workspace.settings, dict(load_builtin_tools())
    if settings.shared and settings.tools is None:
        return {name: tool for name, tool in tools.items() if name not in PRIVILEGED_TOOL_NAMES}
    if not settings.shared or set(settings.tools or ()) - tools.keys():
        files = load_tool_files(settings.home, wait)
        tools |= assign_unique_names([(file.path.stem, tool) for file in files for tool in file.items], tools)
        tools |= assign_unique_names(list_mcp_tools(settings, wait), tools)
        delete_stale_records(workspace, _list_existing_ids(settings, files))
    if settings.shared:
        return {name: tool for name, tool in tools.items() if name in (settings.tools or ())}
    return tools


def _list_existing_ids(settings: Settings, files: Sequence[SourceFile[Tool]]) -> frozenset[str]:
    """Return tool ids and id prefixes. A prefix protects the records of a failed or starting source."""
    ids = {tool.id for file in files for tool in file.items}
    ids |= {format_id_prefix(file.path) for file in files if file.load_errors}
    try:
        return frozenset(ids | {f"{MCP_ID_PREFIX}{name}:" for name in read_server_entries(settings.home)})
    except ThoughtlineError:
        return frozenset(ids | {MCP_ID_PREFIX})
