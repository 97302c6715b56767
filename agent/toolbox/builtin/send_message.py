"""The send_message tool, for e-mail and Slack."""

from agent.backends.messaging.message import SLACK_RECIPIENT, compose_message
from agent.errors import ToolError
from agent.settings import Settings
from agent.toolbox.builtin.message_delivery import send_message_once
from agent.toolbox.tool import ToolContext, tool
from agent.workspace import Workspace

SETUP_HINT = "Set smtp_url and smtp_from for e-mail, or slack_webhook for Slack."


def _is_email_configured(settings: Settings) -> bool:
    return bool(settings.smtp_url and settings.smtp_from)


def _build_instructions(workspace: Workspace) -> str | None:
    channel_settings = {
        "e-mail": _is_email_configured(workspace.settings),
        "Slack": workspace.settings.slack_webhook,
    }
    channels = " and ".join(name for name, is_configured in channel_settings.items() if is_configured)
    return f"send_message is set up for {channels}." if channels and not workspace.is_scored else None


@tool(is_advanced=True, get_instructions=_build_instructions, setup_hint=SETUP_HINT, has_side_effects=True)
def send_message(text: str, context: ToolContext, to: str = "", subject: str = "") -> str:
    """Send an e-mail or a Slack message, when the user asks for one. The user approves it first.

    Args:
        text: The whole message, as plain text.
        to: E-mail addresses with commas between them, or the word slack.
        subject: The subject of an e-mail.
    """
    settings = context.workspace.settings
    # If e-mail is configured, a missing `to` is an error and must not default to the Slack channel.
    message = compose_message(
        text, to.strip() or ("" if _is_email_configured(settings) else SLACK_RECIPIENT), subject
    )
    if not (settings.slack_webhook if message.is_slack else _is_email_configured(settings)):
        raise ToolError(f"{'Slack' if message.is_slack else 'E-mail'} is not set up. {SETUP_HINT}")
    return send_message_once(message, context)
