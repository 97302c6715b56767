"""Human-in-the-loop approval of tool calls in a terminal."""

from agent.cli.terminal import build_rich_text, can_prompt, get_console, print_note
from agent.engine.context import Approver
from agent.values import Decision, Permission

DECISIONS_BY_INPUT: dict[str, Decision] = {"y": "once", "yes": "once", "a": "always", "always": "always"}


def get_automatic_approver(approve_all: bool) -> Approver | None:
    """Return an approver that allows if `approve_all` and denies without a terminal, or None to prompt."""
    if approve_all:
        return lambda _: "once"
    return None if can_prompt() else lambda _: "deny"


def prompt_for_approval(permission: Permission) -> Decision:
    """Show `permission` and read the user's decision. Unrecognized input and end of file both deny."""
    print_note(f"Approval needed: {permission.description}", "bold yellow")
    if permission.details:
        print_note("\n".join(f"  │ {line}" for line in permission.details.splitlines()), "")
    choices = "[y] allow once" + f", [a] {permission.always_label.lower()}" * permission.may_be_remembered
    try:
        user_input = get_console(stderr=True).input(build_rich_text(f"{choices}, [N] deny: ", "bold"))
    except EOFError:
        return "deny"
    return DECISIONS_BY_INPUT.get(user_input.strip().lower(), "deny")
