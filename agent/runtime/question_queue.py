"""Queue a follow-up question until the earlier questions of its chat are answered."""

from collections.abc import Sequence

from agent.engine.context import EventStream, RunContext
from agent.events import Progress, Resumed, Started
from agent.runtime.runner import get_runner
from agent.runtime.trace_poller import POLL_INTERVAL_SECONDS
from agent.store.store import RunRow
from agent.workspace import Workspace

QUEUED_PROGRESS_EVENT = Progress(
    text="Queued until the question above has its answer. “Start now” stops that one.", queued=True
)


def find_blocking_runs(rows: Sequence[RunRow], turn: int) -> list[RunRow]:
    """Return the earlier runs that are running, or waiting for the user in the preceding turn.

    Args:
        rows: A chat's runs, sorted by turn. Forks never block.
        turn: The index of the question that would wait.
    """
    earlier_runs = [row for row in rows if row.turn < turn and not row.forked_from]
    return [
        row
        for row in earlier_runs
        if row.status == "running" or (row.status == "waiting" and row.turn == earlier_runs[-1].turn)
    ]


def wait_for_earlier_turns(run: RunContext, queued_run: RunRow) -> EventStream:
    """Yield QUEUED_PROGRESS_EVENT at each poll, until no earlier run blocks this one.

    Args:
        run: The run's context, which supplies the workspace.
        queued_run: The stored row of `run`.

    Raises:
        NotFoundError: If the chat is deleted during the wait.
    """
    workspace, runner = run.workspace, get_runner(run.workspace)
    while blocking_runs := find_blocking_runs(
        workspace.store.list_runs(workspace.owner, queued_run.chat_id), queued_run.turn
    ):
        blocking_run = blocking_runs[-1]
        while runner.get_run_row(workspace.owner, blocking_run.id).status == blocking_run.status:
            yield QUEUED_PROGRESS_EVENT
            workspace.store.writer.end_run_if_abandoned(workspace.owner, blocking_run.id)
            runner.wait_for_runs([blocking_run.id], POLL_INTERVAL_SECONDS)


def list_queued_runs(workspace: Workspace, rows: Sequence[RunRow], turn: int) -> list[RunRow]:
    """Return the runs that hold a lease but are still in the queue.

    Args:
        workspace: The user's workspace. Its owner must own the runs.
        rows: The runs of one chat.
        turn: The question's index in the chat. Only runs of later questions are returned.
    """

    def is_queued(row: RunRow) -> bool:
        events = get_runner(workspace).get_trace(workspace.owner, row.id).events
        return all(isinstance(event, Started | Resumed) for event in events)

    return [row for row in rows if row.turn > turn and row.status == "running" and is_queued(row)]
