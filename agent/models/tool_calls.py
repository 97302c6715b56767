"""Validate the tool calls in a reply, so that they can be executed and replayed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import from_json

from agent.models.base import Request
from agent.values import Call

MAX_IDENTIFIER_CHARACTERS = 64
MAX_QUOTED_ARGUMENT_CHARACTERS = 200
TRUNCATED_CALL_MESSAGE = (
    "The reply ended before this call was complete, so it did not run. Send it again, shorter."
)


@dataclass(slots=True)
class PartialToolCall:
    """A tool call whose arguments are unparsed JSON text."""

    id: str = ""
    name: str = ""
    arguments: str = ""


def finalize_tool_calls(
    partial_calls: Sequence[PartialToolCall], request: Request, is_truncated: bool
) -> tuple[Call, ...]:
    """Return the calls with parsed arguments, and with ids that are unique in the conversation.

    Args:
        partial_calls: The calls of one reply. Malformed arguments set `Call.problem`.
        request: The model request. Its messages contain the ids that are already in use.
        is_truncated: Whether the reply ended early. If so, every call gets a `problem` and none runs.
    """
    if not partial_calls:
        return ()
    used_ids = {"", *(call.id for message in request.messages for call in message.calls)}
    calls = []
    for partial_call in partial_calls:
        call_id = f"call_{os.urandom(12).hex()}" if partial_call.id in used_ids else partial_call.id
        used_ids.add(call_id)
        calls.append(
            Call(call_id, partial_call.name, problem=TRUNCATED_CALL_MESSAGE)
            if is_truncated
            else _parse_call(call_id, partial_call)
        )
    return tuple(calls)


def _parse_call(call_id: str, partial_call: PartialToolCall) -> Call:
    try:
        arguments = from_json(partial_call.arguments.strip() or "{}", allow_inf_nan=False)
        if isinstance(arguments, str):  # Some servers encode the object twice.
            arguments = from_json(arguments, allow_inf_nan=False)
    except ValueError:
        reason = "not valid JSON"
    else:
        if arguments is None or isinstance(arguments, dict):
            return Call(call_id, partial_call.name, arguments or {})
        reason = "not a JSON object"
    excerpt = partial_call.arguments[:MAX_QUOTED_ARGUMENT_CHARACTERS]
    problem = f"The arguments are {reason}: {excerpt}\nSend them again as one JSON object."
    return Call(call_id, partial_call.name, problem=problem)


def sanitize_identifier(identifier: str) -> str:
    """Return a call id or tool name that every provider accepts, whichever model generated `identifier`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", identifier)[-MAX_IDENTIFIER_CHARACTERS:] or "unnamed"
