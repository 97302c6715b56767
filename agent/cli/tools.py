"""`thoughtline tool`: list the tools, or call one without a model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agent.cli.approval import get_automatic_approver, prompt_for_approval
from agent.cli.options import attach_files
from agent.cli.terminal import print_note, print_result, print_table, redirect_stdout_to_stderr
from agent.engine.context import Approver
from agent.errors import ToolError
from agent.protocols.actions import parse_action_input
from agent.runtime.manual_call import ManualCall
from agent.store.scratch import create_scratch_directory
from agent.toolbox.registry import get_tools_by_name, list_enabled_tools, list_load_errors, list_tools
from agent.toolbox.tool import Tool, ToolResult
from agent.values import Json, Permission
from agent.workspace import Workspace


def print_tools(workspace: Workspace) -> None:
    """Print a table of the tools in `workspace`, followed by any errors from loading them."""
    with redirect_stdout_to_stderr():
        tools = list_tools(workspace)
    enabled_tools = list_enabled_tools(workspace, tools, workspace.settings.resolve_model())
    rows = []
    for name, tool in tools.items():
        is_available = tool.get_instructions(workspace) is not None
        state = "not ready" if not is_available else "on" if name in enabled_tools else "off"
        summary = " ".join(tool.spec.description.split("\n\n")[0].split())
        rows.append([name, tool.origin, state, summary if is_available else f"{summary} {tool.setup_hint}"])
    print_table(["Tool", "Origin", "State", "What it does"], rows)
    for load_error in list_load_errors(workspace):
        print_note(load_error, "yellow")


def run_tool_command(
    workspace: Workspace,
    tool_name: str,
    tool_input: str | None,
    attachment_paths: Sequence[Path],
    approve_all: bool,
) -> None:
    """Call one tool, and print its result and sources.

    Args:
        workspace: The user's workspace, which supplies the tools, settings and stored permissions.
        tool_name: The name as `print_tools` lists it.
        tool_input: The first argument's text or a JSON object of arguments, or None for no arguments.
        attachment_paths: Files to attach for this call only.
        approve_all: Whether to grant every permission without a prompt.

    Raises:
        NotFoundError: No tool is named `tool_name`.
        ToolError: The call failed, or a permission was denied.
    """
    with redirect_stdout_to_stderr(), create_scratch_directory() as files_directory:
        tool = get_tools_by_name(workspace, [tool_name])[tool_name]
        arguments = {} if tool_input is None else parse_action_input(tool.spec, tool_input)
        workspace = replace(workspace, files_directory=files_directory)
        attach_files(files_directory, attachment_paths)
        approver = get_automatic_approver(approve_all) or prompt_for_approval
        result = _call_tool_with_approval(workspace, tool, arguments, approver)
    print_result(result.text)
    for source in result.sources:
        print_note(f"Source: {source.title} {source.url}".strip())


def _call_tool_with_approval(
    workspace: Workspace, tool: Tool, arguments: Json, approver: Approver
) -> ToolResult:
    call = ManualCall(tool, arguments)
    while isinstance(outcome := call.execute(workspace), Permission):
        if (decision := approver(outcome)) == "deny":
            raise ToolError(f"Not allowed: {outcome.description} To allow it, add --yes.")
        call.grant_permission(workspace, outcome, decision)
    return outcome
