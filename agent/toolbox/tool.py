"""The tool interface, and the conversion of a typed Python function into a tool."""

import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, get_type_hints

from docstring_parser import parse as parse_docstring
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_json

from agent.errors import InputError, ThoughtlineError, ToolError
from agent.settings.debug import log_traceback
from agent.text.truncation import truncate_text
from agent.toolbox.timeout import ToolTimeout, run_coroutine, run_with_timeout
from agent.trace import Trace
from agent.values import Exposure, Image, Json, Permission, Source, Table, ToolSpec
from agent.workspace import Workspace

# Shown to users as they are. "yours" is a user's Python function; "written by the agent" is a generated tool.
ToolOrigin = Literal["built in", "yours", "MCP", "written by the agent"]
MAX_REPR_CHARACTERS = 80


@dataclass(frozen=True)
class ToolResult:
    """The result of a tool call: text for the model, and optional content for the user.

    A tool function returns one only to set more than `text`. A returned string becomes `text` as it is,
    and any other return value is serialized as JSON.

    Attributes:
        text: The observation, which is the only part that the model reads.
        sources: The pages or documents that `text` came from, shown as citations.
        table: Rows to show to the user as a table.
        images: Images to show to the user.
        created_tool: The name of a tool that this call generated, which the run can use from its next step.
        exposure: Whether `text` is "public" or "private" data, or "none". It overrides a built-in tool's
            default in agent/trace/exposure.py. The result of any other tool always counts as private.
    """

    text: str
    sources: tuple[Source, ...] = ()
    table: Table | None = None
    images: tuple[Image, ...] = ()
    created_tool: str = ""
    exposure: Exposure | None = None

    def map_text(self, transform: Callable[[str], str]) -> ToolResult:
        """Return a copy with `transform` applied to the text, each source and each text cell."""
        return replace(
            self,
            text=transform(self.text),
            sources=tuple(Source(transform(source.title), transform(source.url)) for source in self.sources),
            table=self.table and self.table.map_text(transform),
        )


class ApprovalNeeded(BaseException):
    """Aborts a tool call until the user decides. After approval, the tool is called again from its start.

    It is not an Exception, so that a tool's own `except Exception` does not catch it.

    Attributes:
        permission: What the user is asked to allow.
    """

    def __init__(self, permission: Permission) -> None:
        self.permission = permission


@dataclass(frozen=True)
class ToolContext:
    """A tool call's access to its run: approval, cancellation, settings and the trace.

    A tool function receives one by declaring a parameter of this type, under any name. That parameter is
    omitted from the schema that the model sees.

    Example:
        def restart(service: str, context: ToolContext) -> str:
            context.require(Permission(f"restart:{service}", f"Restart {service}."))
            ...

    Attributes:
        workspace: The settings, stored records and attachments of the run's owner.
        trace: The run's events so far, or None in a manual call outside any run.
        max_characters: The recommended maximum length of the result for the run's model.
        stop: Set when the call is cancelled or times out. A slow tool should poll it and return early.
        is_allowed: Returns whether a permission is already granted, without asking the user.
        run_subagents: Runs one subagent per question and returns their traces. None outside a run.
        ancestors: In a subagent, the traces of the enclosing runs, outermost first.
    """

    workspace: Workspace
    trace: Trace | None = None
    max_characters: int = 4_000
    stop: threading.Event = field(default_factory=threading.Event)
    is_allowed: Callable[[Permission], bool] = lambda _: False
    run_subagents: Callable[[Sequence[str]], list[Trace]] | None = None
    ancestors: tuple[Trace, ...] = ()

    def require(self, permission: Permission) -> None:
        """Return only if the user has granted `permission`.

        Call it before any side effect, because after approval the tool is called again from its start.

        Raises:
            ApprovalNeeded: The permission is not granted yet. Let it propagate, so that the user is asked.
        """
        if not self.is_allowed(permission):
            raise ApprovalNeeded(permission)


@dataclass(frozen=True)
class Tool:
    """A function that a model can call, with its schema and the metadata that the engine needs.

    Create one with `build_function_tool` or the `tool` decorator, and execute it with `call_tool`.

    Attributes:
        spec: The name, description and JSON Schema that the model receives.
        call: Executes the tool with the model's arguments. Raises ToolError or ApprovalNeeded.
        origin: Where the tool is defined.
        get_instructions: Returns extra prompt text, which may be empty, or None if the tool is unavailable.
        setup_hint: Tells the user how to make an unavailable tool available, such as "Attach a table."
        is_advanced: Whether it is too complex for a small model, and so disabled for one by default.
        runs_subagents: Whether it calls `ToolContext.run_subagents`.
        has_side_effects: Whether a call may change state outside Thoughtline.
        id: The key of its toggle and approvals, stable across renames. Empty for a function passed to `run`.
    """

    spec: ToolSpec
    call: Callable[[Json, ToolContext], ToolResult]
    origin: ToolOrigin = "built in"
    get_instructions: Callable[[Workspace], str | None] = lambda _: ""
    setup_hint: str = ""
    is_advanced: bool = False
    runs_subagents: bool = False
    has_side_effects: bool = True
    id: str = ""


def tool(
    *,
    get_instructions: Callable[[Workspace], str | None] = lambda _: "",
    setup_hint: str = "",
    is_advanced: bool = False,
    runs_subagents: bool = False,
    has_side_effects: bool = False,
) -> Callable[[Callable[..., Any]], Tool]:
    """Return a decorator that turns a function in agent/toolbox/builtin/ into a built-in tool.

    Args:
        get_instructions: The callback that returns extra prompt text, which may be empty, or
            None if the tool is unavailable.
        setup_hint: The message that tells the user how to make the tool available.
        is_advanced: Whether to disable the tool by default for a small model.
        runs_subagents: Whether the function calls `ToolContext.run_subagents`.
        has_side_effects: Whether a call may change state outside Thoughtline.
    """
    return lambda function: replace(
        build_function_tool(function),
        origin="built in",
        get_instructions=get_instructions,
        setup_hint=setup_hint,
        is_advanced=is_advanced,
        runs_subagents=runs_subagents,
        has_side_effects=has_side_effects,
        id=function.__name__,
    )


def call_tool(tool: Tool, arguments: Json, context: ToolContext) -> ToolResult:
    """Execute one tool call.

    Args:
        tool: The tool being called. If it is a user's Python function, the setting `tool_timeout` applies.
        arguments: The model's arguments, not yet validated.
        context: The context that is passed to the tool.

    Raises:
        ApprovalNeeded: The tool requires a permission, which now carries the tool's id.
        ToolError: The tool failed, timed out or raised an unexpected exception.
        ThoughtlineError: Any other subclass that the tool raises propagates unchanged.
    """
    try:
        if tool.origin != "yours" or tool.runs_subagents or not context.workspace.settings.tool_timeout:
            return tool.call(arguments, context)
        return _call_with_timeout(tool, arguments, context)
    except ApprovalNeeded as request:
        raise ApprovalNeeded(replace(request.permission, tool_id=tool.id)) from None
    except ThoughtlineError:
        raise
    except (Exception, SystemExit) as error:
        log_traceback(context.workspace.redact_secrets)
        raise ToolError(f"{tool.spec.name} failed with {type(error).__name__}: {error}") from error


def _call_with_timeout(tool: Tool, arguments: Json, context: ToolContext) -> ToolResult:
    timeout, ended_event = context.workspace.settings.tool_timeout, threading.Event()
    # A function passed to `run` may use the caller's thread-bound objects. A tool file has a loader thread.
    keep_thread = not tool.id
    # A call that outlives its timeout must not proceed to an action that needs approval.
    call_context = replace(
        context,
        stop=ended_event,
        is_allowed=lambda permission: not ended_event.is_set() and context.is_allowed(permission),
    )
    try:
        return run_with_timeout(
            lambda: tool.call(arguments, call_context), timeout, context.stop, keep_thread
        )
    except ToolTimeout:
        raise ToolError(
            f"{tool.spec.name} gave no result within tool_timeout={timeout:g} s. It may still take effect. "
            "For a slow tool, raise THOUGHTLINE_TOOL_TIMEOUT."
        ) from None
    finally:
        ended_event.set()


@lru_cache(maxsize=256)
def build_function_tool(function: Callable[..., Any]) -> Tool:
    """Return a tool that validates its arguments and calls `function`, which may be async.

    The signature gives the JSON Schema, and the docstring gives the descriptions.

    Raises:
        InputError: `function` has no name, or a type hint that JSON Schema cannot express.
    """
    name = getattr(function, "__name__", "")
    if not callable(function) or not name or name == "<lambda>":
        raise InputError(
            f"{truncate_text(repr(function), MAX_REPR_CHARACTERS)} cannot be a tool. "
            "Write it as a named function, with def."
        )
    try:
        type_hints = get_type_hints(function, include_extras=True)
        context_name = next((key for key, hint in type_hints.items() if hint is ToolContext), None)
        parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.name != context_name
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        arguments_model = _build_arguments_model(name, parameters, type_hints)
        schema = arguments_model.model_json_schema()
    except (NameError, PydanticUserError) as error:
        raise InputError(
            f"{name} cannot be a tool: {str(error).splitlines()[0].split('. ')[0]}. "
            "Annotate its parameters with JSON-compatible types such as str, int or list[str]."
        ) from None

    def call_function(arguments: Json, context: ToolContext) -> ToolResult:
        try:
            fields = arguments_model.model_validate(arguments)
        except ValidationError as error:
            raise ToolError(_format_validation_error(error, name, parameters)) from None
        keywords = {parameter.name: value for parameter, (_, value) in zip(parameters, fields, strict=True)}
        positionals = [
            keywords.pop(parameter.name)
            for parameter in parameters
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]
        value = function(*positionals, **keywords, **({context_name: context} if context_name else {}))
        return _convert_to_result(run_coroutine(value, context.stop) if inspect.iscoroutine(value) else value)

    return Tool(_build_spec(name, inspect.getdoc(function) or name, schema), call_function, origin="yours")


def _convert_to_result(value: object) -> ToolResult:
    if isinstance(value, ToolResult):
        return value
    return ToolResult(value if isinstance(value, str) else to_json(value, fallback=str).decode())


def _format_validation_error(error: ValidationError, name: str, parameters: list[inspect.Parameter]) -> str:
    details = "; ".join(f"{'.'.join(map(str, detail['loc']))}: {detail['msg']}" for detail in error.errors())
    parameter_names = ", ".join(parameter.name for parameter in parameters) or "no arguments"
    return f"Bad arguments ({details}). {name} takes {parameter_names}."


def _build_arguments_model(
    name: str, parameters: list[inspect.Parameter], type_hints: Json
) -> type[BaseModel]:
    # Aliases let a parameter be named "json" or "_id", which pydantic reserves.
    fields: Json = {
        f"argument_{index}": (
            type_hints.get(parameter.name, Any),
            Field(... if parameter.default is parameter.empty else parameter.default, alias=parameter.name),
        )
        for index, parameter in enumerate(parameters)
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)


def _build_spec(name: str, docstring: str, schema: Json) -> ToolSpec:
    parsed_docstring = parse_docstring(docstring)
    descriptions = {parameter.arg_name: parameter.description for parameter in parsed_docstring.params}
    del schema["title"]
    for key, property_schema in schema["properties"].items():
        property_schema.pop("title", None)
        if descriptions.get(key):
            property_schema["description"] = descriptions[key]
    return ToolSpec(name, (parsed_docstring.description or name).strip(), schema)
