"""A load test of concurrent visitors, on SQLite and on two processes with PostgreSQL.

    python -m benchmarks.visitors [--visitors 40] [--only sqlite|postgresql]

The exit status is 1 on any error, and if a chat is lost or leaks to another visitor.
Each visitor is a client of the page's WebSockets, so the times exclude browser rendering.
"""

import argparse
import asyncio
import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from http.cookies import SimpleCookie
from pathlib import Path

import httpx2
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.paced import build_model_environment, serve_paced_model
from tests.support.app import AppProcess
from tests.support.postgres import serve_postgres

# The mock model echoes a question's first word, the visitor's tag, in markers such as "THINK-visitor3x".
MARKER_PATTERN = re.compile(r"(?:[A-Z]+-)?visitor\d+x")
LOAD_TEST_TIMEOUT_SECONDS = 300


@dataclass
class StreamlitClient:
    """The two WebSockets of one browser tab, and the state that it has received."""

    connection: ClientConnection
    live_connection: ClientConnection
    query_string: str
    chat_input_id: str = ""
    live_token: str = ""
    markers: set[str] = field(default_factory=set)
    errors: list[str] = field(default_factory=list)
    is_view_changing: bool = False

    async def request_rerun(self, question: str = "") -> None:
        """Rerun the page's script, submitting `question` in the chat input unless it is empty."""
        message = BackMsg()
        message.rerun_script.query_string = self.query_string
        if question:
            widget_state = message.rerun_script.widget_states.widgets.add(id=self.chat_input_id)
            widget_state.chat_input_value.data = question
        await self.connection.send(message.SerializeToString())

    async def wait_for_script(self) -> None:
        """Receive Streamlit's messages until the script finishes."""
        while True:
            message = ForwardMsg.FromString(await self.connection.recv(decode=False))
            self._handle_message(message)
            if (
                message.HasField("script_finished")
                and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            ):
                return

    async def receive_frame(self) -> None:
        """Receive one frame of the live view."""
        content = await self.live_connection.recv(decode=True)
        self.is_view_changing = json.loads(content)["isChanging"]
        self._record_markers(content)
        if 'role=\\"alert' in content:
            self.errors.append(content)

    def _handle_message(self, message: ForwardMsg) -> None:
        element = message.delta.new_element
        if message.HasField("page_info_changed"):
            self.query_string = message.page_info_changed.query_string
        self.chat_input_id = element.chat_input.id or self.chat_input_id
        self.live_token = json.loads(element.bidi_component.json or "{}").get("token", self.live_token)
        self._record_markers(element.button.label)
        if element.HasField("exception") or element.HasField("alert"):
            self.errors.append(element.exception.message or element.alert.body)

    def _record_markers(self, content: str) -> None:
        if "visitor" in content:  # The substring test is much faster than the pattern.
            self.markers.update(MARKER_PATTERN.findall(content))


@dataclass
class VisitResult:
    """The latencies and faults that one visitor observed."""

    first_thought_seconds: float
    answer_seconds: float
    errors: list[str]
    has_foreign_content: bool  # Whether the visitor received another visitor's marker.
    is_chat_lost: bool


@asynccontextmanager
async def open_client(port: int, cookie: str, query_string: str = "") -> AsyncIterator[StreamlitClient]:
    """Connect to the app on `port`, and yield the client once the page has loaded."""
    headers = {"Cookie": cookie, "Origin": f"http://127.0.0.1:{port}"}
    open_socket = partial(
        connect, additional_headers=headers, proxy=None, open_timeout=None, ping_interval=None
    )
    async with (
        open_socket(f"ws://127.0.0.1:{port}/_stcore/stream") as connection,
        open_socket(f"ws://127.0.0.1:{port}/live") as live_connection,
    ):
        client = StreamlitClient(connection, live_connection, query_string)
        await client.request_rerun()
        await client.wait_for_script()
        await live_connection.send(client.live_token)
        await client.receive_frame()
        yield client


def fetch_visitor_cookie(port: int) -> str:
    """Return the Cookie header that identifies a new visitor to the app on `port`."""
    response = httpx2.get(
        f"http://127.0.0.1:{port}", headers={"Accept": "text/html"}, trust_env=False, timeout=60
    )
    cookies = SimpleCookie(response.headers["Set-Cookie"])
    return "; ".join(f"{name}={morsel.value}" for name, morsel in cookies.items())


async def simulate_visitor(
    index: int, cookie: str, ports: Sequence[int], barrier: asyncio.Barrier, chat_query_strings: list[str]
) -> VisitResult:
    """Ask a question, reload the chat on the next app process, then request another visitor's chat.

    Args:
        index: The visitor's index, which determines the visitor's tag and first port.
        cookie: The visitor's Cookie header.
        ports: The port of each app process.
        barrier: The shared barrier, which synchronizes all visitors before they ask, and again before they
            reload.
        chat_query_strings: A list shared by all visitors, to which each appends its chat's query string.
    """
    tag = f"visitor{index}x"
    first_port, next_port = ports[index % len(ports)], ports[(index + 1) % len(ports)]
    async with open_client(first_port, cookie) as client:
        await barrier.wait()
        start_time = time.perf_counter()
        await client.request_rerun(f"{tag} Please count.")
        while f"THINK-{tag}" not in client.markers and not client.errors:
            await client.receive_frame()
        first_thought_seconds = time.perf_counter() - start_time
        while client.is_view_changing:
            await client.receive_frame()
        answer_seconds = time.perf_counter() - start_time
        await client.wait_for_script()
    chat_query_strings.append(client.query_string)
    await barrier.wait()
    foreign_query_string = chat_query_strings[chat_query_strings.index(client.query_string) - 1]
    async with (
        open_client(next_port, cookie, client.query_string) as reloaded_client,
        open_client(next_port, cookie, foreign_query_string) as unauthorized_client,
    ):
        received_markers = client.markers | reloaded_client.markers | unauthorized_client.markers
    return VisitResult(
        first_thought_seconds,
        answer_seconds,
        client.errors + reloaded_client.errors,
        has_foreign_content=any(not marker.endswith(tag) for marker in received_markers),
        is_chat_lost=not {f"DONE-{tag}", f"ALONE-{tag}"} <= client.markers & reloaded_client.markers,
    )


async def simulate_all_visitors(visitor_count: int, ports: Sequence[int]) -> list[VisitResult]:
    """Simulate `visitor_count` concurrent visitors, assigned round-robin to `ports`."""
    cookies = [fetch_visitor_cookie(ports[0]) for _ in range(visitor_count)]
    barrier, chat_query_strings = asyncio.Barrier(visitor_count), list[str]()
    coroutines = (
        simulate_visitor(index, cookie, ports, barrier, chat_query_strings)
        for index, cookie in enumerate(cookies)
    )
    return await asyncio.wait_for(asyncio.gather(*coroutines), LOAD_TEST_TIMEOUT_SECONDS)


def measure_concurrent_visitors(
    database: str, visitor_count: int, word_delay_seconds: str
) -> dict[str, object]:
    """Start the servers, run the load test, and return its summary.

    Args:
        database: The backend: "sqlite" for one app process, or "postgresql" for two.
        visitor_count: The number of concurrent visitors, at least 2 to compute percentiles.
        word_delay_seconds: The seconds between the mock model's words, as a command-line value.
    """
    uses_postgresql = database == "postgresql"
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log_path = directory / "log"
        model_port = stack.enter_context(serve_paced_model(f"--pace={word_delay_seconds}"))
        variables = build_model_environment(model_port) | {
            "THOUGHTLINE_HOME": str(directory / "home"),
            "THOUGHTLINE_SHARED": "true",
            "THOUGHTLINE_PROVIDER": "compatible",
            "THOUGHTLINE_MAX_STEPS": "11",
            "THOUGHTLINE_DATABASE_URL": stack.enter_context(serve_postgres()) if uses_postgresql else "",
        }
        apps = [AppProcess(log_path) for _ in range(2 if uses_postgresql else 1)]
        for app in apps:
            stack.callback(app.kill)
            app.start(**variables)
        results = asyncio.run(simulate_all_visitors(visitor_count, [app.port for app in apps]))
        tracebacks = re.findall(r"Traceback[\s\S]{,3000}", log_path.read_text())
    errors = [error for result in results for error in result.errors] + tracebacks
    for error in errors[:3]:
        print(error, file=sys.stderr)
    return {
        "database": database,
        "processes": len(apps),
        "visitors": visitor_count,
        "errors": len(errors),
        "crossed": sum(result.has_foreign_content for result in results),
        "lost": sum(result.is_chat_lost for result in results),
        "first_thought_seconds": _compute_percentiles([result.first_thought_seconds for result in results]),
        "answer_seconds": _compute_percentiles([result.answer_seconds for result in results]),
    }


def _compute_percentiles(durations: list[float]) -> dict[str, float]:
    p95 = statistics.quantiles(durations, n=20, method="inclusive")[-1]
    return {"median": round(statistics.median(durations), 2), "p95": round(p95, 2)}


def main() -> None:
    """Print one line of JSON for each database."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--visitors", type=int, default=40, help="two or more")
    parser.add_argument("--only", choices=["sqlite", "postgresql"])
    parser.add_argument("--pace", default="0.02", help="seconds between the model's words")
    options = parser.parse_args()
    has_failed = False
    for database in [options.only] if options.only else ["sqlite", "postgresql"]:
        summary = measure_concurrent_visitors(database, options.visitors, options.pace)
        print(json.dumps(summary), flush=True)
        has_failed = has_failed or any(summary[key] for key in ("errors", "crossed", "lost"))
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
