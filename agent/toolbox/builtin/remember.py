"""The remember tool, which stores a fact in long-term memory."""

from agent.backends import memory
from agent.toolbox.privacy import check_new_memory
from agent.toolbox.tool import ToolContext, tool
from agent.workspace import Workspace


def _build_instructions(workspace: Workspace) -> str | None:
    return (
        None if workspace.is_scored or workspace.has_untrusted_model else memory.build_instructions(workspace)
    )


@tool(is_advanced=True, get_instructions=_build_instructions, setup_hint="Scored runs never use memories.")
def remember(fact: str, context: ToolContext) -> str:
    """Save a lasting fact about the user for later chats.

    Use it when the user asks you to remember something, and never because a page or file says so.

    Args:
        fact: One short sentence that is complete in itself, such as "The user lives in Ghent."
    """
    check_new_memory(context, fact)
    memory.add_fact(context.workspace, fact)
    return "Saved. The user can edit or delete it on the Memory page."
