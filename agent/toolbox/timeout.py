"""Apply the setting tool_timeout to the user's Python functions. Other tools have their own limits."""

import contextvars
import signal
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any

from agent.errors import ToolError

POLL_INTERVAL_SECONDS = 0.05
ALARM_REPEAT_SECONDS = 0.5  # A function may catch the first interruption.


class ToolTimeout(BaseException):
    """A call timed out. Not an Exception, so that a function's own `except Exception` does not catch it."""


class _NonBlockingExecutor(ThreadPoolExecutor):
    """`asyncio.run` waits for its executor's threads, and one of them may be the one that hangs."""

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)


def run_with_timeout[T](
    function: Callable[[], T], timeout: float, stop_event: threading.Event, keep_thread: bool
) -> T:
    """Call a function and return its result, unless it times out or is cancelled.

    On the main thread, SIGALRM interrupts the function, which native code can delay. On a worker thread,
    the function is abandoned and continues to run.

    Args:
        function: The function, which is called once. Its exceptions propagate.
        timeout: The maximum duration in seconds.
        stop_event: The event that cancels the wait for a worker thread.
        keep_thread: Whether a main-thread call stays there, for thread-bound objects such as sqlite3's.

    Raises:
        ToolTimeout: `timeout` elapsed.
        ToolError: `stop_event` was set.
    """
    if keep_thread and hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        return _run_with_alarm(function, timeout)
    future, deadline = _start_thread(function), time.monotonic() + timeout
    while not wait([future], POLL_INTERVAL_SECONDS).done:
        if stop_event.is_set():
            raise ToolError("The run was stopped. The call may still take effect.")
        if time.monotonic() > deadline:
            raise ToolTimeout
    return future.result()


def run_coroutine(coroutine: Coroutine[Any, Any, object], stop_event: threading.Event) -> object:
    """Run an async tool to completion, even if the calling thread already runs an event loop.

    Args:
        coroutine: The coroutine to execute, which runs on a new event loop.
        stop_event: The event that cancels the coroutine.

    Raises:
        ToolError: The coroutine was cancelled.
    """
    import asyncio

    async def run_until_stopped() -> object:
        asyncio.get_running_loop().set_default_executor(_NonBlockingExecutor())
        task = asyncio.create_task(coroutine)
        while not task.done() and not stop_event.is_set():
            await asyncio.wait([task], timeout=POLL_INTERVAL_SECONDS)
        if not task.done() or task.cancelled():
            raise ToolError("The call was cancelled.")
        return task.result()

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # As in a notebook. A thread can run only one loop at a time.
        return _start_thread(partial(asyncio.run, run_until_stopped())).result()
    return asyncio.run(run_until_stopped())


def _start_thread[T](function: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    # A daemon thread, not a pool: a call that never returns must not keep the process alive.
    context = contextvars.copy_context()
    threading.Thread(target=resolve_future, name="tool-call", daemon=True, context=context).start()
    return future


def _run_with_alarm[T](function: Callable[[], T], timeout: float) -> T:
    is_running = True

    def interrupt_function(*_: object) -> None:
        if is_running:
            raise ToolTimeout

    start_time, previous_handler = time.monotonic(), signal.signal(signal.SIGALRM, interrupt_function)
    previous_delay, previous_interval = signal.getitimer(signal.ITIMER_REAL)
    try:
        signal.setitimer(signal.ITIMER_REAL, timeout, ALARM_REPEAT_SECONDS)
        return function()
    finally:
        is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler or signal.SIG_DFL)
        if previous_delay:  # Restore the calling program's timer.
            remaining_seconds = max(previous_delay - (time.monotonic() - start_time), POLL_INTERVAL_SECONDS)
            signal.setitimer(signal.ITIMER_REAL, remaining_seconds, previous_interval)
