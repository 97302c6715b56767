"""Post a message to a Slack incoming webhook."""

import html

import httpx2

from agent.backends.messaging.message import SEND_TIMEOUT_SECONDS, NotSentError, OutgoingMessage
from agent.errors import ToolError


def post_message(webhook_url: str, message: OutgoingMessage) -> None:
    """Post a message as plain text, without markup or link previews.

    Args:
        webhook_url: The incoming webhook's URL, which determines the channel. It is a secret, so no error
            message includes it.
        message: The message to send. Only its text is sent.

    Raises:
        NotSentError: The connection failed, or Slack rejected the message.
        ToolError: Slack did not confirm the message, which may have been delivered.
    """
    body = {
        "text": html.escape(message.text, quote=False),  # Unescaped, <!channel> notifies everyone.
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    try:
        response = httpx2.post(webhook_url, json=body, timeout=SEND_TIMEOUT_SECONDS)
    except httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol, httpx2.InvalidURL:
        raise NotSentError(
            "Nothing was sent: no secure connection to Slack could be made. "
            "Check the network and the setting slack_webhook."
        ) from None
    except httpx2.HTTPError:
        raise ToolError("Slack broke off before it confirmed the message.") from None
    if response.is_success:
        return
    # Slack's error codes are identifiers, such as channel_is_archived.
    reason = (
        f"HTTP {response.status_code} {response.text[:80] if response.text.isidentifier() else ''}".strip()
    )
    if response.is_server_error:
        raise ToolError(f"Slack failed ({reason}) before it confirmed the message.")
    hint = "Try again in a minute." if response.status_code == 429 else "Check the setting slack_webhook."
    raise NotSentError(f"Nothing was sent. Slack refused the message ({reason}). {hint}")
