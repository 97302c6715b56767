"""Operations on a chat: a sequence of questions, each answered by columns with separate histories."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from agent import limits
from agent.engine.context import Approver, EventStream, RunContext
from agent.engine.fork import StepEdit, fork_trace
from agent.engine.run_request import (
    AssistantSnapshot,
    Column,
    Options,
    build_started_event,
    count_dropped_exchanges,
)
from agent.engine.strategies import STRATEGIES
from agent.errors import LimitError
from agent.events import Resumed
from agent.runtime import quota
from agent.runtime.question_queue import find_blocking_runs, list_queued_runs, wait_for_earlier_turns
from agent.runtime.runner import get_runner
from agent.store.store import DEFAULT_TITLE, RunRow
from agent.store.turn_deletion import DELETED_QUESTION_PLACEHOLDER
from agent.trace import Trace
from agent.trace.exposure import combine_exposures
from agent.values import NO_ANSWER_PLACEHOLDER, Decision, Exchange, Exposure, ModelChoice
from agent.workspace import Workspace


def ask_question(
    workspace: Workspace,
    chat_id: str,
    question: str,
    columns: Sequence[Column],
    options: Options,
    approve: Approver | None = None,
) -> list[str]:
    """Start one background run per column, and return their ids. They queue behind unanswered questions.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        chat_id: The chat whose earlier turns become the history.
        question: The user's question, stored and sent with secrets redacted.
        columns: The strategy and model of each run.
        options: The run options, applied to every column.
        approve: The approval callback, which decides on permissions. If None, a run that needs one waits for
            `resume_run`.

    Raises:
        LimitError: If MAX_COLUMNS or MAX_QUEUED_QUESTIONS is exceeded.
        QuotaError: If a daily or concurrency quota is exhausted.
        NotFoundError: If the chat has been deleted.
    """
    store, owner = workspace.store, workspace.owner
    rows = store.list_runs(owner, chat_id)
    run_ids = start_turn(workspace, chat_id, rows, question, columns, options, approve)
    if not rows and (chat := store.get_chat(owner, chat_id)) and chat.title == DEFAULT_TITLE:
        store.rename_chat(owner, chat_id, workspace.redact_secrets(question))  # Its turns were deleted.
    return run_ids


def start_turn(
    workspace: Workspace,
    chat_id: str,
    rows: Sequence[RunRow],
    question: str,
    columns: Sequence[Column],
    options: Options,
    approve: Approver | None = None,
    revised_turn: int | None = None,
) -> list[str]:
    """Start the runs of a new turn, or of a new version of one, and return their ids.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        chat_id: The chat whose earlier turns become the history.
        rows: The chat's selected runs, from `Store.list_runs`.
        question: The user's question, stored and sent with secrets redacted.
        columns: The strategy and model of each run.
        options: The run options, applied to every column.
        approve: The approval callback, as for `ask_question`.
        revised_turn: The turn that gets a new version, or None to append a turn. The concurrency quota
            ignores its running runs, which the caller must stop.

    Raises:
        LimitError: If MAX_COLUMNS or MAX_QUEUED_QUESTIONS is exceeded.
        QuotaError: If a daily or concurrency quota is exhausted.
        NotFoundError: If the chat or `revised_turn` has been deleted.
    """
    if len(columns) > limits.MAX_COLUMNS:
        raise LimitError(
            f"A comparison has at most {limits.MAX_COLUMNS} columns, got {len(columns)}. "
            "Name fewer strategies or assistants."
        )
    next_turn = rows[-1].turn + 1 if rows else 0
    turn = next_turn if revised_turn is None else revised_turn
    question = workspace.redact_secrets(question)
    options = replace(options, instructions=workspace.redact_secrets(options.instructions))
    blocking_runs = find_blocking_runs(rows, turn)
    # Unanswered turns are added to the history when the run leaves the queue.
    first_unanswered_turn = blocking_runs[0].turn if blocking_runs else turn
    finished_turns = group_runs_by_turn([row for row in rows if row.turn < first_unanswered_turn])
    traces = {
        position: Trace(
            [
                build_started_event(
                    question, column, options, build_column_history(finished_turns, column, position)
                )
            ]
        )
        for position, column in enumerate(columns)
    }
    if len(group_runs_by_turn(blocking_runs)) > limits.MAX_QUEUED_QUESTIONS:
        raise LimitError(
            f"{limits.MAX_QUEUED_QUESTIONS} questions are already queued. Wait for an answer, or press Stop."
        )
    replaced_runs = [row for row in rows if row.turn == turn]
    running_count = sum(row.status == "running" for row in (*blocking_runs, *replaced_runs))
    return get_runner(workspace).start_runs(
        workspace.bind_chat(chat_id),
        chat_id,
        turn,
        traces,
        approve,
        pre_run_hook=_wait_and_refresh_history if blocking_runs else None,
        exclusive_run_count=running_count + len(list_queued_runs(workspace, rows, turn)),
        is_new_version=revised_turn is not None,
    )


def resume_run(
    workspace: Workspace,
    run_id: str,
    model: ModelChoice | None = None,
    decision: Decision | None = None,
    expected_event_count: int | None = None,
) -> None:
    """Like `Runner.resume_run`, but a run that had ended gets the current answers to earlier questions.

    Args:
        workspace: The user's workspace. Its owner must own the run.
        run_id: The run's id. A run that is done or running is ignored.
        model: The model to continue with, or None to keep the run's.
        decision: The user's response to a pending permission request.
        expected_event_count: The number of events that the user saw. On a mismatch, nothing happens.

    Raises:
        NotFoundError: If the run has been deleted.
        QuotaError: If a daily or concurrency quota is exhausted.
        StateError: If the run belongs to a version that is not selected.
    """
    runner = get_runner(workspace)
    row = runner.get_run_row(workspace.owner, run_id)
    rows = workspace.store.list_runs(workspace.owner, row.chat_id)
    exclusive_run_count = len(list_queued_runs(workspace, rows, row.turn))
    if row.status != "waiting":  # It queues behind the earlier runs, like a new question.
        exclusive_run_count += sum(other.status == "running" for other in find_blocking_runs(rows, row.turn))
    runner.resume_run(
        workspace,
        run_id,
        model,
        decision,
        expected_event_count=expected_event_count,
        pre_run_hook=None if row.forked_from or row.status == "waiting" else _wait_and_refresh_history,
        exclusive_run_count=0 if row.forked_from else exclusive_run_count,
    )


def fork_run(workspace: Workspace, run_id: str, edit: StepEdit, model: ModelChoice | None = None) -> str:
    """Start a new run from an edited step, and return its id.

    Args:
        workspace: The user's workspace. Its owner must own the run.
        run_id: The original run, which is not modified.
        edit: The step to fork at and its changes.
        model: The model to continue with, or None to keep the original's.

    Raises:
        ThoughtlineError: If `fork_trace` rejects `edit`.
        NotFoundError: If the run has been deleted.
        QuotaError: If a daily or concurrency quota is exhausted.
        StateError: If the run belongs to a version that is not selected.
    """
    runner = get_runner(workspace)
    row = runner.get_run_row(workspace.owner, run_id)
    traces = {row.position: fork_trace(runner.get_trace(workspace.owner, run_id), edit, model)}
    return runner.start_runs(
        workspace.bind_chat(row.chat_id), row.chat_id, row.turn, traces, forked_from=run_id
    )[0]


def stop_blocking_runs(workspace: Workspace, row: RunRow) -> None:
    """Stop the earlier runs that a queued run is waiting for.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        row: The queued run, which then starts.
    """
    rows = workspace.store.list_runs(workspace.owner, row.chat_id)
    for blocking_run in reversed(find_blocking_runs(rows, row.turn)):
        get_runner(workspace).stop_run(workspace.owner, blocking_run.id)


def delete_chat(workspace: Workspace, chat_id: str) -> None:
    """Stop a chat's active runs, and delete it.

    Args:
        workspace: The user's workspace. Another owner's chat is treated as missing.
        chat_id: The chat's id. A missing chat is ignored.
    """
    # In reverse order, so that stopping a run does not start a queued one.
    for row in reversed(workspace.store.list_runs(workspace.owner, chat_id)):
        if row.status == "running":
            get_runner(workspace).stop_run(workspace.owner, row.id)
    workspace.store.delete_chat(workspace.owner, chat_id)


def group_runs_by_turn(rows: Sequence[RunRow]) -> list[list[RunRow]]:
    """Return one list of runs per question. `rows` must be sorted by turn."""
    return [list(group) for _, group in groupby(rows, key=lambda row: row.turn)]


def build_column_history(turns: Sequence[Sequence[RunRow]], column: Column, position: int) -> list[Exchange]:
    """Return one column's history. Each answer comes from the run that best matches the column.

    Args:
        turns: The earlier runs, from `group_runs_by_turn`. Forks are ignored.
        column: Its assistant and then its strategy are the criteria. Without tools, it never gets an answer
            that another strategy took from tools or files.
        position: The column's index, which breaks ties.
    """
    strategy, assistant, has_tools = column.strategy, column.assistant_name, column.strategy_info.has_tools
    # A row does not describe a custom strategy, so one is assumed to have sources.
    eligible_names = {strategy, *(name for name, other in STRATEGIES.items() if not other.info.has_sources)}
    exchanges = []
    exposure: Exposure = "none"
    for rows in turns:
        eligible_runs = [
            row for row in rows if not row.forked_from and (has_tools or row.strategy in eligible_names)
        ]
        closest_run = min(
            eligible_runs,
            key=lambda row: (row.assistant != assistant, row.strategy != strategy, row.position != position),
            default=None,
        )
        # Exposure accumulates, because an answer can quote any earlier one.
        exposure = combine_exposures((exposure, closest_run.exposure if closest_run else "none"))
        exchanges.append(
            Exchange(rows[0].question, (closest_run and closest_run.recap) or NO_ANSWER_PLACEHOLDER, exposure)
        )
    return exchanges


def _wait_and_refresh_history(run: RunContext, run_id: str) -> EventStream:
    """Wait for the earlier questions, then update their answers in the run's history."""
    workspace, started = run.workspace, run.trace.started
    row = get_runner(workspace).get_run_row(workspace.owner, run_id)
    yield from wait_for_earlier_turns(run, row)
    quota.check_daily_quotas(workspace)
    earlier_rows = [
        other_row
        for other_row in workspace.store.list_runs(workspace.owner, row.chat_id)
        if other_row.turn < row.turn
    ]
    column = Column(
        started.strategy, started.model, AssistantSnapshot(started.assistant), started.custom_strategy
    )
    current_history = build_column_history(group_runs_by_turn(earlier_rows), column, row.position)
    dropped_count = count_dropped_exchanges(current_history)
    # An imported part of a chat, or a run from Python, has exchanges that this chat lacks.
    # `started.forgotten` is not counted, because it may include turns that have since been deleted.
    is_complete = len(current_history) >= sum(
        exchange.question != DELETED_QUESTION_PLACEHOLDER for exchange in started.history
    )
    if is_complete and tuple(current_history[dropped_count:]) != started.history:
        yield Resumed(
            model=run.trace.model, history=tuple(current_history[dropped_count:]), forgotten=dropped_count
        )
    elif run.trace.notice:  # Excludes the time in the queue from the run's duration.
        yield Resumed(model=run.trace.model)
