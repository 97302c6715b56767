"""The Python API: `run` returns the trace of a run, and `stream` yields its events."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from agent.engine.context import RunContext, Strategy
from agent.engine.custom_strategies import derive_strategy_name, get_strategy
from agent.engine.execution import execute_strategy
from agent.engine.run_request import Column, Options, build_column, build_started_event
from agent.engine.strategies import STRATEGIES
from agent.errors import InputError, ThoughtlineError
from agent.events import Event
from agent.settings import load_settings
from agent.store.scratch import create_scratch_directory
from agent.toolbox.tool import Tool, build_function_tool
from agent.trace import Trace
from agent.values import Decision, Exchange, Exposure, Permission, ProtocolName, Provider
from agent.workspace import Workspace

ToolChoice = str | Tool | Callable[..., Any]


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `run` and `stream`, which also accept any other setting by name."""

    instructions: str
    assistant: str | os.PathLike[str]
    history: Sequence[tuple[str, str]]
    attach: Sequence[str | os.PathLike[str]]
    approve: Callable[[Permission], Decision | bool]
    store: bool
    provider: Provider
    model: str
    base_url: str
    api_key: str
    protocol: ProtocolName
    max_tokens: int
    temperature: float
    tool_timeout: float


class RunFailedError(ThoughtlineError):
    """A run failed before it had an answer.

    Attributes:
        trace: The failed run, with the steps that it completed.
    """

    def __init__(self, trace: Trace) -> None:
        super().__init__(trace.error)
        self.trace = trace


def run(
    question: str,
    strategy: str | Strategy | None = None,
    max_steps: int | None = None,
    tools: Sequence[ToolChoice] | None = None,
    **options: Unpack[RunOptions],
) -> Trace:
    """Answer a question, and return the trace with its `answer`, `finished`, `steps` and `usage`.

    A setting that is not passed comes from the environment or a settings file; see docs/settings.md.

    Args:
        question: The user's message, of at most 50,000 characters.
        strategy: A `Strategy`, or a name: "react", "direct", "full-context", "cot", "cot-sc", "rag", "act",
            "plan-and-execute", "react-cot-sc", "cot-sc-react" or one of the user's own. None selects the
            assistant's first, or else "react".
        max_steps: The maximum number of model replies before one final request for an answer, from 1 to 200.
        tools: Tool names and type-annotated functions. None selects the enabled tools.
        **options: The keyword arguments below, or any other setting by name.

    Keyword Args:
        instructions: Text for the system prompt, which follows the assistant's.
        assistant: A saved assistant's name, a directory or a zip. Other arguments override its fields.
        history: Earlier (question, answer) pairs, oldest first.
        attach: Paths of documents and tables for the agent to search and query.
        approve: Maps a `Permission` to True, False, "once", "always" or "deny". The default denies all.
        store: Whether to save the run as a new chat. By default no run is stored.
        provider: Who serves the model, such as "anthropic", "ollama" or "builtin".
        model: The provider's name for the model, or for "builtin" the path of a GGUF file.
        base_url: The API endpoint, in place of the provider's default.
        api_key: The key for that provider and endpoint, in place of its environment variable.
        protocol: "native" for the provider's tool calling, or "text" for the ReAct paper's format.
        max_tokens: The maximum length of one model reply.
        temperature: The sampling temperature, from 0 to 2.
        tool_timeout: The timeout in seconds for one call of a user-defined tool, or 0 for none.

    Raises:
        RunFailedError: If the run fails, for example because the model is unreachable.
        ThoughtlineError: If an argument, a setting or an attached file is invalid.
    """
    trace = Trace(stream(question, strategy, max_steps, tools, **options))
    if trace.status == "failed":
        raise RunFailedError(trace)
    return trace


def stream(
    question: str,
    strategy: str | Strategy | None = None,
    max_steps: int | None = None,
    tools: Sequence[ToolChoice] | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[Event]:
    """Answer a question, and yield each event as it occurs. Closing the generator stops the run.

    Args:
        question: The user's message.
        strategy: A `Strategy`, or the name of one.
        max_steps: The step limit.
        tools: Tool names and type-annotated functions.
        **options: The keyword arguments of `run`, which describes each argument in full.

    Yields:
        The events of `agent.events`, from `Started` to `Ended`. A failure is reported in `Ended.error`.

    Raises:
        ThoughtlineError: On the first iteration, if an argument, a setting or an attached file is invalid.
    """
    history_pairs = options.pop("history", ())
    attachment_paths = options.pop("attach", ())
    instructions = options.pop("instructions", None) or ""
    assistant_reference = options.pop("assistant", None)
    should_store = options.pop("store", False)
    approve = options.pop("approve", lambda _: False)
    if isinstance(attachment_paths, str | os.PathLike) or isinstance(tools, str):
        raise InputError('tools and attach each take a list, such as tools=["calculator"].')

    settings = load_settings(max_steps=max_steps, **options)
    workspace = Workspace(settings)
    redact = workspace.redact_secrets
    tool_names, custom_tools = _split_tool_choices(tools)
    # Earlier answers may quote the same files and functions.
    exposure: Exposure = "private" if attachment_paths or custom_tools or assistant_reference else "none"
    arguments = {"max_steps": max_steps, "tools": tools, **options}
    overridden_fields = [name for name, value in arguments.items() if value is not None]
    column = _build_column(workspace, strategy, assistant_reference, overridden_fields)
    started = build_started_event(
        redact(question),
        column,
        Options(settings.max_steps, tool_names, instructions=redact(instructions)),
        [Exchange(redact(prompt), redact(answer), exposure) for prompt, answer in history_pairs],
    )

    if not isinstance(strategy, Strategy):
        strategy = get_strategy(column.strategy, settings)

    with ExitStack() as cleanup:
        chat_id = ""
        if should_store:
            chat_id = workspace.store.create_chat(workspace.owner, started.question)
            workspace = workspace.bind_chat(chat_id)
        elif attachment_paths:
            workspace = replace(workspace, files_directory=cleanup.enter_context(create_scratch_directory()))
        _attach_files(workspace, attachment_paths, keep_source=should_store)
        context = RunContext(
            Trace([started]),
            workspace,
            STRATEGIES | {column.strategy: strategy},
            approve=lambda permission: _normalize_decision(approve(permission)),
            custom_tools=custom_tools,
        )
        cleanup.callback(context.stop_event.set)
        if should_store:
            from agent.runtime.runner import get_runner

            events = get_runner(workspace).execute_run_inline(context, chat_id)
        else:
            events = execute_strategy(context)
        yield started
        yield from cleanup.enter_context(closing(events))


def _build_column(
    workspace: Workspace,
    strategy: str | Strategy | None,
    assistant_reference: str | os.PathLike[str] | None,
    overridden_fields: Sequence[str],
) -> Column:
    settings, name = workspace.settings, strategy if isinstance(strategy, str) else "react"
    if not isinstance(strategy, str | Strategy | None):
        raise InputError(f"strategy takes a name or a Strategy, got {type(strategy).__name__}.")
    if assistant_reference:
        from agent.runtime.assistants import columns, paths  # A run without an assistant skips this import.

        assistant = paths.open_assistant(workspace, assistant_reference)
        names = assistant.definition.strategies[:1] if strategy is None else ()
        column = columns.build_assistant_columns(workspace, assistant, names or [name], overridden_fields)[0]
        if note := columns.describe_omitted_tools(
            assistant, column.assistant.tools if column.assistant else None
        ):
            warnings.warn(note, stacklevel=3)
    else:
        column = build_column(name, settings.resolve_model(), settings)
    if isinstance(strategy, Strategy):
        return replace(column, strategy=derive_strategy_name(strategy), custom_strategy=strategy.info)
    return column


def _split_tool_choices(
    choices: Sequence[ToolChoice] | None,
) -> tuple[tuple[str, ...] | None, tuple[Tool, ...]]:
    """Return the names of registered tools (None for the defaults), and the caller's own tools."""
    if choices is None:
        return None, ()
    custom_tools = tuple(
        choice if isinstance(choice, Tool) else build_function_tool(choice)
        for choice in choices
        if not isinstance(choice, str)
    )
    return tuple(choice for choice in choices if isinstance(choice, str)), custom_tools


def _attach_files(workspace: Workspace, paths: Sequence[str | os.PathLike[str]], keep_source: bool) -> None:
    for path in map(Path, paths):
        from agent.attachments import attach_file  # A run without attachments skips this import.

        assert workspace.files_directory
        attach_file(workspace.files_directory, path.name, path, keep_source=keep_source)


def _normalize_decision(response: Decision | bool) -> Decision:
    if response == "always":
        return "always"
    return "once" if response in ("once", True) else "deny"
