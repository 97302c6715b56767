"""The lifecycle of one MCP connection, which runs an event loop on its own thread."""

import asyncio
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from agent.errors import ThoughtlineError, ToolError
from agent.text.redaction import redact_secrets
from agent.toolbox.mcp.config import ServerConfig
from agent.toolbox.mcp.tool_discovery import fetch_tool_specs
from agent.values import Json, ToolSpec

if TYPE_CHECKING:
    from mcp import types
    from mcp.client import Transport

STARTUP_TIMEOUT_SECONDS = 60  # The first start of an npx or uvx server downloads it.
POLL_INTERVAL_SECONDS = 0.05
STDERR_TIMEOUT_SECONDS = 2  # A detached child can keep stderr open after the server exits.
PROCESS_EXITED_MESSAGE = "Its process ended. Check its command, then reconnect it."
CONNECTION_LOST_MESSAGE = "The connection was lost. Check that the server runs, then reconnect it."
AUTH_FAILURE_STATUS_CODES = (401, 403)
# Only the last line of stderr counts: an earlier one may be a warning about an optional module.
IMPORT_ERROR_PATTERN = re.compile(r"(?:No module named|cannot import name '\w+' from) '?([\w.]+).*\Z")


class McpConnection:
    """A connection to one MCP server. It starts on construction and cannot be restarted.

    Attributes:
        name: The server's key in mcp.json.
        config: Its parsed entry.
        state: Also "failed" after `close`.
        error_message: The redacted cause of the "failed" state, for the user.
        stderr_tail: The redacted last lines of a stdio server's stderr, once it has exited.
        tool_specs: The server's tools. They are kept after a failure, so that tool names stay stable.
    """

    def __init__(self, name: str, config: ServerConfig) -> None:
        self.name, self.config = name, config
        self.state: Literal["starting", "connected", "failed", "disabled"] = "starting"
        self.error_message = ""
        self.stderr_tail = ""
        self.tool_specs: list[ToolSpec] = []
        self._start_time = time.monotonic()
        self._startup_ended_event = threading.Event()
        self._process_exited_event = threading.Event()
        self._state_lock = threading.Lock()
        self._cancel_session: Callable[[], object] = lambda: None
        self._last_status_code = 200
        self._thread = threading.Thread(target=self._run_connection, name=f"mcp-{name}", daemon=True)
        self._thread.start()

    @cached_property
    def fingerprint(self) -> str:
        """The hash of `config` that approvals are bound to."""
        return self.config.compute_fingerprint()

    def wait_for_startup(self, timeout: float) -> None:
        """Block until startup ends, or until `timeout` seconds after it began.

        The deadline is fixed, so a hung server delays one run and not every run.
        """
        self._startup_ended_event.wait(max(0, self._start_time + timeout - time.monotonic()))

    def close(self, reason: str = "It was disconnected.") -> None:
        """Start the shutdown without waiting for it. The first `reason` becomes `error_message`."""
        with self._state_lock:
            if self.state in ("starting", "connected"):
                error_message = redact_secrets(reason, self.config.collect_secrets())
                self.state, self.error_message = "failed", error_message
            with suppress(RuntimeError):  # The event loop is already closed.
                self._cancel_session()
        self._startup_ended_event.set()

    def join_thread(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for the shutdown that `close` started."""
        self._thread.join(timeout)

    def call_tool(self, tool_name: str, arguments: Json, stop_event: threading.Event) -> types.CallToolResult:
        """Call a tool and wait up to `config.timeout` seconds for its result.

        Args:
            tool_name: The name that the server lists, before any renaming.
            arguments: The tool's arguments, sent as they are, for the server to validate.
            stop_event: The event that cancels the call.

        Raises:
            ToolError: The call failed. Models and visitors read it, so it names no command, path or URL.
        """
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        if self.state != "connected":
            raise ToolError(f"The MCP server {self.name} is not connected. Reconnect it on the Tools page.")
        future = asyncio.run_coroutine_threadsafe(self._client.call_tool(tool_name, arguments), self._loop)
        deadline = time.monotonic() + self.config.timeout
        while not wait([future], POLL_INTERVAL_SECONDS).done and self.state == "connected":
            if stop_event.is_set() or time.monotonic() > deadline:
                future.cancel()
                timeout_outcome = f"got no answer in {self.config.timeout:g} seconds"
                outcome = "was stopped" if stop_event.is_set() else timeout_outcome
                raise ToolError(
                    f"The call to the MCP server {self.name} {outcome}. It may still take effect."
                )
        if future.done() and not future.cancelled():
            if (error := future.exception()) is None:
                return future.result()
            if not isinstance(error, ConnectionClosedError | SessionNotFoundError):
                raise ToolError(f"The MCP server {self.name} refused the call. {self._format_error(error)}")
            self.close(CONNECTION_LOST_MESSAGE if self.config.url else PROCESS_EXITED_MESSAGE)
        raise ToolError(
            f"The MCP server {self.name} stopped during the call, which may have taken effect. "
            "Reconnect it on the Tools page."
        )

    def _run_connection(self) -> None:
        try:
            if self.config.disabled:
                self.state = "disabled"
            elif not self.config.error_message:
                self._connect_with_fallback()
        except Exception as error:
            self.close(self._format_error(error))
        finally:
            self.close(self.config.error_message or PROCESS_EXITED_MESSAGE)

    def _connect_with_fallback(self) -> None:
        """Try the Python on PATH, and fall back to `sys.executable` only after an import error."""
        from agent.toolbox.mcp import transports  # First, so that its import lock serializes the SDK import.

        if not (module_name := self._attempt_connection(use_current_python=False)):
            return
        if transports.is_unqualified_python_command(self.config):
            first_stderr_tail = self.stderr_tail
            if not self._attempt_connection(use_current_python=True):
                return
            self.stderr_tail = first_stderr_tail
        self.close(
            f"It could not import the Python module {module_name}. Install the server's dependencies, "
            'set its "command" to the full path of the Python that has them, then reconnect it.'
        )

    def _attempt_connection(self, use_current_python: bool) -> str | None:
        """Run until closed. If an import error ends the process at startup, return the module's name."""
        self.stderr_tail = ""
        self._process_exited_event.clear()
        try:
            asyncio.run(self._run_transport(use_current_python))
        except Exception as error:
            if self.state == "starting" and self._format_error(error) == PROCESS_EXITED_MESSAGE:
                self._process_exited_event.wait(STDERR_TIMEOUT_SECONDS)
                if match := IMPORT_ERROR_PATTERN.search(self.stderr_tail):
                    return match[1]
            raise
        return None

    async def _run_transport(self, use_current_python: bool) -> None:
        import anyio

        from agent.toolbox.mcp import transports

        self._loop = loop = asyncio.get_running_loop()
        if self.config.url:
            transport = transports.open_http_transport(self.config, self._record_status_code)
        else:
            transport = transports.open_stdio_transport(
                self.config, self._handle_process_exit, use_current_python
            )
        with anyio.CancelScope() as scope:
            with self._state_lock:
                if self.state != "starting":
                    return
                self._cancel_session = lambda: loop.call_soon_threadsafe(scope.cancel)
            await self._run_session(transport)

    async def _run_session(self, transport: Transport) -> None:
        from mcp import Client, types

        list_changed_event = asyncio.Event()

        async def handle_message(message: object) -> None:
            if isinstance(message, types.ToolListChangedNotification):
                list_changed_event.set()

        timeout_message = (
            f"It did not respond within {STARTUP_TIMEOUT_SECONDS} s. Check that it is an MCP server."
        )
        startup_timer = self._loop.call_later(STARTUP_TIMEOUT_SECONDS, self.close, timeout_message)
        async with Client(
            transport, message_handler=handle_message, cache=None, validate_tool_results=False
        ) as client:
            self._client, self.tool_specs = client, await fetch_tool_specs(client, self.config)
            startup_timer.cancel()
            with self._state_lock:
                if self.state == "starting":
                    self.state = "connected"
            self._startup_ended_event.set()
            while await list_changed_event.wait():
                list_changed_event.clear()
                self.tool_specs = await fetch_tool_specs(client, self.config)

    def _record_status_code(self, status_code: int) -> None:
        self._last_status_code = status_code

    def _handle_process_exit(self, stderr_tail: str) -> None:
        self.stderr_tail = redact_secrets(stderr_tail, self.config.collect_secrets())
        if self.state == "connected":  # A startup failure is reported with a more specific cause.
            self.close(PROCESS_EXITED_MESSAGE)
        self._process_exited_event.set()

    def _format_error(self, error: BaseException) -> str:
        import httpx2
        from mcp.shared.exceptions import ConnectionClosedError

        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ThoughtlineError):
            return str(error)
        if isinstance(error, httpx2.LocalProtocolError | UnicodeError):  # These errors quote the header.
            return "A header or argument holds a line break or another character that cannot be sent."
        if isinstance(error, httpx2.RequestError):
            if self.state != "starting":
                return CONNECTION_LOST_MESSAGE
            cause = str(error) or "no response"
            return f'It could not be reached ({cause}). Check its "url", and that it is running.'
        if isinstance(error, ConnectionClosedError) and not self.config.url:
            return PROCESS_EXITED_MESSAGE
        status_code = self._last_status_code
        if status_code in AUTH_FAILURE_STATUS_CODES:
            return f"It answered with HTTP {status_code}. Check the key in its headers."
        if status_code >= 300 and self.state == "starting":
            return f'It answered with HTTP {status_code}. Check its "url".'
        return f"It said: {error}"
