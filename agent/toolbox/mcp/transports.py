"""The two MCP transports: stdio to a child process, and streamable HTTP."""

import logging
import os
import shutil
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from agent.errors import SettingsError
from agent.toolbox.mcp.config import ServerConfig
from agent.toolbox.mcp.config_file import split_command

SUPERVISOR_PATH = Path(__file__).with_name("supervisor.py")
PYTHON_COMMANDS = ("python", "python3")
MAX_STDERR_LINES = 12
MAX_LINE_CHARACTERS = 10_000
MAX_EVENT_BYTES = 50_000_000
CONNECT_TIMEOUT_SECONDS = 10

# The SDK logs tracebacks that quote server output, including secrets. McpConnection reports failures instead.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


@asynccontextmanager
async def open_stdio_transport(
    config: ServerConfig, on_exit: Callable[[str], None], use_current_python: bool
) -> AsyncIterator[Any]:
    """Start a server process, and yield its read and write streams.

    Args:
        config: The server's configuration, which supplies the command, environment and working directory.
        on_exit: The exit callback, called with the last lines of stderr, once the server's processes have
            exited.
        use_current_python: Whether `sys.executable` replaces the program in `config.command`.

    Raises:
        SettingsError: The program or the working directory does not exist.
        InputError: The command line has an unclosed quotation mark.
    """
    command = _resolve_command(config, use_current_python)
    if os.name == "posix":  # On Windows the SDK's job object replaces the supervisor.
        command = [sys.executable, "-I", "-S", str(SUPERVISOR_PATH), str(os.getpid()), *command]
    parameters = StdioServerParameters(
        command=command[0], args=command[1:], env=config.env, cwd=config.cwd or None
    )
    read_descriptor, write_descriptor = os.pipe()
    threading.Thread(
        target=_read_stderr_tail, args=(read_descriptor, on_exit), name="mcp-output", daemon=True
    ).start()
    with open(write_descriptor, "w") as stderr:
        async with stdio_client(parameters, stderr) as streams:
            stderr.close()  # The pipe now reaches EOF when the server exits.
            yield streams


@asynccontextmanager
async def open_http_transport(config: ServerConfig, on_status: Callable[[int], None]) -> AsyncIterator[Any]:
    """Connect to a streamable HTTP server, and yield its read and write streams.

    Args:
        config: The server's configuration, which supplies the URL and headers.
        on_status: The status callback, called with the status code of each POST response, which the SDK's
            errors omit.
    """

    async def report_status(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            on_status(response.status_code)

    timeout = httpx2.Timeout(CONNECT_TIMEOUT_SECONDS, read=None)  # Each tool call has its own timeout.
    event_hooks = {"response": [report_status]}
    async with (
        httpx2.AsyncClient(headers=config.headers, timeout=timeout, event_hooks=event_hooks) as client,
        streamable_http_client(config.url, http_client=client, max_sse_event_size=MAX_EVENT_BYTES) as streams,
    ):
        yield streams


def is_unqualified_python_command(config: ServerConfig) -> bool:
    """Return whether `config.command` names Python without a directory or a minor version."""
    return _parse_command(config)[0] in PYTHON_COMMANDS


def _resolve_command(config: ServerConfig, use_current_python: bool) -> list[str]:
    if config.cwd and not os.path.isdir(config.cwd):
        raise SettingsError(f'Its working directory {config.cwd} does not exist. Correct its "cwd".')
    program, *arguments = _parse_command(config)
    if not use_current_python and (program_path := _find_program(program, config)):
        return [program_path, *arguments]
    if program in PYTHON_COMMANDS:
        return [sys.executable, *arguments]
    raise SettingsError(f"The program {program} was not found. Install it, or give its full path.")


def _parse_command(config: ServerConfig) -> list[str]:
    if config.args or _find_program(config.command, config):
        return [config.command, *config.args]
    return split_command(config.command)  # A whole command line, as some editors accept.


def _find_program(program: str, config: ServerConfig) -> str | None:
    # Programs installed beside Thoughtline count, even if its environment was never activated.
    directories = [config.env.get("PATH") or os.environ.get("PATH", ""), os.path.dirname(sys.executable)]
    if os.path.dirname(program):
        program = os.path.abspath(os.path.join(config.cwd, program))
    return shutil.which(program, path=os.pathsep.join(directories))


def _read_stderr_tail(descriptor: int, on_exit: Callable[[str], None]) -> None:
    with open(descriptor, encoding="utf-8", errors="replace") as stderr:
        last_lines = deque(iter(lambda: stderr.readline(MAX_LINE_CHARACTERS), ""), maxlen=MAX_STDERR_LINES)
    on_exit("".join(last_lines).strip())
