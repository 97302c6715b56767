"""Interrupt a call that is blocked on a process or a socket, from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def interrupt_on_condition(
    should_interrupt: Callable[[], bool], interrupt: Callable[[], object]
) -> Iterator[None]:
    """Poll a condition in a background thread while the block runs.

    Args:
        should_interrupt: The predicate, called every POLL_INTERVAL_SECONDS until it returns True.
        interrupt: The callback that interrupts the block, called at most once, and never after the block,
            when its process or socket may be reused.
    """
    exit_event = threading.Event()

    def poll_condition() -> None:
        while not exit_event.wait(POLL_INTERVAL_SECONDS):
            if should_interrupt():
                with suppress(OSError):  # The process has exited, or the socket is closed.
                    interrupt()
                return

    polling_thread = threading.Thread(target=poll_condition, daemon=True)
    polling_thread.start()
    try:
        yield
    finally:
        exit_event.set()
        polling_thread.join()
