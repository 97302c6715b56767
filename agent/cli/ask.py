"""`thoughtline ask` and `thoughtline compare`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import typer

from agent.cli.approval import get_automatic_approver
from agent.cli.event_format import format_evidence_warnings, format_footer
from agent.cli.live_display import LiveDisplay
from agent.cli.options import CommandContext, attach_files, warn_of_unused_inputs
from agent.cli.terminal import (
    INTERRUPTED_EXIT_STATUS,
    build_rich_text,
    get_console,
    print_json,
    print_note,
    print_result,
    redirect_stdout_to_stderr,
)
from agent.engine.run_request import Column
from agent.errors import InputError, ModelError, StateError, ThoughtlineError
from agent.evaluation.report import find_baseline_index
from agent.evaluation.scoreboard import format_column_labels
from agent.models import warm_up_model
from agent.runlog import run_log
from agent.runtime import chats
from agent.runtime.assistants.chat_binding import ChatBinding, save_chat_binding
from agent.trace import Trace

STOPPED_MESSAGE = "Stopped. The steps so far are kept in the history."


@dataclass
class ChatSession:
    """The stored chat of one `ask` or `compare` command, with the command's output options."""

    command_context: CommandContext
    approve_all: bool
    verbose: bool
    as_json: bool
    chat_id: str = ""
    question_count: int = 0

    @contextmanager
    def open_chat(self) -> Iterator[None]:
        """Create the chat with its attachments, and delete it on exit if no question was asked.

        Raises:
            ThoughtlineError: A file cannot be attached.
        """
        store, owner = self.command_context.workspace.store, self.command_context.workspace.owner
        self.chat_id = store.create_chat(owner, "")
        try:
            attach_files(
                store.get_files_directory(self.chat_id),
                self.command_context.attachment_paths,
                keep_source=True,
            )
            if (assistants := self.command_context.assistants) and assistants[0].origin != "path":
                save_chat_binding(self.command_context.workspace, self.chat_id, ChatBinding(assistants[0].id))
            warn_of_unused_inputs(self.command_context, self.chat_id)
            yield
        finally:
            if not self.question_count:
                store.delete_chat(owner, self.chat_id)

    @redirect_stdout_to_stderr()
    def answer_question(self, question: str) -> list[Trace]:
        """Run `question` in every column while displaying the steps, and return the ended traces.

        Raises:
            ThoughtlineError: The question, the columns or the model settings are invalid.
        """
        workspace, columns = self.command_context.workspace, self.command_context.columns
        approver = get_automatic_approver(self.approve_all)
        display = LiveDisplay(
            workspace,
            format_column_labels(columns),
            verbose=self.verbose,
            quiet=self.as_json and not self.verbose,
            should_prompt=approver is None,
        )
        if not self.question_count:
            workspace.store.rename_chat(workspace.owner, self.chat_id, workspace.redact_secrets(question))
        run_ids = chats.ask_question(
            workspace, self.chat_id, question, columns, self.command_context.options, approver
        )
        self.question_count += 1
        return display.follow_runs(run_ids)


def run_ask_command(session: ChatSession, question: str | None) -> None:
    """Print the answer to one question, or run an interactive chat.

    Args:
        session: The chat, which must have exactly one column.
        question: The question, or None to read questions from the terminal until the user exits.

    Raises:
        ThoughtlineError: The input is invalid, or the run failed.
        typer.Exit: Ctrl-C stopped the run.
    """
    if (column_count := len(session.command_context.columns)) > 1:
        raise InputError(
            f"ask takes one --strategy and one --assistant, got {column_count} columns. "
            "For several, use thoughtline compare."
        )
    with session.open_chat():
        if question is None:
            _run_chat_loop(session)
        else:
            _print_answer(session, question)


def run_compare_command(session: ChatSession, question: str | None) -> None:
    """Print each column's answer to one question, and how it differs from the baseline's.

    Args:
        session: The chat, with one column for each strategy.
        question: The question, or None if the command line supplied none.

    Raises:
        ThoughtlineError: The input is missing or invalid, or a run failed.
        typer.Exit: Ctrl-C stopped the runs.
    """
    if question is None:
        raise InputError('QUESTION is missing. Pass one, as in: thoughtline compare "What is 1337 times 42?"')
    with session.open_chat():
        traces = session.answer_question(question)
    if session.as_json:
        print_json([run_log(trace) for trace in traces])
    else:
        _print_comparison(session.command_context.columns, traces)
    _raise_for_status(traces)


def _print_answer(session: ChatSession, question: str) -> None:
    """Run `question` and print its answer or run log, then raise unless the run is done."""
    [trace] = session.answer_question(question)
    if session.as_json:
        print_json(run_log(trace))
    elif trace.answer:
        if trace.steps or trace.vote:
            print_note("")
        print_result(trace.answer)
        _print_evidence_warnings(trace)
        print_note(format_footer(trace))
    _raise_for_status([trace])


def _print_evidence_warnings(trace: Trace) -> None:
    for warning in format_evidence_warnings(trace):
        print_note(warning, "yellow")


def _run_chat_loop(session: ChatSession) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  Enables line editing and history in input().
    workspace, [column] = session.command_context.workspace, session.command_context.columns
    warm_up_model(column.model, workspace.get_api_key(column.model), workspace.settings)
    print_note(f"{column.strategy_info.title}, on {column.model.model}. Ctrl-C stops an answer; exit leaves.")
    while (question := _prompt_for_question()).lower() not in ("exit", "quit"):
        if question:
            try:
                _print_answer(session, question)
            except ThoughtlineError as error:
                print_note(str(error), "red")
            except typer.Exit:
                continue


def _prompt_for_question() -> str:
    read_line = input if sys.stdout.isatty() else get_console(stderr=True).input
    try:
        return read_line("\nYou: ").strip()
    except EOFError, KeyboardInterrupt:
        print_note("")
        return "exit"


def _print_comparison(columns: Sequence[Column], traces: Sequence[Trace]) -> None:
    from agent.evidence import compare_answers

    titles = format_column_labels(columns, use_titles=True)
    if any(trace.steps or trace.vote for trace in traces):
        print_note("")
    for title, trace in zip(titles, traces, strict=True):
        get_console().print(
            build_rich_text(title, "bold"),
            build_rich_text(f"· {format_footer(trace)}", "dim"),
            soft_wrap=True,
        )
        print_result(trace.answer or f"(No answer: the run {trace.status}.)")
        _print_evidence_warnings(trace)
        print_result("")
    for column_index, trace in enumerate(traces):
        baseline_index = find_baseline_index(columns, column_index)
        is_candidate = baseline_index != column_index and not columns[column_index].strategy_info.is_baseline
        if is_candidate and trace.answer and traces[baseline_index].answer:
            prefix = f"{titles[column_index]} against {titles[baseline_index]}: " if len(traces) > 2 else ""
            if verdict := compare_answers(trace, traces[baseline_index]):
                print_result(prefix + verdict)


def _raise_for_status(traces: Sequence[Trace]) -> None:
    if any(trace.status == "stopped" for trace in traces):
        print_note(STOPPED_MESSAGE, "")
        raise typer.Exit(INTERRUPTED_EXIT_STATUS)
    for trace in traces:
        if trace.status != "done":
            if trace.error:
                raise ModelError(trace.error)
            raise StateError(f"The run ended with status {trace.status} and no answer. Ask again.")
