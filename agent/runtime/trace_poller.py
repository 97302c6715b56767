"""Read traces from the store. A run that is active in another process is cached and polled incrementally."""

import threading
import time
from dataclasses import dataclass, field

from cachetools import TTLCache

from agent.store.run_reader import build_trace
from agent.store.store import Store
from agent.trace import Trace

POLL_INTERVAL_SECONDS = 0.2
CACHE_TTL_SECONDS = 30  # Measured from the last fetch, so only a trace that has no readers expires.
MAX_CACHED_TRACES = 1_000


@dataclass
class _CacheEntry:
    trace: Trace
    fetched_at: float = field(default_factory=time.monotonic)
    fetch_lock: threading.Lock = field(default_factory=threading.Lock)


class TracePoller:
    """A thread-safe reader that polls a running trace at most once per POLL_INTERVAL_SECONDS."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: TTLCache[tuple[str, str], _CacheEntry] = TTLCache(MAX_CACHED_TRACES, CACHE_TTL_SECONDS)
        self._cache_lock = threading.Lock()

    def get_trace(self, owner: str, run_id: str) -> Trace:
        """Return a run's trace, which callers share. It is cheap enough to call for every frame.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run is cached only while its status is "running".

        Raises:
            NotFoundError: If `owner` has no such run.
            CorruptRunError: If the run's events cannot be read.
        """
        with self._cache_lock:
            entry = self._cache.get((owner, run_id))
        if entry is None:
            return self._load_and_cache_trace(owner, run_id)
        with entry.fetch_lock:
            if time.monotonic() - entry.fetched_at >= POLL_INTERVAL_SECONDS:
                self._fetch_new_events(owner, run_id, entry)
        if entry.trace.status != "running":
            self.evict_trace(owner, run_id)
        return entry.trace

    def load_trace(self, owner: str, run_id: str) -> Trace:
        """Return a new trace that the caller may modify, bypassing the cache.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run is first marked as interrupted if it is abandoned.

        Raises:
            NotFoundError: If `owner` has no such run.
            CorruptRunError: If the run's events cannot be read.
        """
        self._store.writer.end_run_if_abandoned(owner, run_id)
        return build_trace(self._store.list_events(owner, run_id))

    def evict_trace(self, owner: str, run_id: str) -> None:
        """Remove a trace from the cache, so that the next `get_trace` call reloads it.

        Args:
            owner: The owner that was passed to `get_trace`.
            run_id: The run's id. A run that is not cached is ignored.
        """
        with self._cache_lock:
            self._cache.pop((owner, run_id), None)

    def _load_and_cache_trace(self, owner: str, run_id: str) -> Trace:
        trace = self.load_trace(owner, run_id)
        if trace.status == "running":
            with self._cache_lock:
                self._cache[owner, run_id] = _CacheEntry(trace)
        return trace

    def _fetch_new_events(self, owner: str, run_id: str, entry: _CacheEntry) -> None:
        self._store.writer.end_run_if_abandoned(owner, run_id)
        for event in self._store.list_events(owner, run_id, len(entry.trace.events)):
            entry.trace.add_event(event)
        entry.fetched_at = time.monotonic()
        with self._cache_lock:
            if self._cache.get((owner, run_id)) is entry:  # It may have been evicted during the fetch.
                self._cache[owner, run_id] = entry  # Reinserting resets the TTL.
