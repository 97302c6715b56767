"""Operations on an existing turn of a chat: add a version, select a version, or delete it."""

from collections.abc import Sequence
from contextlib import suppress

from agent.engine.run_request import Column, Options
from agent.errors import ThoughtlineError
from agent.runtime import chats
from agent.runtime.question_queue import find_blocking_runs, list_queued_runs
from agent.runtime.runner import get_runner
from agent.workspace import Workspace


def revise_turn(
    workspace: Workspace, chat_id: str, turn: int, question: str, columns: Sequence[Column], options: Options
) -> list[str]:
    """Start and select a new version of a turn, stop the replaced version, and return the new runs' ids.

    If this raises an error, the turn is unchanged. Later turns are never changed.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        chat_id: The chat whose turns before `turn` become the history.
        turn: The turn's number, as in `RunRow.turn`.
        question: The edited question, or the same one to ask it again.
        columns: The strategy and model of each run.
        options: The run options, applied to every column.

    Raises:
        InputError: If `question` is empty.
        LimitError: If MAX_COLUMNS, MAX_QUEUED_QUESTIONS or MAX_QUESTION_CHARACTERS is exceeded.
        QuotaError: If a daily or concurrency quota is exhausted.
        NotFoundError: If the chat or the turn has been deleted.
    """
    rows = workspace.store.list_runs(workspace.owner, chat_id)
    run_ids = chats.start_turn(workspace, chat_id, rows, question, columns, options, revised_turn=turn)
    _stop_deselected_runs(workspace, chat_id)
    return run_ids


def select_turn_version(workspace: Workspace, chat_id: str, turn: int, version: int) -> None:
    """Select a version of a turn, and stop the other versions' runs, which the page no longer shows.

    Args:
        workspace: The user's workspace. Its owner must own the chat.
        chat_id: The chat's id.
        turn: The turn's number, as in `RunRow.turn`.
        version: The version's index, from 0 to `RunRow.version_count` - 1.

    Raises:
        NotFoundError: If the turn or the version does not exist.
    """
    workspace.store.select_turn_version(workspace.owner, chat_id, turn, version)
    _stop_deselected_runs(workspace, chat_id)


def stop_turn(workspace: Workspace, chat_id: str, turn: int) -> None:
    """Stop the runs of a turn, and the questions that are queued behind no other.

    Args:
        workspace: The user's workspace. Another owner's chat is treated as missing.
        chat_id: The chat's id.
        turn: The turn's number. A missing turn is ignored.
    """
    rows = workspace.store.list_runs(workspace.owner, chat_id)
    queued_runs = list_queued_runs(workspace, rows, turn)
    blocking_turns = {row.turn for queued in queued_runs for row in find_blocking_runs(rows, queued.turn)}
    later_blocking_turns = {number for number in blocking_turns if number > turn}
    if turn not in blocking_turns or not later_blocking_turns <= {row.turn for row in queued_runs}:
        queued_runs = []
    # Latest first, so that no queued run starts.
    for row in reversed([*(row for row in rows if row.turn == turn), *queued_runs]):
        get_runner(workspace).stop_run(workspace.owner, row.id)


def delete_turn(workspace: Workspace, chat_id: str, turn: int) -> None:
    """Stop and delete every version and fork of a turn, and erase its text from the rest of the chat.

    Running runs of later turns hold the text in memory, so they are stopped and resumed without it.

    Args:
        workspace: The user's workspace. Another owner's chat is treated as missing.
        chat_id: The chat's id. The chat and its files remain, even without turns.
        turn: The turn's number, as in `RunRow.turn`. A missing turn is ignored.
    """
    runner, rows = get_runner(workspace), workspace.store.list_runs(workspace.owner, chat_id)
    if all(row.turn != turn for row in rows):
        return
    running_runs = [row for row in rows if row.turn >= turn and row.status == "running"]
    for row in reversed(running_runs):  # In reverse order, so that stopping a run starts no queued one.
        runner.stop_run(workspace.owner, row.id)
    workspace.store.delete_turn(workspace.owner, chat_id, turn)
    for row in running_runs:
        if row.turn > turn:
            with suppress(ThoughtlineError):  # For example a quota. The run stays stopped and resumable.
                chats.resume_run(workspace, row.id)


def _stop_deselected_runs(workspace: Workspace, chat_id: str) -> None:
    """Stop the active runs of deselected versions. The store refuses to start or resume any more of them."""
    for row in workspace.store.list_runs(workspace.owner, chat_id, all_versions=True):
        if not row.is_selected and row.status in ("running", "waiting"):
            get_runner(workspace).stop_run(workspace.owner, row.id)
