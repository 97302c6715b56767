"""Resolve a command's options to a workspace, columns, attachments and a question."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rich.progress import BarColumn

from agent import limits
from agent.attachments import attach_file
from agent.cli.terminal import create_progress_bar, print_note, redirect_stdout_to_stderr
from agent.engine.pasting import can_paste_files
from agent.engine.run_request import Column, Options, parse_columns
from agent.errors import FileError, InputError
from agent.runtime.assistants.columns import build_assistant_columns, describe_omitted_tools
from agent.runtime.assistants.directory import Assistant
from agent.runtime.assistants.file_index import FileProgressCallback
from agent.runtime.assistants.paths import open_assistant
from agent.settings import load_settings
from agent.settings.trust import describe_untrusted_url
from agent.text.file_decoding import check_file_size, decode_text
from agent.text.formatting import escape_control_characters
from agent.toolbox.registry import get_tools_by_name
from agent.values import ModelChoice
from agent.workspace import Workspace

DEFAULT_STRATEGIES = ("react", "direct")
SETTING_OPTIONS = ("provider", "model", "base_url", "protocol", "max_steps", "max_tokens", "temperature")


@dataclass(frozen=True)
class CommandContext:
    """The resolved options that `ask`, `compare` and `eval` share."""

    workspace: Workspace
    columns: list[Column]
    options: Options
    attachment_paths: Sequence[Path]
    assistants: Sequence[Assistant] = ()


def load_workspace(parameters: Mapping[str, Any]) -> Workspace:
    """Return the local workspace, with the SETTING_OPTIONS in `parameters` overriding the settings.

    Raises:
        SettingsError: A setting is invalid or not trusted.
    """
    return Workspace(load_settings(**{name: parameters.get(name) for name in SETTING_OPTIONS}))


@redirect_stdout_to_stderr()
def build_command_context(
    parameters: Mapping[str, Any], strategies: str | None, default_column_count: int = limits.MAX_COLUMNS
) -> CommandContext:
    """Load the settings and assistants, and validate the strategies and tools that a command names.

    Args:
        parameters: The command's parsed parameters, of which SETTING_OPTIONS override the settings. The files
            of --attach are not read yet.
        strategies: A comma-separated list such as "react,direct@other-model", or None for the assistant's.
        default_column_count: How many of those default strategies to use.

    Raises:
        ThoughtlineError: A setting or an assistant is invalid, or a strategy or tool does not exist.
    """
    workspace, selected_tools = load_workspace(parameters), None
    if (tool_names := parameters["tool_names"]) is not None:
        selected_tools = tuple(get_tools_by_name(workspace, tool_names.replace(",", " ").split()))
    arguments = {"tools": selected_tools, **parameters}
    overridden_fields = [name for name, value in arguments.items() if value is not None]

    def list_strategy_names(defaults: Sequence[str]) -> Sequence[str]:
        return (defaults or DEFAULT_STRATEGIES)[:default_column_count] if strategies is None else [strategies]

    assistants = [open_assistant(workspace, name) for name in parameters["assistant_references"] or ()]
    columns = [] if assistants else parse_columns(",".join(list_strategy_names(())), workspace.settings)
    for assistant in assistants:
        names = list_strategy_names(assistant.definition.strategies)
        with _show_file_progress() as on_progress:
            columns += build_assistant_columns(workspace, assistant, names, overridden_fields, on_progress)
        snapshot = columns[-1].assistant
        if note := describe_omitted_tools(assistant, snapshot.tools if snapshot else None):
            print_note(note, "yellow")
    _warn_of_untrusted_base_url(workspace, [column.model for column in columns])
    options = Options(
        workspace.settings.max_steps, selected_tools, instructions=parameters["instructions"] or ""
    )
    attachment_paths = list(map(Path, parameters["attachment_paths"] or ()))
    return CommandContext(workspace, columns, options, attachment_paths, assistants)


def _warn_of_untrusted_base_url(workspace: Workspace, choices: Sequence[ModelChoice]) -> None:
    if settings_file := next(filter(None, map(workspace.settings.find_untrusted_file, choices)), None):
        print_note(describe_untrusted_url(str(settings_file.path)), "yellow")


def warn_of_unused_inputs(command_context: CommandContext, chat_id: str) -> None:
    """Print a note for each selected tool that is unavailable, and each strategy that ignores attachments.

    Args:
        command_context: The command's context, which supplies the selected tools, the strategies and
            the attachment paths.
        chat_id: The chat whose attachments determine which tools are available.
    """
    workspace = command_context.workspace.bind_chat(chat_id)
    columns = command_context.columns
    workspaces = [workspace.bind_assistant(column.assistant_key) for column in columns]
    for name, tool in get_tools_by_name(workspace, command_context.options.tools or ()).items():
        if all(tool.get_instructions(column_workspace) is None for column_workspace in workspaces):
            print_note(f"{name} is left out, since it cannot work yet. {tool.setup_hint}", "yellow")
    if not (
        command_context.attachment_paths or any(item.definition.files for item in command_context.assistants)
    ):
        return
    strategies = dict.fromkeys(column.strategy_info for column in columns)
    titles = [strategy.title for strategy in strategies if not strategy.has_sources]
    for title in titles:
        print_note(f"{title} has no tools, and is told nothing of the files.")
    is_pasting = any(strategy.prompt.pastes_files for strategy in strategies)
    assistant_instructions = columns[0].assistant.instructions if columns[0].assistant else ""
    instructions = f"{assistant_instructions} {command_context.options.instructions}"
    if titles and not is_pasting and can_paste_files(workspaces[0], columns[0].model, instructions):
        print_note("The files fit in the prompt. For a fair baseline, add the strategy full-context.")


def read_file(path: Path) -> bytes:
    """Return the content of `path`.

    Raises:
        FileError: The file is missing or unreadable.
        LimitError: The file exceeds the size limit.
    """
    try:
        check_file_size(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"Could not read {path}: {error.strerror}. Check the path.") from None


def read_question(argument: str | None, question_path: Path | None) -> str | None:
    """Return the question from the argument, a file or a pipe, or None for an interactive terminal.

    Args:
        argument: The QUESTION argument. "-" selects standard input.
        question_path: The value of --file. "-" selects standard input.

    Raises:
        InputError: Both `argument` and `question_path` are set.
        FileError: The file cannot be read or decoded.
    """
    if question_path and argument:
        raise InputError("Pass QUESTION or --file, not both. To search a file, use --attach.")
    if question_path and str(question_path) != "-":
        return decode_text(question_path.name, read_file(question_path))
    if argument not in (None, "-"):
        return argument
    if sys.stdin.isatty() and not (question_path or argument):
        return None
    return decode_text("The input", sys.stdin.buffer.read())


def attach_files(files_directory: Path, paths: Sequence[Path], keep_source: bool = False) -> None:
    """Index files as attachments, showing a progress bar for each.

    Args:
        files_directory: The chat's directory, which receives the indexes.
        paths: The files. An attachment is identified by its file name alone.
        keep_source: Whether to keep a copy of each file.

    Raises:
        InputError: Two different paths have the same file name.
        FileError: A file cannot be read.
    """
    if len({path.name for path in paths}) < len(set(paths)):
        raise InputError("Two --attach paths have the same file name. Rename one of the files.")
    for path in paths:
        with _show_file_progress() as on_progress:
            attachment = attach_file(
                files_directory, path.name, path, partial(on_progress, path.name), keep_source
            )
        print_note(f"Attached {attachment.name}: {attachment.summary}")


@contextmanager
def _show_file_progress() -> Iterator[FileProgressCallback]:
    with create_progress_bar(BarColumn()) as progress_bar:
        task_id = progress_bar.add_task("", total=1, visible=False)
        yield lambda name, fraction: progress_bar.update(
            task_id,
            description=escape_control_characters(f"Reading {name}"),
            completed=fraction,
            visible=True,
        )
