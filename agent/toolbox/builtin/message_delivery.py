"""Approval and at-most-once delivery for the send_message tool."""

import threading
from dataclasses import replace

from agent.backends.messaging.delivery_log import DeliveryLog
from agent.backends.messaging.message import NotSentError, OutgoingMessage
from agent.errors import ToolError
from agent.settings import Settings
from agent.toolbox.tool import ToolContext
from agent.values import Permission

UNCONFIRMED_TEMPLATE = (
    "It may have reached {}, so it is not sent again. "
    "The user can check, and ask in a new question if it did not arrive."
)
SENT_PREFIX, ALREADY_SENT_PREFIX, NOT_SENT_PREFIX = "Sent to ", "It was already sent to ", "Not sent to "
# A run that is stopped during a send and then resumed blocks on this lock until that send completes.
_delivery_lock = threading.Lock()


def send_message_once(message: OutgoingMessage, context: ToolContext) -> str:
    """Send a message to each recipient that this run has not attempted, and return a delivery report.

    Args:
        message: The message to send, shown to the user for approval before it is sent.
        context: The tool call's context. Its trace identifies the run in the delivery log.

    Raises:
        ApprovalNeeded: The user has not approved this message.
        NotSentError: Nothing was sent, so a retry is safe.
        ToolError: Delivery is unconfirmed, and the run will not retry it.
    """
    delivery_log = DeliveryLog(context.workspace, context.trace, message)
    with _delivery_lock:
        statuses = {recipient: delivery_log.get_status(recipient) for recipient in message.recipients}
        sent_recipients = [recipient for recipient, status in statuses.items() if status == "sent"]
        unconfirmed_recipients = [
            recipient for recipient, status in statuses.items() if status == "unconfirmed"
        ]
        report_parts = []
        if pending_recipients := tuple(recipient for recipient, status in statuses.items() if status is None):
            report_parts += _send_with_approval(
                replace(message, recipients=pending_recipients), delivery_log, context
            )
    if sent_recipients:
        report_parts.append(f"{ALREADY_SENT_PREFIX}{', '.join(sent_recipients)}, so it is not sent again.")
    if unconfirmed_recipients:
        report_parts.append(UNCONFIRMED_TEMPLATE.format(", ".join(unconfirmed_recipients)))
    return " ".join(report_parts)


def summarize_delivery(report: str) -> str:
    """Return a step title for a `report` or error of `send_message_once`, or "" if nothing was sent."""
    is_unconfirmed = UNCONFIRMED_TEMPLATE.partition("{")[0] in report
    if report.startswith(SENT_PREFIX):
        is_partial = is_unconfirmed or NOT_SENT_PREFIX in report
        return "Sent a message to some of its recipients" if is_partial else "Sent a message"
    if is_unconfirmed:
        return "Could not confirm that a message was delivered"
    return "Did not send the same message again" if report.startswith(ALREADY_SENT_PREFIX) else ""


def _send_with_approval(
    message: OutgoingMessage, delivery_log: DeliveryLog, context: ToolContext
) -> list[str]:
    settings, recipients = context.workspace.settings, message.recipients
    context.require(_build_permission(settings, message, delivery_log))
    if context.stop.is_set():
        raise NotSentError("The run was stopped, so nothing was sent.")
    delivery_log.record_status(recipients, "unconfirmed")
    try:
        rejections = _deliver_message(settings, message)
    except NotSentError:
        delivery_log.record_status(recipients, None)
        raise
    except ToolError as error:
        raise ToolError(f"{error} {UNCONFIRMED_TEMPLATE.format(', '.join(recipients))}") from None
    accepted_recipients = [recipient for recipient in recipients if recipient not in rejections]
    delivery_log.record_status(accepted_recipients, "sent")
    delivery_log.record_status(rejections, None)
    failures = (
        f"{NOT_SENT_PREFIX}{recipient}: the server refused it ({reason})."
        for recipient, reason in rejections.items()
    )
    return [f"{SENT_PREFIX}{', '.join(accepted_recipients)}.", *failures]


def _build_permission(settings: Settings, message: OutgoingMessage, delivery_log: DeliveryLog) -> Permission:
    recipient_list = ", ".join(message.recipients)
    if message.is_slack:
        description, details = "Post this message to Slack.", message.text
    else:
        description = f"Send this e-mail to {recipient_list}."
        details = (
            f"From: {settings.smtp_from}\nTo: {recipient_list}\nSubject: {message.subject}\n\n{message.text}"
        )
    # The key includes attempt_count, so a send by another run invalidates a pending approval.
    if attempt_count := delivery_log.count_attempts(message.recipients):
        description += " The same message has gone out before, so this would be another copy."
    key = f"send_message:{delivery_log.compute_key(recipient_list)}:{attempt_count}"
    return Permission(key, description, details, may_be_remembered=False)


def _deliver_message(settings: Settings, message: OutgoingMessage) -> dict[str, str]:
    if message.is_slack:
        from agent.backends.messaging import slack

        assert settings.slack_webhook
        slack.post_message(settings.slack_webhook.get_secret_value(), message)
        return {}
    from agent.backends.messaging import smtp

    assert settings.smtp_url
    return smtp.send_email(settings.smtp_url.get_secret_value(), settings.smtp_from, message)
