"""Human-in-the-loop approval of actions with side effects: allow once, always allow, or deny."""

from dataclasses import replace

from agent.events import Asked, Decided
from agent.trace import Step
from agent.values import Call, Decision, Permission
from agent.workspace import Workspace

APPROVAL_KIND = "allowed"  # The record kind that stores "always allow" decisions.
INTERRUPTED_CALL_WARNING = "The run broke off during this action, so it may already have happened."


def deny_permission(_: Permission) -> Decision:
    """Deny every request. This is the approval callback of a run that has no user to ask."""
    return "deny"


def is_allowed(workspace: Workspace, step: Step, call: Call, permission: Permission) -> bool:
    """Return whether a tool call may proceed without a new approval request.

    Args:
        workspace: The user's workspace, which holds the saved approvals. If it is scored, only per-chat ones
            apply.
        step: The step, which holds the decisions that the user has made on its calls.
        call: The requesting call. If it was interrupted, only a per-chat saved approval applies.
        permission: The permission that the tool passed to `ToolContext.require`.
    """
    if not workspace.is_scored and step.decisions.get((call.id, permission.key)) in ("once", "always"):
        return True
    # A per-chat permission covers queries, which are idempotent and which an evaluation can allow.
    may_use_record = permission.per_chat or not (workspace.is_scored or call.id in step.interrupted_call_ids)
    return may_use_record and has_saved_approval(workspace, permission)


def has_saved_approval(workspace: Workspace, permission: Permission) -> bool:
    """Return whether an earlier "always" decision covers a permission.

    Args:
        workspace: The user's workspace, which identifies the owner and the chat whose approvals count.
        permission: The requested permission, matched by its key, and also by chat if it is `per_chat`.
    """
    if permission.per_chat and permission.key in workspace.granted_permissions:
        return True
    record_key = _get_record_key(workspace, permission)
    return permission.may_be_remembered and record_key in workspace.get_records(APPROVAL_KIND)


def build_approval_request(step: Step, call: Call, permission: Permission) -> Asked:
    """Return the event that asks the user for a permission.

    Args:
        step: The step, which records which of its calls were interrupted.
        call: The requesting call. If it was interrupted, the request warns of a duplicate side effect.
        permission: The permission that the tool passed to `ToolContext.require`.
    """
    if call.id in step.interrupted_call_ids and not permission.per_chat:  # A query is idempotent.
        description = f"{permission.description} {INTERRUPTED_CALL_WARNING}"
        permission = replace(permission, description=description, may_be_remembered=False)
    return Asked(call_id=call.id, permission=permission)


def record_decision(workspace: Workspace, request: Asked, decision: Decision) -> Decided:
    """Save the user's decision, and return the event that records it.

    Args:
        workspace: The workspace in which an "always" decision is saved.
        request: The pending approval request.
        decision: The user's response to `request`.
    """
    save_decision(workspace, request.permission, decision)
    return Decided(call_id=request.call_id, key=request.permission.key, decision=decision)


def save_decision(workspace: Workspace, permission: Permission, decision: Decision) -> None:
    """Save an approval for later calls.

    Args:
        workspace: The workspace in which the decision is saved. Without a chat, a per-chat approval is kept
            in memory only.
        permission: The requested permission, saved only if `may_be_remembered` is set.
        decision: The user's decision. Only "always" is saved.
    """
    if decision != "always" or not permission.may_be_remembered:
        return
    if not permission.per_chat:
        record = {"description": permission.description, "tool_id": permission.tool_id}
    elif workspace.chat_id:
        chat = workspace.store.get_chat(workspace.owner, workspace.chat_id)
        record = {"description": f"Send queries that may hold private data, in “{chat and chat.title}”."}
    else:  # The run is not stored, so the approval expires with it.
        workspace.granted_permissions.add(permission.key)
        return
    workspace.get_records(APPROVAL_KIND)[_get_record_key(workspace, permission)] = record


def _get_record_key(workspace: Workspace, permission: Permission) -> str:
    return f"{permission.key}:{workspace.chat_id}" if permission.per_chat else permission.key
