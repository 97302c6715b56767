"""Serialize events to JSON and back. The database and exports use the same encoding."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from agent.events import Event


@cache
def _get_event_adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="type")])


def encode_json(value: object, separators: tuple[str, str] = (",", ":")) -> str:
    """Return JSON text that can be encoded as UTF-8.

    Args:
        value: An event, or JSON-compatible values that contain events.
        separators: The item and key separators, as for `json.dumps`.
    """
    text = json.dumps(value, default=vars, separators=separators, ensure_ascii=False)
    # UTF-8 cannot encode a lone surrogate. Python's backslash escape for one is also valid JSON.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def decode_events(values: Iterable[Any]) -> list[Event]:
    """Validate the parsed JSON objects in `values` and return their events.

    Raises:
        ValueError: If a value is not a valid event.
    """
    return [_get_event_adapter().validate_python(value) for value in values]
