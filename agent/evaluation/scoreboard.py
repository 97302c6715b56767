"""Scoreboard storage: an unlisted chat that holds the runs, and records for the questions and results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from agent.engine.run_request import Column, Options, build_started_event
from agent.engine.strategies import get_trace_strategy
from agent.errors import InputError, LimitError, ThoughtlineError
from agent.evaluation.dataset import Question
from agent.events import Thought
from agent.models import connect
from agent.runtime.runner import get_runner
from agent.text.formatting import append_assistant_names
from agent.toolbox.registry import get_tools_by_name
from agent.trace import Trace
from agent.values import Usage
from agent.workspace import Workspace

MAX_QUESTIONS = 10_000
MAX_SCOREBOARD_COLUMNS = 16

# Record kinds that are keyed by scoreboard ID.
SCOREBOARDS_KIND = "boards"
QUESTIONS_KIND = "board_questions"
# Record kinds that are formatted with a scoreboard ID, and keyed by cell.
RESULTS_KIND = "results:{}"
SCORE_OVERRIDES_KIND = "marks:{}"

Cell = tuple[int, int]  # A question index and a column index.


@dataclass(frozen=True)
class Scoreboard:
    """The definition of an evaluation. The field names are a stored format."""

    id: str  # Also the ID of the chat that holds its runs.
    title: str
    columns: tuple[Column, ...]
    options: Options
    size: int  # The question count.
    fingerprint: str = ""
    created: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Result:
    """The summary of an ended run, stored so that a report reads no events. Fields are a stored format."""

    run_id: str
    answer: str
    error: str
    seconds: float
    steps: int
    usage: Usage
    hit_step_limit: bool
    repeated_action: bool
    tool_error: bool


SCOREBOARD_ADAPTER, RESULT_ADAPTER = TypeAdapter(Scoreboard), TypeAdapter(Result)


def build_result(run_id: str, trace: Trace) -> Result:
    """Summarize a run for scoring.

    Args:
        run_id: The stored run, from which `load_result_trace` reloads the events.
        trace: The run's trace, whose status is "done" or "failed".
    """
    # A model reply that contains no answer counts as a wrong answer, not as a service error.
    is_reply_without_answer = isinstance(trace.events[-2], Thought)
    observations = [observation for step in trace.all_steps for observation in step.observations]
    return Result(
        run_id,
        trace.answer,
        error="" if is_reply_without_answer else trace.error,
        seconds=trace.seconds,
        steps=trace.attempt_count,
        usage=trace.usage,
        hit_step_limit=trace.used_step_count >= trace.started.max_steps
        and get_trace_strategy(trace).prompt.tool_use != "scripted",
        repeated_action=any(observation.repeated for observation in observations),
        tool_error=any(observation.error for observation in observations),
    )


def create_scoreboard(
    workspace: Workspace,
    title: str,
    questions: Sequence[Question],
    columns: Sequence[Column],
    options: Options,
    fingerprint: str = "",
    attach: Callable[[Path], None] = lambda _: None,
) -> Scoreboard:
    """Validate and store a scoreboard, with secrets redacted. No run is started.

    Args:
        workspace: The user's workspace, which supplies the owner, the store and the API keys.
        title: The name in the list of scoreboards.
        questions: The dataset, of 1 to MAX_QUESTIONS questions.
        columns: The pairs of a strategy and a model, from 1 to MAX_SCOREBOARD_COLUMNS.
        options: The run options that all columns share.
        fingerprint: The result of `compute_fingerprint`, or "" if no command should resume this scoreboard.
        attach: The attachment callback, which adds the attachments to the directory that it receives. If it
            raises, nothing is stored.

    Raises:
        LimitError: The question count or column count is out of range.
        ThoughtlineError: A question is invalid, a tool does not exist, or a model is misconfigured.
    """
    _validate_scoreboard(workspace, questions, columns, options)
    redact = workspace.redact_secrets
    options = replace(
        options, answer_form=redact(options.answer_form), instructions=redact(options.instructions)
    )
    rows = [
        [workspace.redact_secrets(text) for text in (question.text, *question.accepted_answers)]
        for question in questions
    ]
    with workspace.store.create_chat_atomically(workspace.owner, title, listed=False) as chat_id:
        attach(workspace.store.get_files_directory(chat_id))
        scoreboard = Scoreboard(chat_id, title, tuple(columns), options, len(questions), fingerprint)
        workspace.get_records(QUESTIONS_KIND)[scoreboard.id] = {"rows": rows}
        _save_scoreboard(workspace, scoreboard)
    return scoreboard


def update_base_urls(workspace: Workspace, scoreboard: Scoreboard, columns: Sequence[Column]) -> Scoreboard:
    """Store and return a scoreboard with its columns replaced.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The scoreboard, returned unchanged if its columns equal `columns`.
        columns: The scoreboard's own columns, differing at most in their base URLs.
    """
    if tuple(columns) != scoreboard.columns:
        # The fingerprint covers the base URLs, so it is no longer valid.
        scoreboard = replace(scoreboard, columns=tuple(columns), fingerprint="")
        _save_scoreboard(workspace, scoreboard)
    return scoreboard


def _save_scoreboard(workspace: Workspace, scoreboard: Scoreboard) -> None:
    records = workspace.get_records(SCOREBOARDS_KIND)
    records[scoreboard.id] = SCOREBOARD_ADAPTER.dump_python(scoreboard, mode="json")


def format_scoreboard_title(dataset_name: str, offset: int, selected_count: int, total_count: int) -> str:
    """Return a title such as "quiz.csv", or "quiz.csv (11 to 20)" for a slice of the dataset.

    Args:
        dataset_name: The file name, or the label of another source of questions.
        offset: The number of questions skipped before the slice.
        selected_count: The number of questions in the slice.
        total_count: The number of questions in the dataset.
    """
    if selected_count == total_count:
        return dataset_name
    return f"{dataset_name} ({offset + 1:,} to {offset + selected_count:,})"


def list_scoreboards(workspace: Workspace) -> list[Scoreboard]:
    """Return the scoreboards of `workspace.owner`, newest first."""
    records = workspace.get_records(SCOREBOARDS_KIND)
    return [SCOREBOARD_ADAPTER.validate_python(value) for value in records.values()][::-1]


def load_questions(workspace: Workspace, scoreboard: Scoreboard) -> list[Question]:
    """Return the stored questions in order.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The scoreboard. If it has been deleted, it has no questions.
    """
    rows = workspace.get_records(QUESTIONS_KIND).get(scoreboard.id, {"rows": []})["rows"]
    return [Question(text, tuple(accepted_answers)) for text, *accepted_answers in rows]


def load_results(workspace: Workspace, scoreboard: Scoreboard) -> dict[Cell, Result]:
    """Return the result of each cell whose run has ended.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation, which may still be running.
    """
    records = workspace.get_records(RESULTS_KIND.format(scoreboard.id))
    return {_parse_cell_key(key): RESULT_ADAPTER.validate_python(value) for key, value in records.items()}


def save_result(workspace: Workspace, scoreboard: Scoreboard, cell: Cell, result: Result) -> None:
    """Store the result of one cell.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The scoreboard. If it was deleted during the run, the result is discarded.
        cell: The question index and column index of the run.
        result: The cell's result, which replaces any earlier result, such as a service error.
    """
    records = workspace.get_records(RESULTS_KIND.format(scoreboard.id))
    records[_format_cell_key(cell)] = RESULT_ADAPTER.dump_python(result, mode="json")
    if not workspace.store.get_chat(workspace.owner, scoreboard.id):
        records.clear()


def load_score_overrides(workspace: Workspace, scoreboard: Scoreboard) -> dict[Cell, bool]:
    """Return whether the answer is correct, for each cell that the user scored manually.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation that was passed to `override_score`.
    """
    records = workspace.get_records(SCORE_OVERRIDES_KIND.format(scoreboard.id))
    return {_parse_cell_key(key): value["right"] for key, value in records.items()}


def override_score(workspace: Workspace, scoreboard: Scoreboard, cell: Cell, is_correct: bool | None) -> None:
    """Set or clear the manual score of one cell.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation whose later reports apply the override.
        cell: The question index and column index of the answer.
        is_correct: The manual score, or None to restore the automatic one.
    """
    records = workspace.get_records(SCORE_OVERRIDES_KIND.format(scoreboard.id))
    if is_correct is None:
        records.pop(_format_cell_key(cell), None)
    else:
        records[_format_cell_key(cell)] = {"right": is_correct}


def load_result_trace(workspace: Workspace, result: Result) -> Trace:
    """Return the full trace of the run that a result summarizes.

    Args:
        workspace: The workspace that owns the run.
        result: The cell's result, which supplies the run ID.
    """
    return get_runner(workspace).get_trace(workspace.owner, result.run_id)


def delete_scoreboard(workspace: Workspace, scoreboard: Scoreboard) -> None:
    """Delete a scoreboard's chat, which also deletes its runs, records and attachments.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation, whose job the caller should stop first.
    """
    workspace.store.delete_chat(workspace.owner, scoreboard.id)


def format_column_labels(columns: Sequence[Column], use_titles: bool = False) -> list[str]:
    """Return a unique label for each column.

    Args:
        columns: The strategy and model pairs. If their assistants or models differ, each label names its own.
        use_titles: Whether to use a strategy's display title instead of its name.
    """
    labels = [column.strategy_info.title if use_titles else column.strategy for column in columns]
    assistant_names = [column.assistant_name for column in columns]
    labels = append_assistant_names(labels, assistant_names)
    if len({column.model for column in columns}) > 1:
        separator = ", " if use_titles else "@"
        labels = [
            f"{label}{separator}{column.model.model}" for label, column in zip(labels, columns, strict=True)
        ]
    return [
        f"{label} #{number}" if labels.count(label) > 1 else label for number, label in enumerate(labels, 1)
    ]


def _validate_scoreboard(
    workspace: Workspace, questions: Sequence[Question], columns: Sequence[Column], options: Options
) -> None:
    if not 1 <= len(questions) <= MAX_QUESTIONS:
        raise LimitError(
            f"A scoreboard must have between 1 and {MAX_QUESTIONS:,} questions, got {len(questions):,}. "
            "Select another range of the file."
        )
    if not 1 <= len(columns) <= MAX_SCOREBOARD_COLUMNS:
        raise LimitError(
            f"A scoreboard must have between 1 and {MAX_SCOREBOARD_COLUMNS} strategies, got {len(columns)}. "
            "Change the list of strategies."
        )
    for column in columns:  # Detects a missing API key or model name before anything is stored.
        connect(column.model, workspace.get_api_key(column.model), workspace.settings)
    get_tools_by_name(replace(workspace, is_scored=True), options.tools or ())
    for question_number, question in enumerate(questions, 1):
        try:
            build_started_event(question.text, columns[0], options)
        except ThoughtlineError as error:
            raise InputError(f"Question {question_number}: {error}") from None


def _format_cell_key(cell: Cell) -> str:
    question_index, column_index = cell
    return f"{question_index} {column_index}"


def _parse_cell_key(key: str) -> Cell:
    question_index, column_index = key.split()
    return int(question_index), int(column_index)
