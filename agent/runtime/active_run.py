"""A run that this process is executing. Each event is stored before it is published or the run continues."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from agent.engine.context import EventStream, RunContext
from agent.engine.execution import execute_strategy
from agent.errors import StoreError, ThoughtlineError
from agent.events import Asked, Ended, Event, Paused, is_transient
from agent.runtime import quota
from agent.settings.debug import log_traceback
from agent.store.run_writer import build_stop_event
from agent.store.store import Store
from agent.trace import Trace

PreRunHook = Callable[[RunContext, str], EventStream]  # Called with the run id, before the strategy.


class ActiveRun:
    """One execution of a run under one lease.

    Readers use `published_trace`. Stopping finalizes it immediately, even if the worker thread is blocked.
    """

    def __init__(
        self,
        store: Store,
        run_id: str,
        lease: str,
        run: RunContext,
        unregister_run: Callable[[ActiveRun], None],
    ) -> None:
        self.id, self.lease, self.run = run_id, lease, run
        self.owner = run.workspace.owner
        self.published_trace = Trace(run.trace.events)
        self.done_event = threading.Event()
        self.is_unsaved = False  # True if the run has ended but its last events could not be stored.
        self._store, self._unregister_run = store, unregister_run
        self._lock = threading.RLock()

    def execute_run(self, pre_run_hook: PreRunHook | None = None) -> EventStream:
        """Execute `pre_run_hook` and the strategy, and yield the events added to `published_trace`."""
        pre_run_events = pre_run_hook(self.run, self.id) if pre_run_hook else ()
        yielded_event_count = len(self.published_trace.events)
        try:
            with closing(execute_strategy(self.run, pre_run_events)) as events:
                for event in events:
                    self._handle_event(event)
                    if self.done_event.is_set():
                        break
                    yielded_event_count += not is_transient(event)
                    yield event
        except ThoughtlineError as error:
            self._finish_run(Ended(outcome="failed", error=str(error)))
        except Exception as error:
            log_traceback(self.run.workspace.redact_secrets)
            message = (
                f"Could not store an event: {error!r}. "
                "Retry. If it recurs, report it with the output of --debug."
            )
            self._finish_run(Ended(outcome="failed", error=self.run.workspace.redact_secrets(message)))
        finally:
            self.stop()
        yield from self.published_trace.events[yielded_event_count:]

    def stop(self) -> None:
        """Cancel the run, store its final event and release its lease. Does nothing once it has ended."""
        self.run.stop_event.set()  # Before locking, since the worker may hold the lock during a slow write.
        with self._lock:
            self._finish_run(build_stop_event(self.published_trace))

    def handle_lost_lease(self) -> None:
        """End the run locally, after another process has stopped it, marked it interrupted or deleted it."""
        with self._lock:
            if not self.done_event.is_set():
                self.run.stop_event.set()
                self._charge_unfinished_reply()
                self._finalize_trace(self._read_remote_end_event())

    def save_pending_events(self) -> None:
        """Retry storing the last events of a run that ended while the store was failing.

        Raises:
            StoreError: If the store is still failing.
        """
        with self._lock:
            if self.is_unsaved:
                self._store.writer.save_and_release_run(self.id, self.lease, self.published_trace)
                self.is_unsaved = False
                self._unregister_run(self)

    def _handle_event(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Ended | Paused) or (isinstance(event, Asked) and not self.run.approve):
                # The same transaction releases the lease, so that a reader of the event can resume at once.
                self._finish_run(event)
            elif not is_transient(event):
                self._persist_event(event)
            elif not self.done_event.is_set():
                self.published_trace.add_event(event)

    def _persist_event(self, event: Event) -> None:
        try:
            quota.charge_event(self.run.workspace, self.published_trace, event)
            if self.done_event.is_set():
                return
            has_lease = self._store.writer.append_event(
                self.id, self.lease, len(self.published_trace.events), event
            )
        except StoreError as error:
            self._handle_store_error(error, event)
            return
        if has_lease:
            self.published_trace.add_event(event)
            quota.check_next_step(self.run.workspace, self.published_trace, event)
        else:
            self.handle_lost_lease()

    def _finish_run(self, final_event: Event) -> None:
        with self._lock:
            if self.done_event.is_set():
                return
            self.run.stop_event.set()
            # A request that the provider rejected has no partial reply, and is not charged.
            has_partial_reply = self.published_trace.draft or self.published_trace.draft_reasoning
            if isinstance(final_event, Ended) and (final_event.outcome == "stopped" or has_partial_reply):
                self._charge_unfinished_reply()
            try:
                has_lease = self._store.writer.save_and_release_run(
                    self.id, self.lease, Trace([*self.published_trace.events, final_event])
                )
            except StoreError as error:
                self._handle_store_error(error)
            else:
                self._finalize_trace(final_event if has_lease else self._read_remote_end_event())

    def _charge_unfinished_reply(self) -> None:
        with suppress(StoreError):
            quota.charge_unfinished_reply(self.run.workspace, self.published_trace)

    def _handle_store_error(self, error: StoreError, *unsaved_events: Event) -> None:
        """Fail the run in memory. It stays registered until `save_pending_events` succeeds."""
        if not self.done_event.is_set():
            self.run.stop_event.set()
            self.is_unsaved = True
            self._finalize_trace(*unsaved_events, Ended(outcome="failed", error=str(error)))

    def _read_remote_end_event(self) -> Ended:
        """Return the final event that another process stored, or a stop event if there is none."""
        with suppress(StoreError):
            new_events = self._store.list_events(self.owner, self.id, len(self.published_trace.events))
            if new_events and isinstance(new_events[0], Ended):
                return new_events[0]
        return build_stop_event(self.published_trace)

    def _finalize_trace(self, *final_events: Event) -> None:
        if not self.is_unsaved:
            self._unregister_run(self)
        for event in final_events:
            self.published_trace.add_event(event)
        self.done_event.set()
