"""Run a scoreboard's cells on background threads. A stopped or crashed evaluation can be resumed."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from filelock import FileLock, Timeout

from agent.engine.custom_strategies import get_source_digest
from agent.engine.run_request import Column, build_started_event
from agent.errors import ModelError, StateError, ThoughtlineError
from agent.evaluation.scoreboard import (
    Cell,
    Scoreboard,
    build_result,
    load_questions,
    load_results,
    save_result,
)
from agent.events import Progress, Retrying
from agent.models import connect
from agent.runtime.assistants.file_index import compute_files_digest
from agent.runtime.runner import get_runner
from agent.toolbox.approval import deny_permission
from agent.toolbox.privacy import PRIVATE_QUERIES_KEY
from agent.trace import Trace
from agent.workspace import Workspace, get_index_directory

MAX_CONSECUTIVE_ERRORS = 5  # This error count in one column indicates an invalid API key or an outage.
CLOSE_TIMEOUT_SECONDS = 5  # For each job to finish after it is stopped.


class EvaluationJob:
    """Runs the cells that have no result or had a service error. It starts on construction.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation to start or resume.
        concurrency: The number of concurrent runs for each endpoint, or None for the provider's default.

    Raises:
        StateError: Another job holds the scoreboard's lease.
    """

    def __init__(self, workspace: Workspace, scoreboard: Scoreboard, concurrency: int | None = None) -> None:
        self.scoreboard = scoreboard
        self.total_count = scoreboard.size * len(scoreboard.columns)
        self.error_message = ""  # Why the job aborted, if it did.
        self.finished_event = threading.Event()
        granted_permissions = {PRIVATE_QUERIES_KEY} if scoreboard.options.allow_queries else set()
        self._workspace = replace(
            workspace.bind_chat(scoreboard.id), is_scored=True, granted_permissions=granted_permissions
        )
        self._runner = get_runner(workspace)
        self._lock = threading.Lock()
        self._is_stopping = False
        self._active_run_ids: set[str] = set()
        self._consecutive_error_counts: Counter[int] = Counter()  # By column index.
        settings = workspace.settings
        # On a shared server, one of the visitor's concurrent runs is reserved for the chat.
        self._run_semaphore = threading.Semaphore(
            max(1, settings.visitor_runs - 1) if settings.shared else self.total_count
        )

        worker_counts = [
            concurrency or connect(column.model, workspace.get_api_key(column.model), settings).concurrency
            for column in scoreboard.columns
        ]
        self._lease = _acquire_lease(self._workspace, scoreboard)
        self._questions = load_questions(workspace, scoreboard)
        self._stored_run_ids = {
            (run.turn, run.position): run.id
            for run in workspace.store.list_runs(workspace.owner, scoreboard.id)
        }
        results = load_results(workspace, scoreboard)
        self._retry_cells = {cell for cell, result in results.items() if result.error}
        self.completed_count = len(results) - len(self._retry_cells)
        pending_cells = [cell for cell in _schedule_cells(scoreboard) if cell not in results]
        workers = self._create_workers(pending_cells + sorted(self._retry_cells), worker_counts)
        threading.Thread(
            target=self._supervise_workers, args=(workers,), name="evaluation", daemon=True
        ).start()

    @property
    def wait_reason(self) -> str:
        """What an active run is blocked on, such as a download, a tool or a rate limit backoff."""
        with self._lock:
            traces = [
                self._runner.get_trace(self._workspace.owner, run_id) for run_id in self._active_run_ids
            ]
        return next(filter(None, map(format_wait_reason, traces)), "")

    def stop(self) -> None:
        """Stop the active runs and start no more. This does not block: wait on `finished_event`."""
        with self._lock:
            self._is_stopping = True
            for run_id in self._active_run_ids:
                self._runner.stop_run(self._workspace.owner, run_id)

    def _create_workers(self, cells: list[Cell], worker_counts: list[int]) -> list[threading.Thread]:
        """Return unstarted threads, with one queue for each endpoint. `worker_counts` is by column index."""
        endpoints = [(column.model.provider, column.model.base_url) for column in self.scoreboard.columns]
        workers = []
        for endpoint, worker_count in dict(zip(endpoints, worker_counts, strict=True)).items():
            queue = deque(cell for cell in cells if endpoints[cell[1]] == endpoint)
            workers += [
                threading.Thread(target=self._process_queue, args=(queue,), daemon=True)
                for _ in range(worker_count)
            ]
        return workers

    def _supervise_workers(self, workers: list[threading.Thread]) -> None:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
        # Free the memory, since the registry retains a finished job for its `error_message`.
        self._questions, self._stored_run_ids = [], {}
        self._lease.release()
        self.finished_event.set()

    def _process_queue(self, queue: deque[Cell]) -> None:
        try:
            while cell := self._dequeue_cell(queue):
                with self._run_semaphore:
                    self._run_cell(cell)
        except ThoughtlineError as error:
            self.error_message = self.error_message or str(error)

    def _dequeue_cell(self, queue: deque[Cell]) -> Cell | None:
        with self._lock:
            return queue.popleft() if queue and not self._is_stopping and not self.error_message else None

    def _run_cell(self, cell: Cell) -> None:
        question_index, column_index = cell
        _check_column_unchanged(self._workspace, self.scoreboard.columns[column_index])
        owner, run_id = self._workspace.owner, self._stored_run_ids.get(cell)
        if run_id:
            self._runner.wait_for_trace(owner, run_id)  # Ends the run as interrupted if its process died.
        with self._lock:
            if self._is_stopping or self.error_message:
                return
            if run_id:
                choice = self.scoreboard.columns[column_index].model
                self._runner.resume_run(self._workspace, run_id, choice, approve=deny_permission)
            else:
                run_id = self._start_run(question_index, column_index)
            self._active_run_ids.add(run_id)
        trace = self._runner.wait_for_trace(owner, run_id)
        with self._lock:
            self._active_run_ids.discard(run_id)
        if trace.status in ("done", "failed"):
            self._record_result(cell, run_id, trace)

    def _start_run(self, question_index: int, column_index: int) -> str:
        started_event = build_started_event(
            self._questions[question_index].text,
            self.scoreboard.columns[column_index],
            self.scoreboard.options,
        )
        traces = {column_index: Trace([started_event])}
        [run_id] = self._runner.start_runs(
            self._workspace, self.scoreboard.id, question_index, traces, deny_permission
        )
        return run_id

    def _record_result(self, cell: Cell, run_id: str, trace: Trace) -> None:
        result, column_index = build_result(run_id, trace), cell[1]
        save_result(self._workspace, self.scoreboard, cell, result)
        with self._lock:
            self.completed_count += 1
            error_counts = self._consecutive_error_counts
            # Questions that fail on every attempt must not prevent the retry of the others.
            if cell not in self._retry_cells:
                error_counts[column_index] = error_counts[column_index] + 1 if result.error else 0
            if error_counts[column_index] >= MAX_CONSECUTIVE_ERRORS:
                raise ModelError(f"Stopped after {MAX_CONSECUTIVE_ERRORS} consecutive errors. {result.error}")


def _schedule_cells(scoreboard: Scoreboard) -> list[Cell]:
    """Return all cells, with each column one question behind the previous column.

    A column that ran a question directly after another would hit the prompt cache, biasing its latency.
    """
    cells = product(range(scoreboard.size), range(len(scoreboard.columns)))
    return sorted(cells, key=lambda cell: (sum(cell), cell[1]))


def _check_column_unchanged(workspace: Workspace, column: Column) -> None:
    """Raise `StateError` if the remaining answers of `column` could not be compared with earlier ones."""
    settings, assistant = workspace.settings, column.assistant
    if (
        assistant
        and compute_files_digest(get_index_directory(settings, assistant.key)) != assistant.files_digest
    ):
        subject = f"The files of {assistant.name} have"
    elif column.source_digest and get_source_digest(column.strategy, settings) != column.source_digest:
        subject = f"The file of the strategy {column.strategy} has"
    else:
        return
    raise StateError(f"{subject} changed since this scoreboard began. Start a new one.")


def _acquire_lease(workspace: Workspace, scoreboard: Scoreboard) -> FileLock:
    """Acquire the file lock that prevents a second process from running the same cells."""
    assert workspace.files_directory
    workspace.files_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    lease = FileLock(workspace.files_directory / "board.lock", thread_local=False)
    try:
        lease.acquire(blocking=False)
    except Timeout:
        raise StateError(
            f"{scoreboard.title} is already being scored by another process. Wait for it, or stop it."
        ) from None
    return lease


def format_wait_reason(trace: Trace) -> str:
    """Return the current notice of `trace` or a nested run, else the names of its running tools, else ""."""
    match next((run.notice for run in (trace, *trace.nested_traces) if run.notice), None):
        case Progress(text=text, fraction=fraction):
            return text if fraction is None else f"{text} ({fraction:.0%})"
        case Retrying(reason=reason, wait=delay_seconds):
            return f"{reason} Trying again in {delay_seconds:.0f} s."
    tool_names = dict.fromkeys(_list_running_tools(trace))
    return f"Waiting for the tool {', '.join(tool_names)}." if tool_names else ""


def _list_running_tools(trace: Trace) -> Iterator[str]:
    for step in trace.all_steps[-1:] if trace.status == "running" else ():
        for call in (call for call in step.actions if call.id in step.running_call_ids):
            yield call.name
            for subagent in list(step.subagents.get(call.id, {}).values()):
                yield from _list_running_tools(subagent)


class EvaluationRegistry:
    """The latest job of each scoreboard, so that every browser session follows the same job."""

    def __init__(self) -> None:
        self._jobs: dict[str, EvaluationJob] = {}  # By scoreboard ID.
        self._lock = threading.Lock()

    def start_job(
        self, workspace: Workspace, scoreboard: Scoreboard, concurrency: int | None = None
    ) -> EvaluationJob:
        """Return the scoreboard's running job, or start one that runs its remaining cells.

        Args:
            workspace: The workspace that stores `scoreboard`.
            scoreboard: The evaluation to start or resume.
            concurrency: A new job's concurrent runs for each endpoint, or None for the provider's default.

        Raises:
            StateError: Another process is running the evaluation.
        """
        with self._lock:
            job = self._jobs.get(scoreboard.id)
            if job is None or job.finished_event.is_set():
                job = self._jobs[scoreboard.id] = EvaluationJob(workspace, scoreboard, concurrency)
            return job

    def get_latest_job(self, scoreboard: Scoreboard) -> EvaluationJob | None:
        """Return the running or finished job of `scoreboard`, or None if this registry has none."""
        return self._jobs.get(scoreboard.id)

    def close(self) -> None:
        """Stop and remove every job, waiting up to CLOSE_TIMEOUT_SECONDS for each to release its lease."""
        with self._lock:
            for job in self._jobs.values():
                job.stop()
            for job in self._jobs.values():
                job.finished_event.wait(CLOSE_TIMEOUT_SECONDS)
            self._jobs.clear()


evaluation_registry = EvaluationRegistry()
start_evaluation = evaluation_registry.start_job
get_latest_job = evaluation_registry.get_latest_job
