"""Call one tool outside any run, with the same approvals as in a run."""

from dataclasses import dataclass, field

from agent.errors import StateError, ThoughtlineError, ToolError
from agent.runtime import quota
from agent.toolbox import approval
from agent.toolbox.tool import ApprovalNeeded, Tool, ToolContext, ToolResult, call_tool
from agent.values import Decision, Json, Permission
from agent.workspace import Workspace


@dataclass
class ManualCall:
    """A tool call that the user makes, and the permissions granted for it so far."""

    tool: Tool
    arguments: Json
    _granted_keys: set[str] = field(default_factory=set, init=False)

    def execute(self, workspace: Workspace) -> ToolResult | Permission:
        """Call the tool. If that returns a permission, pass it to `grant_permission` and call this again.

        Args:
            workspace: The user's workspace, which supplies the settings, files and saved approvals, and is
                charged for the call.

        Raises:
            StateError: If the tool is not set up.
            QuotaError: If a visitor's daily quota is exhausted.
            ToolError: If the call fails.
        """

        def is_allowed(permission: Permission) -> bool:
            return permission.key in self._granted_keys or approval.has_saved_approval(workspace, permission)

        if self.tool.get_instructions(workspace) is None:
            raise StateError(f"{self.tool.spec.name} cannot work yet. {self.tool.setup_hint}")
        quota.charge_manual_call(workspace)
        try:
            result = call_tool(self.tool, self.arguments, ToolContext(workspace, is_allowed=is_allowed))
        except ApprovalNeeded as approval_request:
            return approval_request.permission
        except ThoughtlineError as error:
            raise ToolError(workspace.redact_secrets(str(error))) from None
        return result.map_text(workspace.redact_secrets)

    def grant_permission(self, workspace: Workspace, permission: Permission, decision: Decision) -> None:
        """Allow a permission for this call.

        Args:
            workspace: The user's workspace, which stores the approval if it is to persist.
            permission: The value that `execute` returned.
            decision: The user's decision. "always" also saves the approval for later calls.
        """
        approval.save_decision(workspace, permission, decision)
        self._granted_keys.add(permission.key)
