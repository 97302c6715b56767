"""`thoughtline eval`: run an evaluation with a progress bar, and output its report."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import typer
from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

from agent.cli.options import CommandContext, attach_files, read_file
from agent.cli.report_tables import print_report
from agent.cli.terminal import (
    INTERRUPTED_EXIT_STATUS,
    capture_sigint,
    create_progress_bar,
    print_json,
    print_note,
    redirect_stdout_to_stderr,
)
from agent.errors import FileError, InputError, ModelError, StateError
from agent.evaluation.answer_format import infer_answer_form
from agent.evaluation.dataset import read_questions
from agent.evaluation.export import export_csv, export_json
from agent.evaluation.fingerprint import compute_fingerprint
from agent.evaluation.job import EvaluationJob, start_evaluation
from agent.evaluation.report import build_report
from agent.evaluation.scoreboard import (
    Scoreboard,
    create_scoreboard,
    format_scoreboard_title,
    list_scoreboards,
)
from agent.text.formatting import escape_control_characters, format_count
from agent.workspace import Workspace

POLL_INTERVAL_SECONDS = 0.2
LOG_INTERVAL_SECONDS = 10  # Between progress lines when standard error is not a terminal.
STOP_TIMEOUT_SECONDS = 1
RESUME_HINT = "Run the same command again to resume."


def check_output_path(csv_path: Path | None, input_paths: Sequence[Path]) -> None:
    """Reject an output file that is also an input of the command.

    Args:
        csv_path: The value of --csv, or None if it is not set.
        input_paths: The dataset and the attachments.

    Raises:
        InputError: `csv_path` is the same file as one of `input_paths`.
    """
    if (
        csv_path
        and csv_path.exists()
        and any(path.exists() and path.samefile(csv_path) for path in input_paths)
    ):
        raise InputError(f"--csv would overwrite {csv_path}, which this command reads. Name another file.")


def find_or_create_scoreboard(
    command_context: CommandContext,
    dataset_path: Path,
    question_slice: slice,
    answer_form: str | None,
    ignore_stored: bool,
    allow_queries: bool,
) -> Scoreboard:
    """Return the newest stored scoreboard with this command's fingerprint, or else create one.

    Args:
        command_context: The command's context, which supplies the workspace, columns, run options and
            attachments.
        dataset_path: The file of questions and accepted answers.
        question_slice: The questions that --skip and --limit select.
        answer_form: The answer format instruction, or None to infer it from the whole dataset.
        ignore_stored: Whether to create a scoreboard even if a stored one matches.
        allow_queries: Whether web queries may contain words from private data.

    Raises:
        ThoughtlineError: A file is unreadable or invalid, the slice is empty, or a model is misconfigured.
    """
    workspace, columns = command_context.workspace, command_context.columns
    attachment_paths = command_context.attachment_paths
    all_questions = read_questions(dataset_path.name, read_file(dataset_path))
    if not (questions := all_questions[question_slice]):
        raise InputError(
            f"{dataset_path.name} has only {format_count(len(all_questions), 'question')}, "
            f"but --skip is {question_slice.start}. Lower --skip."
        )
    if answer_form is None:
        answer_form = infer_answer_form(all_questions)
    options = replace(command_context.options, answer_form=answer_form, allow_queries=allow_queries)
    file_digests = [(path.name, hashlib.sha256(read_file(path)).hexdigest()) for path in attachment_paths]
    fingerprint = compute_fingerprint(workspace, questions, columns, options, file_digests)
    for scoreboard in [] if ignore_stored else list_scoreboards(workspace):
        if scoreboard.fingerprint == fingerprint:
            print_note(
                "Using the answers stored by an earlier run of this command. --fresh asks everything again."
            )
            return scoreboard
    if attachment_paths and not allow_queries:
        print_note(
            "A web query that could carry words from the attached files is denied. --allow-queries allows it."
        )
    title = format_scoreboard_title(
        dataset_path.name, question_slice.start, len(questions), len(all_questions)
    )
    attach = partial(attach_files, paths=attachment_paths)
    return create_scoreboard(workspace, title, questions, columns, options, fingerprint, attach)


def run_evaluation(
    workspace: Workspace,
    scoreboard: Scoreboard,
    concurrency: int | None,
    as_json: bool,
    csv_path: Path | None,
) -> None:
    """Run a scoreboard's pending cells and output its report, even if the report is partial.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation to start or resume.
        concurrency: The number of concurrent runs for each endpoint, or None for the provider's default.
        as_json: Whether to print JSON instead of tables.
        csv_path: The file that also receives every result, if any.

    Raises:
        ModelError: The job aborted, or service errors left a column with no answer.
        StateError: Another process is running the evaluation, or results are still pending.
        FileError: `csv_path` cannot be written.
        typer.Exit: Ctrl-C stopped the evaluation.
    """
    with redirect_stdout_to_stderr():
        job = start_evaluation(workspace, scoreboard, concurrency)
        was_interrupted = _wait_for_job(job)
    report = build_report(workspace, scoreboard)
    if as_json:
        print_json(export_json(report))
    elif any(score.answered_count for score in report.scores):
        print_report(report)
    if csv_path:
        _write_csv(csv_path, export_csv(report))
    if was_interrupted:
        print_note(f"Stopped at {job.completed_count:,} of {job.total_count:,} answers. {RESUME_HINT}", "")
        raise typer.Exit(INTERRUPTED_EXIT_STATUS)
    if job.error_message:
        raise ModelError(f"{job.error_message} {RESUME_HINT}")
    if report.pending_count:
        raise StateError(f"{format_count(report.pending_count, 'run')} did not finish. {RESUME_HINT}")
    if errors := report.errors:
        message = f"Service errors: {len(errors):,}, left out of the scores. The same command retries them."
        if not all(score.answered_count for score in report.scores):
            raise ModelError(f"{errors[0]} {message}")
        print_note(f"{message} The first: {errors[0]}", "yellow")


def _wait_for_job(job: EvaluationJob) -> bool:
    """Show progress until `job` finishes, and return whether Ctrl-C stopped it."""
    progress_bar = create_progress_bar(BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    task_id = progress_bar.add_task("", total=job.total_count, completed=job.completed_count)
    last_log_time = time.monotonic()
    with capture_sigint() as is_interrupted, progress_bar:
        while not job.finished_event.wait(POLL_INTERVAL_SECONDS):
            if is_interrupted():
                job.stop()
                job.finished_event.wait(STOP_TIMEOUT_SECONDS)
                return True
            progress_bar.update(
                task_id, completed=job.completed_count, description=escape_control_characters(job.wait_reason)
            )
            if progress_bar.disable and time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS:
                print_note(
                    f"{job.completed_count:,} of {job.total_count:,} answers. {job.wait_reason}".strip()
                )
                last_log_time = time.monotonic()
    return False


def _write_csv(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise FileError(
            f"Could not write {path}: {error.strerror}. The answers are stored: pass another path to --csv."
        ) from None
