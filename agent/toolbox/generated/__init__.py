"""Generated tools: code that the agent writes, validated, stored per owner and run only in a sandbox."""

from agent.toolbox.generated.definition import GeneratedTool
from agent.toolbox.generated.repository import (
    delete_generated_tool,
    load_generated_tools,
    read_generated_tool,
    save_generated_tool,
)
from agent.toolbox.generated.secrets import list_secret_names

__all__ = [
    "GeneratedTool",
    "delete_generated_tool",
    "list_secret_names",
    "load_generated_tools",
    "read_generated_tool",
    "save_generated_tool",
]
