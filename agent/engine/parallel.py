"""Run jobs in threads, and merge their events into one stream."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from queue import SimpleQueue

from agent.events import Event, is_action_with_effects

POLL_INTERVAL_SECONDS = 0.05

EventEmitter = Callable[[Event], None]
ConcurrentJob = Callable[[EventEmitter], None]


def run_jobs_concurrently(jobs: Sequence[ConcurrentJob]) -> Iterator[Event]:
    """Run each of `jobs` in its own thread, and yield the events that they emit, in order of arrival.

    An exception in a job is raised again in the consumer's thread.
    """
    # Each item is an event with an optional acknowledgement, a job's exception, or None when a job returns.
    queue: SimpleQueue[tuple[Event, threading.Event | None] | BaseException | None] = SimpleQueue()
    closed_event = threading.Event()

    def emit_event(event: Event) -> None:
        # An action with side effects must not start until the consumer has stored its event.
        acknowledgement = threading.Event() if is_action_with_effects(event) else None
        queue.put((event, acknowledgement))
        while acknowledgement and not acknowledgement.wait(POLL_INTERVAL_SECONDS):
            if closed_event.is_set():
                raise CancelledError

    def run_job(job: ConcurrentJob) -> None:
        try:
            job(emit_event)
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    # Daemon threads, not a pool: a tool that hangs must not block the exit of the process.
    for job in jobs:
        threading.Thread(target=run_job, args=(job,), daemon=True).start()
    try:
        for _ in jobs:
            while (item := queue.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                event, acknowledgement = item
                yield event
                if acknowledgement:
                    acknowledgement.set()
    finally:
        closed_event.set()
