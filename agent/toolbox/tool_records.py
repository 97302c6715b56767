"""Stored toggles and approvals. They belong to a tool's id, not its name, and are deleted with the tool."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from agent.store import has_store
from agent.toolbox.approval import APPROVAL_KIND
from agent.values import Json
from agent.workspace import Workspace

if TYPE_CHECKING:
    from agent.store.store import Store

TOOL_TOGGLE_KIND = "tool_switches"  # The record kind that stores {"on": bool} by tool id.
# A built-in tool's id is its name. Any other id is a prefix, any file or server, and the original name.
FILE_ID_PREFIX = "file:"
MCP_ID_PREFIX = "mcp:"
GENERATED_ID_PREFIX = "written:"


def read_tool_toggles(workspace: Workspace, tool_ids: Mapping[str, str]) -> dict[str, bool]:
    """Return whether each tool is enabled, by name, omitting those that the user never toggled.

    Args:
        workspace: The user's workspace, which identifies the owner of the toggles.
        tool_ids: The id of each tool, by its current name.
    """
    records = workspace.get_records(TOOL_TOGGLE_KIND)
    stored_toggles = {key: bool(record["on"]) for key, record in records.items()}
    toggles = {}
    for name, tool_id in tool_ids.items():
        # Database format 1 stored toggles by name. A later name collision must not enable a tool.
        original_name = tool_id.rpartition(":")[2]
        if tool_id in stored_toggles or name in stored_toggles:
            toggles[name] = stored_toggles[tool_id if tool_id in stored_toggles else name]
        elif original_name not in tool_ids and stored_toggles.get(original_name) is False:
            toggles[name] = False
    return toggles


def delete_generated_tool_records(workspace: Workspace, name: str) -> None:
    """Delete a generated tool's approvals and toggle.

    Args:
        workspace: The user's workspace, which identifies the tool's owner.
        name: The tool's name, without GENERATED_ID_PREFIX.
    """
    tool_id, approvals = GENERATED_ID_PREFIX + name, workspace.get_records(APPROVAL_KIND)
    for key in [key for key in approvals if key.startswith(f"{tool_id}:")]:
        approvals.pop(key, None)
    for key in (tool_id, name):
        workspace.get_records(TOOL_TOGGLE_KIND).pop(key, None)


def delete_stale_records(workspace: Workspace, existing_ids: frozenset[str]) -> None:
    """Delete every owner's records of Python-file and MCP tools that no longer exist.

    Args:
        workspace: The user's workspace, which provides the store. A store that does not exist yet is not
            created.
        existing_ids: Tool ids, and prefixes that end in ":" for a whole file or server.
    """
    if has_store(workspace.settings):
        _delete_stale_records(workspace.store, existing_ids)


@lru_cache(maxsize=1)  # No record becomes stale until `existing_ids` changes.
def _delete_stale_records(store: Store, existing_ids: frozenset[str]) -> None:
    prefixes = tuple(entry for entry in existing_ids if entry.endswith(":"))

    def is_stale(key: str, record: Json) -> bool:
        # Without a stored tool_id, only the key of a toggle or of an MCP approval identifies a tool.
        is_tool_key = "on" in record or key.startswith(MCP_ID_PREFIX)
        tool_id: str = record.get("tool_id", key if is_tool_key else "")
        is_external = tool_id.startswith((FILE_ID_PREFIX, MCP_ID_PREFIX))
        return is_external and tool_id not in existing_ids and not tool_id.startswith(prefixes)

    store.delete_matching_records((TOOL_TOGGLE_KIND, APPROVAL_KIND), is_stale)
