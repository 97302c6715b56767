"""The create_tool tool, which saves code from the model as a generated tool."""

from agent.errors import ToolError
from agent.toolbox.generated import list_secret_names, read_generated_tool, save_generated_tool
from agent.toolbox.generated.definition import ALLOWED_MODULES
from agent.toolbox.generated.repository import is_saved_by_user
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.toolbox.tool_records import GENERATED_ID_PREFIX, read_tool_toggles
from agent.values import Permission
from agent.workspace import Workspace

SETUP_HINT = "Turn on the setting enable_tool_creation. Scored runs never write tools."
SANDBOX_INSTRUCTIONS = f"""\
Code for create_tool runs in a sandbox with a subset of Python: no yield, del, async, files or subclasses \
of built-in types, and only these modules: {", ".join(ALLOWED_MODULES)}. Two functions need no import:
- http_request(url, method="GET", params=None, headers=None, json=None, data=None, auth=None) returns \
{{"status": int, "headers": dict, "text": str}}. The user approves each host.
- get_secret(name) returns a placeholder. Put it unchanged in a request, and the real key is sent."""


def _build_instructions(workspace: Workspace) -> str | None:
    if not workspace.settings.enable_tool_creation or workspace.is_scored:
        return None
    return f"{SANDBOX_INSTRUCTIONS} Secrets: {', '.join(list_secret_names(workspace)) or 'none'}."


@tool(is_advanced=True, get_instructions=_build_instructions, setup_hint=SETUP_HINT)
def create_tool(name: str, description: str, code: str, context: ToolContext) -> ToolResult:
    """Write a new tool, usable from the next step on and in later chats. To mend it, create it again.

    Args:
        name: Such as count_vowels.
        description: What the tool does, in a sentence.
        code: One Python function of that name, with typed parameters, that returns the result.
    """
    if _build_instructions(context.workspace) is None:
        raise ToolError(f"Tool creation is off. {SETUP_HINT}")
    name, workspace = name.strip(), context.workspace
    if (
        read_generated_tool(workspace, name)
        and read_tool_toggles(workspace, {name: GENERATED_ID_PREFIX + name}).get(name) is False
    ):
        raise ToolError(f"The user has switched the tool {name} off. Go on without it.")
    if is_saved_by_user(workspace, name):
        warning = f"Replace the code of the tool {name}. Any edits that you made to it will be lost."
        context.require(Permission(f"create_tool:{name}", warning, code, may_be_remembered=False))
    spec = save_generated_tool(workspace, name, description, code, by_agent=True).spec
    signature = f"{spec.name}({', '.join(spec.parameters['properties'])})"
    return ToolResult(f"Created the tool {signature}. You can call it now.", created_tool=spec.name)
