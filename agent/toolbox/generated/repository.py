"""Save, load and delete an owner's generated tools."""

import re
import textwrap
from ast import get_docstring
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from inspect import Parameter, Signature
from typing import Any

from agent.errors import ThoughtlineError, ToolError
from agent.toolbox.discovery import list_host_tools, load_builtin_tools
from agent.toolbox.generated.definition import GeneratedTool
from agent.toolbox.generated.secrets import ToolSecrets
from agent.toolbox.tool import Tool, ToolContext, build_function_tool
from agent.toolbox.tool_records import GENERATED_ID_PREFIX, delete_generated_tool_records
from agent.workspace import Workspace

GENERATED_TOOL_KIND = "written_tool"
MAX_TOOLS_PER_OWNER = 100
CONTEXT_PARAMETER_NAME = "_thoughtline_context"


def load_generated_tools(workspace: Workspace) -> list[Tool]:
    """Return the generated tools of the owner of `workspace`, omitting any whose code is not valid."""
    tools = []
    for name, record in workspace.get_records(GENERATED_TOOL_KIND).items():
        # Code that a newer Python saved may not parse here, and must not break the other tools.
        with suppress(ToolError):
            tools.append(_build_tool(GeneratedTool(name, record["description"], record["code"])))
    return tools


def read_generated_tool(workspace: Workspace, name: str) -> GeneratedTool | None:
    """Return a generated tool's stored definition, or None if there is none.

    Args:
        workspace: The user's workspace, which identifies the tool's owner.
        name: The tool's name, matched case-sensitively.
    """
    record = workspace.get_records(GENERATED_TOOL_KIND).get(name)
    return GeneratedTool(name, record["description"], record["code"]) if record else None


def is_saved_by_user(workspace: Workspace, name: str) -> bool:
    """Return whether the user, not the agent, saved a generated tool's current version.

    Args:
        workspace: The user's workspace, which identifies the tool's owner.
        name: The tool's name. An unknown name returns False.
    """
    record = workspace.get_records(GENERATED_TOOL_KIND).get(name)
    return record is not None and not record.get("by_agent")


def save_generated_tool(
    workspace: Workspace, name: str, description: str, code: str, by_agent: bool = False
) -> Tool:
    """Validate a generated tool, create or replace its record, and return it.

    Args:
        workspace: The user's workspace, which identifies the tool's owner.
        name: The tool's name, which must differ from the name of every host tool, ignoring case.
        description: The tool's description for the model.
        code: Python source, optionally in a Markdown code fence.
        by_agent: Whether the agent is the author, in which case it may replace the tool without approval.

    Raises:
        ToolError: Validation failed. Any previous version is unchanged.
    """
    from agent.toolbox.generated import sandbox

    definition = GeneratedTool(name.strip(), description.strip(), _strip_code_fence(code))
    definition.validate_definition()
    _check_name_collision(workspace, definition.name)
    _check_tool_count(workspace, definition.name)
    secrets = ToolSecrets(workspace)
    if secrets.has_secret_value(f"{definition.description}\n{definition.code}"):
        raise ToolError("The tool holds the value of a key. Use get_secret(NAME) in its place.")
    tool = _build_tool(definition)
    sandbox.validate_code(definition, secrets)
    records = workspace.get_records(GENERATED_TOOL_KIND)
    if definition.name not in records:  # Records of a deleted tool of this name may remain.
        delete_generated_tool_records(workspace, definition.name)
    records[definition.name] = {
        "description": definition.description,
        "code": definition.code,
        "by_agent": by_agent,
    }
    return tool


def delete_generated_tool(workspace: Workspace, name: str) -> None:
    """Delete a generated tool with its approvals and toggle.

    Args:
        workspace: The user's workspace, which identifies the tool's owner.
        name: The tool's name. An unknown name is not an error.
    """
    delete_generated_tool_records(workspace, name)
    workspace.get_records(GENERATED_TOOL_KIND).pop(name, None)


def _strip_code_fence(code: str) -> str:
    fence_match = re.fullmatch(r"```\w*\r?\n(.*)```", code.strip(), re.DOTALL)
    return textwrap.dedent(fence_match[1] if fence_match else code).strip()


def _check_name_collision(workspace: Workspace, name: str) -> None:
    for existing_name, tool in (list_host_tools(workspace) | load_builtin_tools()).items():
        if existing_name.lower() == name.lower():
            raise ToolError(
                f"There is already a tool named {existing_name} ({tool.origin}). Choose another name."
            )


def _check_tool_count(workspace: Workspace, name: str) -> None:
    records = workspace.get_records(GENERATED_TOOL_KIND)
    if name not in records and len(records) >= MAX_TOOLS_PER_OWNER:
        raise ToolError(
            f"There are {MAX_TOOLS_PER_OWNER} written tools already. Delete one on the Tools page."
        )


@lru_cache(maxsize=1024)
def _build_tool(definition: GeneratedTool) -> Tool:
    """Wrap a proxy function with the code's signature, to reuse schema generation and validation."""

    def call_sandbox(**arguments: Any) -> str:
        from agent.toolbox.generated import sandbox

        context = arguments.pop(CONTEXT_PARAMETER_NAME)
        return sandbox.run_tool(definition, arguments, context)

    parameters = [
        *definition.parameters,
        Parameter(CONTEXT_PARAMETER_NAME, Parameter.KEYWORD_ONLY, annotation=ToolContext),
    ]
    call_sandbox.__name__, call_sandbox.__doc__ = definition.name, get_docstring(definition.function_node)
    call_sandbox.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    try:
        call_sandbox.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        tool = build_function_tool(call_sandbox)
    except ThoughtlineError, TypeError, ValueError, AssertionError:
        raise ToolError("Give the parameters different names, and plain types such as list[str].") from None
    spec = replace(tool.spec, description=definition.description)
    return replace(tool, spec=spec, origin="written by the agent", id=GENERATED_ID_PREFIX + definition.name)
