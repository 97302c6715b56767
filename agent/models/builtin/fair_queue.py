"""A round-robin queue for the llama.cpp server's slots."""

import threading
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from operator import attrgetter

from agent.events import Progress

PROGRESS_INTERVAL_SECONDS = 0.25  # A waiting run yields this often, so that it can be cancelled.


@dataclass(eq=False)
class Ticket:
    """One queued request. A lower `round_index` is served first."""

    owner: str
    round_index: int


class FairQueue:
    """Admits `slot_count` requests at once. No owner's second request precedes another owner's first."""

    def __init__(self, slot_count: int) -> None:
        self._slot_count = slot_count
        self._tickets: list[Ticket] = []  # The active ones, then the waiting ones in order.
        self._condition = threading.Condition()

    def enqueue_request(self, owner: str) -> Ticket:
        """Return a ticket in the next round of `owner`. The caller must pass it to `remove_ticket`."""
        with self._condition:
            next_rounds = Counter[str]()
            for queued in self._tickets:
                next_rounds[queued.owner] = max(next_rounds[queued.owner], queued.round_index + 1)
            current_round = min((queued.round_index for queued in self._tickets), default=0)
            ticket = Ticket(owner, max(next_rounds[owner], current_round))
            active, pending = self._tickets[: self._slot_count], self._tickets[self._slot_count :]
            self._tickets = active + sorted([*pending, ticket], key=attrgetter("round_index"))
            return ticket

    def wait_for_slot(self, ticket: Ticket) -> Generator[Progress]:
        """Yield the queue position of `ticket` periodically until it is active."""
        while position := self._get_position(ticket):
            yield Progress(text=f"Waiting for the built-in model: {_format_ordinal(position)} in line")
            with self._condition:
                self._condition.wait_for(
                    lambda: self._get_position(ticket) != position, PROGRESS_INTERVAL_SECONDS
                )

    def remove_ticket(self, ticket: Ticket) -> None:
        """Remove `ticket`, whether active or waiting, and notify the waiting threads."""
        with self._condition:
            self._tickets.remove(ticket)
            self._condition.notify_all()

    def _get_position(self, ticket: Ticket) -> int:
        """Return the 1-based position among the waiting tickets, or 0 if `ticket` is active."""
        with self._condition:
            return max(0, self._tickets.index(ticket) + 1 - self._slot_count)


def _format_ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
