"""Read a run's events from the database, and detect corruption."""

import json

from sqlalchemy import Connection, select

from agent.errors import StoreError
from agent.events import Event
from agent.store.exchanges import StoredHistoryPool
from agent.store.schema import events, runs
from agent.trace import Trace


class CorruptRunError(StoreError):
    """A run's stored events are malformed, out of order or incomplete."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"A run in this chat is damaged in the database: {cause}. "
            "Restore a backup, or delete the chat. Other chats are not affected."
        )


def read_events(connection: Connection, owner: str, run_id: str, start_index: int = 0) -> list[Event]:
    """Return a run's stored events in order.

    Args:
        connection: The database connection, which may be in a transaction.
        owner: The id of the requesting user. Another user's run yields no events.
        run_id: The run's id. An unknown id yields no events.
        start_index: The number of leading events to skip.

    Raises:
        CorruptRunError: If an event is missing or cannot be decoded.
    """
    query = select(events.c.position, events.c.body, runs.c.chat_id).join(runs)
    query = query.where(runs.c.owner == owner, runs.c.id == run_id, events.c.position >= start_index)
    rows = connection.execute(query.order_by(events.c.position)).all()
    if rows and rows[-1].position != start_index + len(rows) - 1:
        raise CorruptRunError(f"run {run_id} lacks an event before index {rows[-1].position}")
    try:
        return [StoredHistoryPool(connection, row.chat_id).unpack_event(json.loads(row.body)) for row in rows]
    except ValueError, LookupError, TypeError:
        raise CorruptRunError(f"an event of run {run_id} cannot be decoded") from None


def build_trace(stored_events: list[Event]) -> Trace:
    """Return the trace of `stored_events`.

    Raises:
        CorruptRunError: If the events are not a valid sequence.
    """
    try:
        return Trace(stored_events)
    except ValueError, LookupError:
        raise CorruptRunError("its events are not a valid sequence") from None
