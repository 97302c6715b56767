"""A WebSocket that streams a view's HTML to the browser while runs progress, with no script run.

Through Streamlit's elements, each word would cost a React render, and a script that polls would block
every dialog. The script only chooses the view; scripts/live_view.js is the other end of the socket.
"""

import asyncio
import json
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from starlette.concurrency import run_in_threadpool
from starlette.routing import WebSocketRoute
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect

from agent.errors import StateError, ThoughtlineError
from components.rendering.element_tree import Container, diff_containers
from components.rendering.elements import render_note
from components.rendering.markup import build_html

MIN_FRAME_SECONDS, MAX_FRAME_SECONDS = 0.004, 0.025
ERROR_RETRY_SECONDS = 2
TOKEN_TIMEOUT_SECONDS = 30
MAX_PENDING_COMMANDS = 100
QUESTION_PREFIX = "ask "
EMPTY_CONTAINER = Container("", "", ())


class Frame(NamedTuple):
    """The state of a view at one moment.

    Attributes:
        root: The content.
        is_changing: Whether to render again soon, without waiting for a command or a script run.
        scroll_target: The id of an element that the browser scrolls to, once, when this value changes.
    """

    root: Container = EMPTY_CONTAINER
    is_changing: bool = False
    scroll_target: str = ""


class LiveView(Protocol):
    """What a channel shows. Its methods run outside the script, so they must not call Streamlit."""

    def render_frame(self) -> Frame:
        """Return the current state."""
        ...

    def handle_command(self, command: str) -> None:
        """Apply the untrusted `command` of a button or a key. An unknown one is ignored."""
        ...


class LiveChannel:
    """The view of one Streamlit session.

    Attributes:
        token: Grants access to the view. Only that session's browser receives it.
        question_handler: Asks a question that arrives on the socket, which is faster than a script run.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self.question_handler: Callable[[str], None] | None = None
        self._view: LiveView | None = None
        self._last_frame = Frame()
        self._commands: deque[str] = deque(maxlen=MAX_PENDING_COMMANDS)
        self._command_error = ""
        self._question_count = self._rejection_count = 0
        self._rejected_questions: list[tuple[str, str]] = []
        self._request_frame: Callable[[], object] = lambda: None
        _channels_by_token[self.token] = self

    def show_view(self, view: LiveView | None) -> None:
        """Send `view`, or with None nothing, to the browser. It can be called from any thread."""
        if view is not self._view:
            self._view, self._last_frame, self._command_error = view, Frame(), ""
        with suppress(RuntimeError):  # The server's event loop has closed.
            self._request_frame()

    def pop_rejected_questions(self) -> list[tuple[str, str]]:
        """Return, once, each question that `question_handler` rejected, with its error message."""
        rejected_questions, self._rejected_questions = self._rejected_questions, []
        return rejected_questions

    async def serve_browser(self, websocket: WebSocket) -> None:
        """Send frames to `websocket`, and receive its commands, until it disconnects."""
        loop, frame_requested = asyncio.get_running_loop(), asyncio.Event()
        self._request_frame = lambda: loop.call_soon_threadsafe(frame_requested.set)
        async with asyncio.TaskGroup() as tasks:
            sender = tasks.create_task(self._send_frames(websocket, frame_requested))
            async for command in websocket.iter_text():
                self._commands.append(command)
                frame_requested.set()
            sender.cancel()

    async def _send_frames(self, websocket: WebSocket, frame_requested: asyncio.Event) -> None:
        sent_root, sent_state, request_time = EMPTY_CONTAINER, dict[str, object](), time.monotonic()
        while True:
            frame_requested.clear()
            frame, render_error = await run_in_threadpool(self._render_frame)
            root = _prepend_error(frame.root, render_error or self._command_error)
            state = {
                "isChanging": frame.is_changing,
                "target": frame.scroll_target,
                "acceptsQuestions": self.question_handler is not None,
                "questionCount": self._question_count,
                "rejectionCount": self._rejection_count,
            }
            if (patch := diff_containers(sent_root, root)) or state != sent_state:
                # ASCII escapes, since a tool's result may hold a lone surrogate, which UTF-8 cannot encode.
                await websocket.send_text(json.dumps({"patch": patch, **state}))
            sent_root, sent_state = root, state
            # Frames are most frequent just after a question, when the user waits for the first word.
            interval = min(MIN_FRAME_SECONDS + (time.monotonic() - request_time) / 4, MAX_FRAME_SECONDS)
            timeout = ERROR_RETRY_SECONDS if render_error else interval if frame.is_changing else None
            with suppress(TimeoutError):
                await asyncio.wait_for(frame_requested.wait(), timeout)
                request_time = time.monotonic()

    def _render_frame(self) -> tuple[Frame, str]:
        """Return the current frame and "", or after a failure the previous frame and the error message."""
        while self._commands:
            self._handle_command(self._commands.popleft())
        try:
            self._last_frame = view.render_frame() if (view := self._view) else Frame()
        except ThoughtlineError as error:
            return self._last_frame, str(error)
        return self._last_frame, ""

    def _handle_command(self, command: str) -> None:
        self._command_error = ""
        if command.startswith(QUESTION_PREFIX):
            self._handle_question(command.removeprefix(QUESTION_PREFIX))
        elif view := self._view:
            try:
                view.handle_command(command)
            except ThoughtlineError as error:
                self._command_error = str(error)

    def _handle_question(self, question: str) -> None:
        self._question_count += 1
        try:
            if not (handler := self.question_handler):
                raise StateError("The page changed before the question arrived. Send it again.")
            handler(question)
        except ThoughtlineError as error:
            self._rejected_questions.append((question, str(error)))
            self._rejection_count += 1


def _prepend_error(root: Container, message: str) -> Container:
    if not message:
        return root
    note = build_html(t'<div class="tl tl-view-error">{render_note(message, "error")}</div>')
    return replace(root, children=[note, *root.children])


_channels_by_token: WeakValueDictionary[str, LiveChannel] = WeakValueDictionary()


async def _accept_browser(websocket: WebSocket) -> None:
    """The token is the first message, since a URL would appear in a proxy's log."""
    await websocket.accept()
    try:
        token = await asyncio.wait_for(websocket.receive_text(), TOKEN_TIMEOUT_SECONDS)
        if channel := _channels_by_token.get(token):
            await channel.serve_browser(websocket)
        else:
            await websocket.close(WS_1008_POLICY_VIOLATION)
    except* WebSocketDisconnect, TimeoutError, KeyError:  # Starlette raises KeyError for a binary message.
        pass


ROUTE = WebSocketRoute("/{base_path:path}live", _accept_browser)
