"""Normalize a conversation to satisfy the strictest provider's validation."""

from agent.models.base import Message

MISSING_RESULT_TEXT = "This call did not run."
EMPTY_RESULT_TEXT = "(no output)"


def normalize_messages(messages: list[Message]) -> list[Message]:
    """Return `messages` with no empty message, alternating roles, and exactly one result for each call."""
    normalized: list[Message] = []
    pending_call_ids: list[str] = []
    for message in messages:
        is_blank = not message.text or message.text.isspace()
        if message.role == "tool" and message.call_id in pending_call_ids:
            pending_call_ids.remove(message.call_id)
            if is_blank:
                message = Message("tool", EMPTY_RESULT_TEXT, (), message.call_id, message.error)
            normalized.append(message)
            continue
        if is_blank and not message.calls:
            continue
        if pending_call_ids:
            normalized += _build_missing_results(pending_call_ids)
        pending_call_ids = [call.id for call in message.calls]
        if message.role == "tool":  # Truncation removed this result's tool call.
            message = Message("user", message.text)
        if normalized and normalized[-1].role == message.role:
            message = Message(message.role, f"{normalized.pop().text}\n\n{message.text}", message.calls)
        normalized.append(message)
    normalized += _build_missing_results(pending_call_ids)
    if not normalized or normalized[0].role == "assistant":
        normalized.insert(0, Message("user", "(The conversation begins.)"))
    if normalized[-1].role == "assistant":  # Current models reject a prefilled assistant message.
        normalized.append(Message("user", "Continue."))
    return normalized


def _build_missing_results(call_ids: list[str]) -> list[Message]:
    return [Message("tool", MISSING_RESULT_TEXT, call_id=call_id, error=True) for call_id in call_ids]
