"""`thoughtline history`: list the stored runs."""

import time

from agent.cli.terminal import print_json, print_note, print_table
from agent.runlog import run_log
from agent.runtime.runner import get_runner
from agent.store import has_store
from agent.text.truncation import truncate_to_line
from agent.trace import Trace
from agent.workspace import Workspace

DEFAULT_ROW_COUNT = 20
MAX_CELL_CHARACTERS = 80


def print_history(workspace: Workspace, limit: int | None, as_json: bool) -> None:
    """Print the stored runs, newest first.

    Args:
        workspace: The user's workspace, which supplies the owner and the store, which is not created if it
            does not exist.
        limit: The maximum number of runs. None means DEFAULT_ROW_COUNT in a table, and all in JSON.
        as_json: Whether to print run logs instead of a table.
    """
    # The extra row detects whether the table omits any runs.
    query_limit = limit or (None if as_json else DEFAULT_ROW_COUNT + 1)
    runs = (
        workspace.store.list_latest_runs(workspace.owner, query_limit)
        if has_store(workspace.settings)
        else []
    )
    traces = (get_runner(workspace).get_trace(workspace.owner, run.id) for run in runs)
    if as_json:
        print_json(list(map(run_log, traces)))
    elif not runs:
        print_note('No runs are stored yet. Try: thoughtline ask "What is 1337 times 42?"')
    else:
        rows = list(map(_format_row, traces))[: limit or DEFAULT_ROW_COUNT]
        print_table(["When", "Strategy", "Question", "Answer"], rows)
        if not limit and len(runs) > DEFAULT_ROW_COUNT:
            print_note(f"These are the latest {DEFAULT_ROW_COUNT} runs. --limit shows more.")


def _format_row(trace: Trace) -> list[str]:
    start_time = time.strftime("%Y-%m-%d %H:%M", time.localtime(trace.started.at))
    answer = trace.answer or f"({trace.status})"
    return [
        start_time,
        trace.started.strategy,
        truncate_to_line(trace.started.question, MAX_CELL_CHARACTERS),
        truncate_to_line(answer, MAX_CELL_CHARACTERS),
    ]
