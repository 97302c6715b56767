"""An outgoing message, validated before approval is requested."""

import re
import unicodedata
from dataclasses import dataclass

from agent.errors import ToolError

SLACK_RECIPIENT = "slack"
MAX_TEXT_CHARACTERS = 20_000
MAX_SUBJECT_CHARACTERS = 200
MAX_RECIPIENTS = 50
SEND_TIMEOUT_SECONDS = 30
ADDRESS_PATTERN = r"[A-Za-z0-9_][A-Za-z0-9._+'-]{0,63}@[A-Za-z0-9][A-Za-z0-9.-]{0,252}"
RECIPIENT_PATTERN = re.compile(
    rf'\s*(?:(?:"[^"]*"\s*|[^<>@",;]*)<({ADDRESS_PATTERN})>|({ADDRESS_PATTERN}))\s*(?:[,;]|$)'
)


class NotSentError(ToolError):
    """Nothing was sent, so a retry is safe. After any other error, the message may have been delivered."""


@dataclass(frozen=True)
class OutgoingMessage:
    """A validated e-mail or Slack message."""

    recipients: tuple[str, ...]  # E-mail addresses, or only SLACK_RECIPIENT.
    subject: str
    text: str

    @property
    def is_slack(self) -> bool:
        """Whether the message goes to the Slack webhook instead of e-mail addresses."""
        return self.recipients == (SLACK_RECIPIENT,)


def compose_message(text: str, to: str, subject: str) -> OutgoingMessage:
    """Validate the arguments of `send_message`, and return the message.

    Args:
        text: The plain-text body.
        to: A list of e-mail addresses, or "slack".
        subject: The subject, on one line. For Slack, it becomes the first line of the body.

    Raises:
        ToolError: An argument is too long or malformed, or could inject a header.
    """
    text, subject = text.strip(), subject.strip()
    if not 0 < len(text) <= MAX_TEXT_CHARACTERS:
        raise ToolError(f"The text must have between 1 and {MAX_TEXT_CHARACTERS:,} characters.")
    if len(subject) > MAX_SUBJECT_CHARACTERS:
        raise ToolError(f"The subject has over {MAX_SUBJECT_CHARACTERS} characters. Shorten it.")
    # An RFC 2047 encoded word, =?...?=, would decode to text that the user did not approve.
    if _has_control_characters(subject) or re.search(r"=\?.*\?=", subject):
        raise ToolError("The subject must be one line of plain text.")
    if to.strip().lower() == SLACK_RECIPIENT:
        return OutgoingMessage((SLACK_RECIPIENT,), "", f"{subject}\n\n{text}".strip())
    return OutgoingMessage(parse_email_addresses(to), subject, text)


def parse_email_addresses(text: str) -> tuple[str, ...]:
    """Return the unique addresses in `text`, such as "Ana <ana@example.org>, bo@example.org".

    Raises:
        ToolError: The list is empty or malformed, or exceeds MAX_RECIPIENTS.
    """
    addresses: dict[str, str] = {}
    text, position = text.strip(), 0
    if len(text) > MAX_RECIPIENTS * 100 or text.count("@") > MAX_RECIPIENTS:
        raise ToolError(f"A message goes to at most {MAX_RECIPIENTS} recipients.")
    while position < len(text) and (match := RECIPIENT_PATTERN.match(text, position)):
        address = match[1] or match[2]
        addresses.setdefault(address.lower(), address)
        position = match.end()
    if not addresses or position < len(text) or _has_control_characters(text):
        raise ToolError('Give "to" as e-mail addresses on one line, with commas between them, or as slack.')
    return tuple(addresses.values())


def _has_control_characters(text: str) -> bool:
    return any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in text)
