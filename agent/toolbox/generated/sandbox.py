"""Run generated code in a Monty worker process, which has no files, environment, processes or sockets."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pydantic_monty as monty

from agent.cancellation import POLL_INTERVAL_SECONDS, interrupt_on_condition
from agent.errors import ToolError
from agent.toolbox.generated.definition import MAX_SOURCE_LINE_CHARACTERS, GeneratedTool
from agent.toolbox.generated.http_gateway import HttpGateway
from agent.toolbox.generated.secrets import ToolSecrets
from agent.toolbox.tool import ToolContext
from agent.values import Json

COMPUTE_TIMEOUT_SECONDS = 5.0
CALL_TIMEOUT_SECONDS = 60  # Wall-clock time, including sleeps and requests.
MAX_MEMORY_BYTES = 128_000_000
MAX_OUTPUT_CHARACTERS = 1_000_000
MAX_ERROR_CHARACTERS = 1_000
MAX_WORKERS = 16
STOPPED_MESSAGE = "The call was stopped."

# Values are serialized inside the sandbox, so its limits also cover huge or cyclic structures.
PRELUDE = """
import json
from json import dumps as _dumps

def http_request(url, method="GET", params=None, headers=None, json=None, data=None, auth=None, timeout=None):
    options = dict(params=params, headers=headers, json=json, data=data, auth=auth)
    return _send_host_request(_dumps(dict(url=url, method=method.upper(), **options)))

def get_secret(name):
    return _issue_placeholder(name)

def _coerce_to_json_type(value):
    return list(value) if isinstance(value, (set, frozenset)) else str(value)

def _serialize_return_value(value):
    try:
        if isinstance(value, str):
            return value
        return _dumps(value, default=_coerce_to_json_type, ensure_ascii=False)
    except TypeError:
        return repr(value)
"""

HostFunctions = dict[str, Callable[[str], object]]

_worker_semaphore = threading.BoundedSemaphore(MAX_WORKERS)


def validate_code(definition: GeneratedTool, secrets: ToolSecrets) -> None:
    """Define the function without calling it, which detects syntax that the sandbox does not support.

    Args:
        definition: The parsed tool definition. Its module-level code is executed, without network access.
        secrets: The secret provider, which serves any module-level call of get_secret.

    Raises:
        ToolError: The code failed or exceeded a limit.
    """
    stop_event = threading.Event()
    with _open_session(stop_event) as session:
        _define_function(session, definition, secrets, stop_event)


def run_tool(definition: GeneratedTool, arguments: Json, context: ToolContext) -> str:
    """Call a generated tool in a new worker process, and return its result with any printed output.

    Args:
        definition: The tool to call.
        arguments: Validated keyword arguments for its function.
        context: The tool call's context, which provides approval, cancellation and the owner's secrets.

    Raises:
        ApprovalNeeded: The code contacts an origin or sends a secret that is not approved yet.
        ToolError: The code failed, exceeded a limit or was cancelled.
    """
    secrets = ToolSecrets(context.workspace)
    gateway = HttpGateway(definition, context, secrets)
    gateway.require_static_permissions()
    deadline = time.monotonic() + CALL_TIMEOUT_SECONDS

    def send_request(arguments_json: str) -> Json:
        if time.monotonic() > deadline:
            raise ToolError(f"The call took over {CALL_TIMEOUT_SECONDS} seconds.")
        return gateway.send_request(arguments_json)

    stdout = monty.CollectString(max_bytes=MAX_OUTPUT_CHARACTERS)
    with _open_session(context.stop) as session:
        _define_function(session, definition, secrets, context.stop)
        call_expression = f"_serialize_return_value({definition.function_node.name}(**_arguments))"
        host_functions: HostFunctions = {
            "_send_host_request": send_request,
            "_issue_placeholder": secrets.issue_placeholder,
        }
        result = _execute_code(
            session, call_expression, host_functions, stdout, context.stop, {"_arguments": arguments}
        )
    if not isinstance(result, str) or len(result) > MAX_OUTPUT_CHARACTERS:
        raise ToolError(f"The result is over {MAX_OUTPUT_CHARACTERS:,} characters. Return less.")
    if output := stdout.output.rstrip():
        return output if result == "null" else f"{result}\n\nPrinted:\n{output}"
    return result


@contextmanager
def _open_session(stop_event: threading.Event) -> Iterator[monty.MontySession]:
    """Start a process per call, so that no state leaks between calls or owners."""
    limits: monty.ResourceLimits = {
        "max_feed_duration_secs": COMPUTE_TIMEOUT_SECONDS,
        "max_total_sleep_secs": COMPUTE_TIMEOUT_SECONDS,
        "max_memory": MAX_MEMORY_BYTES,
    }
    _acquire_worker(stop_event)
    try:
        with (
            monty.Monty(request_timeout=CALL_TIMEOUT_SECONDS) as pool,
            pool.checkout(limits=limits) as session,
        ):
            worker_pid = session.worker_pid
            assert worker_pid
            with interrupt_on_condition(stop_event.is_set, lambda: os.kill(worker_pid, signal.SIGTERM)):
                yield session
    except monty.MontyError as error:
        raise ToolError(STOPPED_MESSAGE if stop_event.is_set() else _format_sandbox_error(error)) from None
    finally:
        _worker_semaphore.release()


def _acquire_worker(stop_event: threading.Event) -> None:
    deadline = time.monotonic() + CALL_TIMEOUT_SECONDS
    while not _worker_semaphore.acquire(timeout=POLL_INTERVAL_SECONDS):
        if stop_event.is_set():
            raise ToolError(STOPPED_MESSAGE)
        if time.monotonic() > deadline:
            raise ToolError("Too many written tools are running. Try again in a minute.")


def _define_function(
    session: monty.MontySession, definition: GeneratedTool, secrets: ToolSecrets, stop_event: threading.Event
) -> None:
    def reject_request(_: str) -> None:
        raise ToolError("Call http_request only inside the function, and do not call the function yourself.")

    session.feed_run(PRELUDE)
    host_functions: HostFunctions = {
        "_send_host_request": reject_request,
        "_issue_placeholder": secrets.issue_placeholder,
    }
    stdout = monty.CollectString(max_bytes=MAX_OUTPUT_CHARACTERS)
    _execute_code(session, f"{definition.code}\nNone", host_functions, stdout, stop_event)


def _execute_code(
    session: monty.MontySession,
    code: str,
    host_functions: HostFunctions,
    stdout: monty.CollectString,
    stop_event: threading.Event,
    inputs: Json | None = None,
) -> Any:
    """Resume each suspension manually, so that the code can catch a ToolError but no other host exception."""
    state = session.feed_start(code, inputs=inputs, print_callback=stdout)
    while not isinstance(state, monty.MontyComplete):
        if stop_event.is_set():
            raise ToolError(STOPPED_MESSAGE)
        if isinstance(state, monty.FunctionSnapshot) and state.function_name in host_functions:
            state = state.resume(_call_host_function(host_functions[state.function_name], state.args))
        elif isinstance(state, monty.FunctionSnapshot) and state.function_name == "system.sleep":
            stop_event.wait(state.args[0])  # Already counted against the limit.
            state = state.resume({"return_value": None})
        else:
            state = state.resume_auto()
    if stop_event.is_set():  # The code may have caught a cancelled request's error and returned.
        raise ToolError(STOPPED_MESSAGE)
    return state.output


def _call_host_function(
    function: Callable[[str], object], arguments: tuple[Any, ...]
) -> monty.ExternalResult:
    if len(arguments) != 1 or not isinstance(arguments[0], str):
        return {"exception": TypeError("Expected one string.")}
    try:
        return {"return_value": function(arguments[0])}
    except ToolError as error:
        return {"exception": RuntimeError(str(error))}


def _format_sandbox_error(error: monty.MontyError) -> str:
    if isinstance(error, monty.MontyCrashedError):
        return "The code passed the sandbox's limit on time or memory. Make it do less."
    message = str(error)[:MAX_ERROR_CHARACTERS]
    if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError):
        # The prelude is a session's first input, and the tool's code its second.
        for frame in reversed(error.traceback()):
            if frame.filename == "<python-input-1>":
                source_line = (frame.source_line or "").strip()[:MAX_SOURCE_LINE_CHARACTERS]
                return f"{message}\nIn line {frame.line}: {source_line}"
    return message
