"""Assign each request to the llama.cpp slot whose KV cache minimizes its prefill."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from operator import eq


@dataclass
class Slot:
    """One of the server's parallel sequences, each with its own KV cache."""

    index: int
    prompt: str = ""  # The text in the slot's KV cache.


class SlotPool:
    """A thread-safe pool of `slot_count` slots. It never blocks: FairQueue limits the concurrency."""

    def __init__(self, slot_count: int) -> None:
        self._free_slots = [Slot(index) for index in range(slot_count)]  # Least recently used first.
        self._lock = threading.Lock()

    @contextmanager
    def acquire_slot(self, prefix: str, prompt: str) -> Iterator[Slot]:
        """Reserve the best free slot for the duration of the context.

        Args:
            prefix: The cached prefix. If no free slot contains it, the least recently used one is selected.
            prompt: The full prompt text. Among the slots that contain `prefix`, the longest common prefix
                with this text wins.
        """
        with self._lock:
            slot = max(
                (candidate for candidate in self._free_slots if candidate.prompt.startswith(prefix)),
                key=lambda candidate: _measure_common_prefix(candidate.prompt, prompt),
                default=self._free_slots[0],
            )
            self._free_slots.remove(slot)
        try:
            yield slot
        finally:
            with self._lock:
                self._free_slots.append(slot)


def _measure_common_prefix(first_text: str, second_text: str) -> int:
    return sum(takewhile(bool, map(eq, first_text, second_text, strict=False)))
