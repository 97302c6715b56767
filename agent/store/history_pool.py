"""Deduplicate a chat's exchanges, which many runs share as their history.

A lane (the name is part of the stored format) is a numbered sparse array of exchanges, indexed by position
in the chat. Usually each column has one. A stored history is a pointer to a range of one lane. A history that
conflicts with every lane, as after another version of a turn is selected, gets a new lane. That lane stores
only the exchanges that differ, and inherits the others from a base lane.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from agent.events import Event, Nested, Resumed, Started, get_history
from agent.store import event_codec
from agent.values import Exchange


class LaneBase(NamedTuple):
    """The older lane from which a lane inherits the exchanges that it lacks at positions below `stop`."""

    lane: int
    stop: int


Lanes = dict[int, dict[int, Exchange]]  # By lane, then position.
LaneBases = dict[int, LaneBase]  # By inheriting lane.


def has_pooled_history(event: Event) -> bool:
    """Return whether the history of `event` goes in the pool. Pooling one exchange would save no space."""
    return len(get_history(event)) > 1


class HistoryPool(ABC):
    """Replaces the history in an event with a pointer, and back. Subclasses store the lanes."""

    MAX_INHERITANCE_DEPTH: ClassVar[int] = 32  # Bounds the cost of a read, also of an untrusted file.

    @abstractmethod
    def read_lanes(self, positions: range, lane_numbers: Collection[int] | None = None) -> Lanes:
        """Return stored exchanges by lane and position, without inherited ones.

        Args:
            positions: The positions that the result must cover.
            lane_numbers: The only lanes to read, which may be returned in full. None reads every lane.
        """

    @abstractmethod
    def read_bases(self) -> LaneBases:
        """Return the base of each lane that has one."""

    @abstractmethod
    def create_lane(self, base: LaneBase | None) -> int:
        """Return a number above that of every lane, and store its `base`. The caller must write to it."""

    @abstractmethod
    def write_entries(self, lane: int, entries: dict[int, Exchange]) -> None:
        """Add exchanges to a lane.

        Args:
            lane: The lane's number.
            entries: Exchanges by position, at positions that are still empty.
        """

    def pack_event(self, event: Event) -> object:
        """Return `event` for `encode_json`, with a pooled history as {"lane", "start", "count"}."""
        if not has_pooled_history(event):
            return event
        if isinstance(event, Nested):
            return vars(event) | {"event": self.pack_event(event.event)}
        assert isinstance(event, Started | Resumed) and event.history
        return vars(event) | {"history": self._add_history(event.history, event.forgotten)}

    def unpack_event(self, value: Any) -> Event:
        """Return the event for the parsed JSON `value`, with its history pointer resolved.

        Raises:
            ValueError, LookupError, TypeError: If the event or its pointer is malformed.
        """
        if value["type"] == "nested":
            nested_event = self.unpack_event(value["event"])
            return event_codec.decode_events([value | {"event": nested_event}])[0]
        if not isinstance(pointer := value.get("history"), dict):
            return event_codec.decode_events([value])[0]
        [event] = event_codec.decode_events([value | {"history": ()}])
        if not isinstance(event, Started | Resumed):
            raise ValueError(f"an event of type {event.type} has no history")
        positions = range(pointer["start"], pointer["start"] + pointer["count"])
        return replace(event, history=self._read_history(pointer["lane"], positions))

    def _read_history(self, lane: int, positions: range) -> tuple[Exchange, ...]:
        entries = self.read_lanes(positions, [lane]).get(lane, {})
        if all(position in entries for position in positions):
            return tuple(entries[position] for position in positions)
        chain = [LaneBase(lane, positions.stop), *self._list_ancestors(lane, self.read_bases())]
        lanes = self.read_lanes(positions, [link.lane for link in chain])
        return tuple(_find_exchange(lanes, chain, position) for position in positions)

    def _list_ancestors(self, lane: int, bases: LaneBases) -> list[LaneBase]:
        ancestors: list[LaneBase] = []
        while lane in bases and len(ancestors) < self.MAX_INHERITANCE_DEPTH:
            ancestors.append(bases[lane])
            lane = bases[lane].lane
        return ancestors

    def _add_history(self, history: Sequence[Exchange], start: int) -> dict[str, int]:
        """Store `history` with the fewest new rows, and return its pointer."""
        entries, positions = dict(enumerate(history, start)), range(start, start + len(history))
        bases = self.read_bases()
        lanes = _resolve_inheritance(self.read_lanes(positions), bases)
        missing_entries = {
            lane: {position: entry for position, entry in entries.items() if stored.get(position) != entry}
            for lane, stored in lanes.items()
        }

        def count_rows(lane: int) -> int:
            has_conflict = not lanes[lane].keys().isdisjoint(missing_entries[lane])
            return len(missing_entries[lane]) + has_conflict  # A conflict adds a row for the base.

        lane = min(lanes, key=count_rows, default=None)
        if lane is not None and lanes[lane].keys().isdisjoint(missing_entries[lane]):
            entries = missing_entries[lane]
        elif (
            lane is not None
            and count_rows(lane) < len(entries)
            and len(self._list_ancestors(lane, bases)) < self.MAX_INHERITANCE_DEPTH
        ):
            entries, lane = missing_entries[lane], self.create_lane(LaneBase(lane, positions.stop))
        else:
            lane = self.create_lane(None)
        if entries:
            self.write_entries(lane, entries)
        return {"lane": lane, "start": start, "count": len(history)}


class InMemoryHistoryPool(HistoryPool):
    """The pool of an export file, which has `lanes` as `histories`, and `bases` as `history_bases`."""

    def __init__(self) -> None:
        self.lanes: Lanes = {}
        self.bases: LaneBases = {}

    def read_lanes(self, positions: range, lane_numbers: Collection[int] | None = None) -> Lanes:
        if lane_numbers is not None:
            return {lane: self.lanes[lane] for lane in lane_numbers}
        return {
            lane: {position: entries[position] for position in positions if position in entries}
            for lane, entries in self.lanes.items()
        }

    def read_bases(self) -> LaneBases:
        return self.bases

    def create_lane(self, base: LaneBase | None) -> int:
        lane = max(self.lanes, default=-1) + 1
        if base:
            self.bases[lane] = base
        return lane

    def write_entries(self, lane: int, entries: dict[int, Exchange]) -> None:
        self.lanes.setdefault(lane, {}).update(entries)


def _find_exchange(lanes: Lanes, chain: list[LaneBase], position: int) -> Exchange:
    """Return the exchange at `position` from the first lane of `chain` that has one."""
    for lane, stop in chain:
        if position >= stop:
            break
        if exchange := lanes.get(lane, {}).get(position):
            return exchange
    raise LookupError(f"lane {chain[0].lane} has no exchange at position {position}")


def _resolve_inheritance(lanes: Lanes, bases: LaneBases) -> Lanes:
    """Return `lanes` with their inherited exchanges, newest lane first."""
    resolved_lanes = dict(lanes)
    for lane, base in sorted(bases.items()):  # A base has a lower number, so it is already resolved.
        base_entries = resolved_lanes.get(base.lane, {})
        inherited = {position: entry for position, entry in base_entries.items() if position < base.stop}
        resolved_lanes[lane] = inherited | lanes.get(lane, {})
    return dict(sorted(resolved_lanes.items(), reverse=True))
