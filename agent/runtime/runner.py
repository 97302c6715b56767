"""Start, poll, stop and resume runs on background threads, which outlive a page rerun or reload."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress

from agent.engine.context import Approver, EventStream, RunContext
from agent.engine.custom_strategies import get_strategy
from agent.engine.strategies import STRATEGIES
from agent.errors import NotFoundError, StoreError
from agent.events import Asked, Resumed
from agent.runtime import quota
from agent.runtime.active_run import ActiveRun, PreRunHook
from agent.runtime.trace_poller import POLL_INTERVAL_SECONDS, TracePoller
from agent.store.leases import create_lease
from agent.store.run_reader import CorruptRunError
from agent.store.run_writer import RUN_NOT_FOUND_MESSAGE
from agent.store.store import RunRow, Store
from agent.toolbox import approval
from agent.trace import Trace
from agent.values import Decision, ModelChoice
from agent.workspace import Workspace

LEASE_RENEWAL_SECONDS = 2.0


class Runner:
    """Executes one store's runs in this process, and reads those of other processes from the store."""

    def __init__(self, store: Store) -> None:
        self._store, self._trace_poller = store, TracePoller(store)
        self._active_runs: dict[str, ActiveRun] = {}
        self._lock = threading.Lock()
        self._heartbeat_thread: threading.Thread | None = None
        self._heartbeat_stop_event = threading.Event()

    def start_runs(
        self,
        workspace: Workspace,
        chat_id: str,
        turn: int,
        traces: dict[int, Trace],
        approve: Approver | None = None,
        forked_from: str = "",
        pre_run_hook: PreRunHook | None = None,
        exclusive_run_count: int = 0,
        is_new_version: bool = False,
    ) -> list[str]:
        """Store the runs of one question, start a worker thread for each, and return their ids.

        Args:
            workspace: The user's workspace, which must be bound to the chat if the runs need its attachments.
            chat_id: The chat to append to.
            turn: The question's index in the chat. If a concurrent question has it, the next is used.
            traces: The initial events, by column position.
            approve: The approval callback, which decides on permissions. If None, a run that needs one waits
                for `resume_run`.
            forked_from: The id of the original run, for a fork.
            pre_run_hook: The generator function to run first, which yields events on the worker thread before
                the strategy starts.
            exclusive_run_count: Leased runs that the concurrency quota ignores, as in a chat's queue.
            is_new_version: Whether the runs become a new, selected version of the existing `turn`.

        Raises:
            NotFoundError: If the chat, or the turn to revise or fork, has been deleted.
            StateError: If the run to fork belongs to a version that is not selected.
            QuotaError: If a daily or concurrency quota is exhausted.
        """
        runs = [_build_run_context(trace, workspace, approve) for trace in traces.values()]
        lease = create_lease()
        admission_check = quota.build_admission_check(workspace, len(traces), exclusive_run_count)
        run_ids = self._store.writer.add_runs(
            workspace.owner, chat_id, turn, traces, forked_from, lease, admission_check, is_new_version
        )
        for run_id, run in zip(run_ids, runs, strict=True):
            self._start_worker(run_id, lease, run, pre_run_hook)
        return run_ids

    def execute_run_inline(self, run: RunContext, chat_id: str) -> EventStream:
        """Store a run, and return a generator that executes it on the caller's thread.

        Args:
            run: The run's context. If the generator is never started, setting `run.stop_event` releases the
                lease.
            chat_id: An empty chat, in which this run becomes the first turn.

        Raises:
            NotFoundError: If the chat has been deleted.
            QuotaError: If a daily or concurrency quota is exhausted.
        """
        lease = create_lease()
        admission_check = quota.build_admission_check(run.workspace, 1)
        [run_id] = self._store.writer.add_runs(
            run.workspace.owner, chat_id, 0, {0: run.trace}, "", lease, admission_check
        )
        return self._register_run(run_id, lease, run).execute_run()

    def get_trace(self, owner: str, run_id: str) -> Trace:
        """Return a run's current trace. A run whose process has exited is marked as interrupted.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run may be active in any process.

        Raises:
            NotFoundError: If `owner` has no such run.
            CorruptRunError: If the run's events cannot be read.
        """
        active_run = self._get_active_run(owner, run_id)
        return active_run.published_trace if active_run else self._trace_poller.get_trace(owner, run_id)

    def get_run_row(self, owner: str, run_id: str) -> RunRow:
        """Return a run's stored row, without its events.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: An id that `start_runs` returned.

        Raises:
            NotFoundError: If `owner` has no such run.
        """
        row = self._store.get_run(owner, run_id)
        if row is None:
            raise NotFoundError(RUN_NOT_FOUND_MESSAGE)
        return row

    def wait_for_runs(self, run_ids: Collection[str], timeout: float) -> None:
        """Block until the first of the runs that is active in this process ends, or until the timeout.

        Args:
            run_ids: The ids of the runs. If none is active in this process, the call sleeps for the full
                timeout.
            timeout: The maximum wait, in seconds.
        """
        for active_run in filter(None, map(self._active_runs.get, run_ids)):
            if not active_run.done_event.is_set():
                active_run.done_event.wait(timeout)
                return
        time.sleep(timeout)

    def wait_for_trace(self, owner: str, run_id: str) -> Trace:
        """Block until a run has ended or is waiting for the user, and return its trace.

        Args:
            owner: The id of the requesting user. Another user's run is treated as missing.
            run_id: The run may be active in any process.

        Raises:
            NotFoundError: If `owner` has no such run.
            CorruptRunError: If the run's events cannot be read.
        """
        while True:
            if active_run := self._get_active_run(owner, run_id):
                active_run.done_event.wait()
                return active_run.published_trace
            if (trace := self._trace_poller.get_trace(owner, run_id)).status != "running":
                return trace
            time.sleep(POLL_INTERVAL_SECONDS)

    def stop_run(self, owner: str, run_id: str) -> None:
        """Stop a running or waiting run, in whichever process it is active.

        Args:
            owner: The id of the requesting user. Another user's run is left unchanged.
            run_id: The run's id. A run that is missing or has ended is ignored.
        """
        if active_run := self._get_active_run(owner, run_id):
            active_run.stop()
            if active_run.is_unsaved:
                return
        # The run may be waiting, or active in another process. Corruption must not block deleting its chat.
        with suppress(CorruptRunError):
            self._store.writer.stop_run(owner, run_id)
        self._trace_poller.evict_trace(owner, run_id)

    def resume_run(
        self,
        workspace: Workspace,
        run_id: str,
        model: ModelChoice | None = None,
        decision: Decision | None = None,
        approve: Approver | None = None,
        expected_event_count: int | None = None,
        pre_run_hook: PreRunHook | None = None,
        exclusive_run_count: int = 0,
    ) -> None:
        """Continue a run after a pause, a permission request, a stop, a failure or a crash.

        Args:
            workspace: The user's workspace. Its owner must own the run.
            run_id: The run's id. A run that is done or running is ignored.
            model: The model to continue with, or None to keep the run's.
            decision: The user's response to a pending permission request.
            approve: The approval callback, which decides on later permissions. If None, the run waits again
                at each.
            expected_event_count: The number of events that the user saw. On a mismatch, nothing happens.
            pre_run_hook: The generator function to run first, which yields events on the worker thread before
                the strategy starts.
            exclusive_run_count: Leased runs that the concurrency quota ignores, as in a chat's queue.

        Raises:
            NotFoundError: If the run has been deleted.
            QuotaError: If a daily or concurrency quota is exhausted.
            StateError: If the run belongs to a version that is not selected.
            StoreError: If the run is corrupt, or its pending events still cannot be stored.
        """
        if active_run := self._get_active_run(workspace.owner, run_id):
            active_run.save_pending_events()
        trace = self._trace_poller.load_trace(workspace.owner, run_id)
        stored_event_count = len(trace.events)
        if trace.status in ("done", "running") or expected_event_count not in (None, stored_event_count):
            return
        workspace = workspace.bind_chat(self.get_run_row(workspace.owner, run_id).chat_id)
        lease = create_lease()
        admission_check = quota.build_admission_check(workspace, 1, exclusive_run_count)
        if decision and isinstance(trace.waiting, Asked):
            trace.add_event(approval.record_decision(workspace, trace.waiting, decision))
        trace.add_event(Resumed(model=model or trace.model))
        run = _build_run_context(trace, workspace, approve)
        if self._store.writer.acquire_lease(
            workspace.owner, run_id, lease, trace, stored_event_count, admission_check
        ):
            self._start_worker(run_id, lease, run, pre_run_hook)

    def close(self) -> None:
        """Stop this runner's active runs and its heartbeat thread.

        Worker threads are not joined: one that is blocked on I/O exits later, and appends no more events.
        """
        with self._lock:
            active_runs = list(self._active_runs.values())
            heartbeat_thread, self._heartbeat_thread = self._heartbeat_thread, None
            self._heartbeat_stop_event.set()
        for active_run in reversed(active_runs):  # Newest first, so that no queued run starts.
            active_run.stop()
            with suppress(StoreError):  # The lease then expires, and the run is marked as interrupted.
                active_run.save_pending_events()
        if heartbeat_thread:
            heartbeat_thread.join()

    def _get_active_run(self, owner: str, run_id: str) -> ActiveRun | None:
        active_run = self._active_runs.get(run_id)
        return active_run if active_run and active_run.owner == owner else None

    def _start_worker(
        self, run_id: str, lease: str, run: RunContext, pre_run_hook: PreRunHook | None
    ) -> None:
        events = self._register_run(run_id, lease, run).execute_run(pre_run_hook)

        def consume_events() -> None:
            for _ in events:  # ActiveRun stores and publishes each event.
                pass

        threading.Thread(target=consume_events, name=f"run-{run_id}", daemon=True).start()

    def _register_run(self, run_id: str, lease: str, run: RunContext) -> ActiveRun:
        active_run = ActiveRun(self._store, run_id, lease, run, self._unregister_run)
        with self._lock:
            previous_run, self._active_runs[run_id] = self._active_runs.get(run_id), active_run
            if self._heartbeat_thread is None:
                self._start_heartbeat()
        if previous_run:
            previous_run.handle_lost_lease()
        return active_run

    def _unregister_run(self, active_run: ActiveRun) -> None:
        self._trace_poller.evict_trace(active_run.owner, active_run.id)
        with self._lock:
            if self._active_runs.get(active_run.id) is active_run:  # A resumed run may have replaced it.
                del self._active_runs[active_run.id]

    def _start_heartbeat(self) -> None:
        stop_event = threading.Event()
        thread = threading.Thread(
            target=self._run_heartbeat, args=(stop_event,), name="run-leases", daemon=True
        )
        thread.start()
        self._heartbeat_thread, self._heartbeat_stop_event = thread, stop_event

    def _run_heartbeat(self, stop_event: threading.Event) -> None:
        """Renew and check the leases of the active runs, until none remains or `stop_event` is set."""
        renewed_at = time.monotonic()
        while not stop_event.wait(POLL_INTERVAL_SECONDS):
            with self._lock:
                active_runs = list(self._active_runs.values())
                if not active_runs:
                    if not stop_event.is_set():  # After `close`, the attribute may hold a newer thread.
                        self._heartbeat_thread = None
                    return
            with suppress(StoreError):
                if time.monotonic() - renewed_at > LEASE_RENEWAL_SECONDS:
                    self._store.writer.renew_leases(
                        {active_run.id: active_run.lease for active_run in active_runs}
                    )
                    renewed_at = time.monotonic()
            with suppress(StoreError):
                self._check_leases(active_runs)

    def _check_leases(self, active_runs: list[ActiveRun]) -> None:
        """Retry pending writes, and end each run that has lost its lease or been cancelled."""
        leases = self._store.writer.get_leases([active_run.id for active_run in active_runs])
        for active_run in active_runs:
            if active_run.is_unsaved:
                with suppress(StoreError):
                    active_run.save_pending_events()
            elif leases.get(active_run.id) != active_run.lease:
                active_run.handle_lost_lease()
            elif active_run.run.stop_event.is_set():
                # The caller of `execute_run_inline` discarded the generator before its first event.
                active_run.stop()


def _build_run_context(trace: Trace, workspace: Workspace, approve: Approver | None) -> RunContext:
    """Raise `NotFoundError` if the file of the run's strategy no longer defines it."""
    name = trace.started.strategy
    return RunContext(trace, workspace, STRATEGIES | {name: get_strategy(name, workspace.settings)}, approve)


class RunnerRegistry:
    """The runners of a process: one for each store."""

    def __init__(self) -> None:
        self._runners: dict[Store, Runner] = {}
        self._lock = threading.Lock()

    def get_runner(self, store: Store) -> Runner:
        """Return the runner for `store`, creating it on first use."""
        with self._lock:
            if store not in self._runners:
                self._runners[store] = Runner(store)
            return self._runners[store]

    def close(self) -> None:
        """Close and unregister every runner, which stops its active runs and its heartbeat thread."""
        with self._lock:
            runners, self._runners = self._runners, {}
        for runner in runners.values():
            runner.close()


# Not closed at exit: a run that the process leaves unfinished must show as interrupted, not as stopped.
runner_registry = RunnerRegistry()


def get_runner(workspace: Workspace) -> Runner:
    """Return the process-wide runner for the store of `workspace`.

    Raises:
        StoreError: If the store cannot be opened.
    """
    return runner_registry.get_runner(workspace.store)
