"""List the tools of every origin, and select those that a run is offered."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent.errors import NotFoundError, ThoughtlineError
from agent.providers import get_profile
from agent.toolbox.discovery import list_host_tools, load_builtin_tools
from agent.toolbox.generated import load_generated_tools, read_generated_tool
from agent.toolbox.mcp import sync_servers
from agent.toolbox.tool import Tool
from agent.toolbox.tool_records import TOOL_TOGGLE_KIND, read_tool_toggles
from agent.toolbox.user_tools import load_tool_files
from agent.trace import Trace
from agent.values import ModelChoice
from agent.workspace import Workspace


def list_tools(workspace: Workspace, wait: bool = True) -> dict[str, Tool]:
    """Return every tool by name, enabled or not, in the order built-in, Python-file, MCP, generated.

    Args:
        workspace: The user's workspace, which selects the host's tools and the owner's generated tools.
        wait: Whether to wait for a file or server that is still starting, or to omit its tools.
    """
    tools = list_host_tools(workspace, wait)
    for tool in load_generated_tools(workspace):
        tools.setdefault(tool.spec.name, tool)
    return tools


def list_load_errors(workspace: Workspace) -> list[str]:
    """Return the errors of the tool files and MCP servers. They can contain paths, so visitors get none."""
    settings = workspace.settings
    if settings.shared:
        return []
    messages = [
        message for file in load_tool_files(settings.home, wait=False) for message in file.load_errors
    ]
    try:
        servers = sync_servers(settings, wait=False)
    except ThoughtlineError as error:
        return [*messages, str(error)]
    messages += [
        f"The MCP server {server.name} failed. {server.error_message}"
        for server in servers
        if server.state == "failed"
    ]
    messages += [
        f"The MCP server {server.name} is still starting." for server in servers if server.state == "starting"
    ]
    return messages


def list_enabled_tools(workspace: Workspace, tools: dict[str, Tool], model: ModelChoice | None) -> list[str]:
    """Return the names of the tools that a run gets if it specifies none.

    Args:
        workspace: The user's workspace. Its toggles take precedence over its `tools` setting, and that over
            the defaults.
        tools: The candidates, as `list_tools` returns them.
        model: The selected model, if any. If it is a small model, advanced tools are disabled by default.
    """
    toggles = read_tool_toggles(workspace, {name: tool.id for name, tool in tools.items()})
    configured_names = workspace.settings.tools

    def is_enabled(name: str, tool: Tool) -> bool:
        if name in toggles:
            return toggles[name]
        if configured_names is not None and tool.origin != "written by the agent":
            return name in configured_names
        return not (tool.is_advanced and model and get_profile(model).has_small_model)

    return [name for name, tool in tools.items() if is_enabled(name, tool)]


def set_tool_enabled(workspace: Workspace, name: str, enabled: bool) -> None:
    """Save a tool's toggle under its id, so that the toggle survives a rename.

    Args:
        workspace: The user's workspace, which identifies the owner of the toggle.
        name: The tool's current name. An unknown name is ignored.
        enabled: Whether runs that specify no tools get this one.
    """
    if tool := _find_tools(workspace, {name}).get(name):
        workspace.get_records(TOOL_TOGGLE_KIND)[tool.id] = {"on": enabled}


def filter_permitted_tools(workspace: Workspace, names: Sequence[str], wait: bool = True) -> tuple[str, ...]:
    """Return the tools that an assistant gets. It cannot enable one that the user switched off.

    Args:
        workspace: The user's workspace, which determines which tools exist and which are switched off.
        names: The assistant's list. An unknown name is omitted.
        wait: Whether to wait for a file or server that is still starting, or to omit its tools.
    """
    names = [name.lower() if name.lower() in load_builtin_tools() else name for name in names]
    tools = _find_tools(workspace, set(names)) if wait else list_tools(workspace, wait=False)
    enabled_names = list_enabled_tools(workspace, tools, None)
    return tuple(dict.fromkeys(name for name in names if name in enabled_names))


def get_tools_by_name(workspace: Workspace, names: Iterable[str]) -> dict[str, Tool]:
    """Return the named tools, enabled or not.

    Args:
        workspace: The user's workspace, which determines which tools exist.
        names: The keys of the result, in order.

    Raises:
        NotFoundError: A name is unknown. The message lists the valid names and any load errors.
    """
    names = list(names)
    tools = _find_tools(workspace, set(names))
    if unknown_names := [name for name in names if name not in tools]:
        message = f"There is no tool named {unknown_names[0]}. Choose from {', '.join(tools)}."
        raise NotFoundError(" ".join([message, *list_load_errors(workspace)]))
    return {name: tools[name] for name in names}


def resolve_run_tools(
    workspace: Workspace, trace: Trace, extra_tools: Sequence[Tool] = ()
) -> dict[str, Tool]:
    """Return the run's currently available tools by name, with their instructions in `spec.briefing`.

    Args:
        workspace: The user's workspace, which determines which tools exist and which are available.
        trace: The run's trace, which records the tools that the run specified, created, or disabled in a
            fork.
        extra_tools: The caller's own tools, which override registered tools of the same name.

    Raises:
        NotFoundError: The run specifies a tool that does not exist.
    """
    extra_tools_by_name = {tool.spec.name: tool for tool in extra_tools}
    if trace.started.tools is None:
        tools = list_tools(workspace)
        selected_tools = {name: tools[name] for name in list_enabled_tools(workspace, tools, trace.model)}
    else:
        generated_names = (name for name in trace.tools_created if read_generated_tool(workspace, name))
        names = [name for name in (*trace.started.tools, *generated_names) if name not in extra_tools_by_name]
        selected_tools = get_tools_by_name(workspace, names)
    disabled_names = {name for fork in trace.forks for name in fork.tools_off}
    return {
        name: _attach_instructions(workspace, tool, instructions) if instructions else tool
        for name, tool in (selected_tools | extra_tools_by_name).items()
        if name not in disabled_names and (instructions := tool.get_instructions(workspace)) is not None
    }


def _find_tools(workspace: Workspace, names: set[str]) -> dict[str, Tool]:
    """Return the cheapest tool listing that contains `names`, or else the full one."""
    # Built-in names start no MCP server, and the names of ready tools wait for none.
    tools = load_builtin_tools()
    if workspace.settings.shared or names - tools.keys():
        tools = list_tools(workspace, wait=False)
    return list_tools(workspace) if names - tools.keys() else tools


def _attach_instructions(workspace: Workspace, tool: Tool, instructions: str) -> Tool:
    return replace(tool, spec=replace(tool.spec, briefing=workspace.redact_secrets(instructions)))
