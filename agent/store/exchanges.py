"""The history pool of a stored chat: a run's history is a pointer into the `exchanges` table."""

import json
from collections.abc import Callable, Collection

from sqlalchemy import Connection, func, insert, select, update

from agent.events import Event
from agent.store import event_codec
from agent.store.history_pool import HistoryPool, LaneBase, LaneBases, Lanes
from agent.store.schema import exchanges, lane_bases
from agent.values import Exchange


class StoredHistoryPool(HistoryPool):
    """One chat's rows of `exchanges`. Encoding requires a transaction that has locked the chat's row."""

    def __init__(self, connection: Connection, chat_id: str) -> None:
        self._connection, self._chat_id = connection, chat_id

    def encode_event(self, event: Event) -> str:
        """Return the JSON of `event`, after inserting any exchanges of its history that the pool lacks."""
        return event_codec.encode_json(self.pack_event(event))

    def read_lanes(self, positions: range, lane_numbers: Collection[int] | None = None) -> Lanes:
        query = select(exchanges.c.lane, exchanges.c.position, exchanges.c.body).where(
            exchanges.c.chat_id == self._chat_id,
            exchanges.c.position.between(positions.start, positions.stop - 1),
        )
        if lane_numbers is not None:
            query = query.where(exchanges.c.lane.in_(lane_numbers))
        lanes: Lanes = {}
        for row in self._connection.execute(query):
            lanes.setdefault(row.lane, {})[row.position] = Exchange(*json.loads(row.body))
        return lanes

    def read_bases(self) -> LaneBases:
        rows = self._connection.execute(select(lane_bases).filter_by(chat_id=self._chat_id))
        return {row.lane: LaneBase(row.base_lane, row.stop) for row in rows}

    def create_lane(self, base: LaneBase | None) -> int:
        query = select(func.coalesce(func.max(exchanges.c.lane), -1) + 1).filter_by(chat_id=self._chat_id)
        lane: int = self._connection.execute(query).scalar_one()
        if base:
            values = {"chat_id": self._chat_id, "lane": lane, "base_lane": base.lane, "stop": base.stop}
            self._connection.execute(insert(lane_bases), values)
        return lane

    def write_entries(self, lane: int, entries: dict[int, Exchange]) -> None:
        rows = [
            {"position": position, "body": _encode_exchange(entry)} for position, entry in entries.items()
        ]
        self._connection.execute(insert(exchanges).values(chat_id=self._chat_id, lane=lane), rows)

    def redact_exchanges(self, redact: Callable[[Exchange], Exchange]) -> None:
        """Replace each stored exchange with the result of `redact`. Pointers remain valid."""
        for row in self._connection.execute(select(exchanges).filter_by(chat_id=self._chat_id)).all():
            try:
                exchange = Exchange(*json.loads(row.body))
            except ValueError, TypeError:  # A corrupt row must not prevent a deletion.
                continue
            if (redacted_exchange := redact(exchange)) != exchange:
                key = {"chat_id": self._chat_id, "lane": row.lane, "position": row.position}
                statement = update(exchanges).filter_by(**key)
                self._connection.execute(statement.values(body=_encode_exchange(redacted_exchange)))


def _encode_exchange(exchange: Exchange) -> str:
    return event_codec.encode_json([exchange.question, exchange.answer, exchange.exposure])
