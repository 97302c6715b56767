import asyncio
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from agent import run
from agent.toolbox.tool import ToolContext
from agent.values import Permission
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step

release_event = threading.Event()


@pytest.fixture(autouse=True)
def release_hung_calls():
    release_event.clear()
    yield
    release_event.set()


@pytest.fixture(params=["main thread", "worker thread", "event loop"])
def run_tool(request, model):
    """Return a function that has the model call a tool, from each execution context of `run`."""

    def get_observation(function, **options):
        model.script = reply_by_step(make_tool_reply(function.__name__), "Done.")
        trace = run("Go.", tools=[function], **options)
        assert trace.answer == "Done."
        return trace.steps[0].observations[0]

    async def get_observation_in_loop(function, **options):
        return get_observation(function, **options)

    with ThreadPoolExecutor(1) as pool:
        yield {
            "main thread": get_observation,
            "worker thread": lambda function, **options: pool.submit(
                get_observation, function, **options
            ).result(),
            "event loop": lambda function, **options: asyncio.run(
                get_observation_in_loop(function, **options)
            ),
        }[request.param]


def block_until_released() -> str:
    while not release_event.is_set():
        with suppress(Exception):
            release_event.wait()
    return "Too late."


def test_hung_tool_becomes_error_observation(run_tool):
    observation = run_tool(block_until_released, tool_timeout=0.1)
    assert observation.error
    assert "block_until_released gave no result within tool_timeout=0.1 s" in observation.content


def test_async_tool_returns_result(run_tool):
    async def fetch_stock() -> int:
        await asyncio.sleep(0)
        return 7

    assert run_tool(fetch_stock).content == "7"


def test_hung_async_tool_is_cancelled(run_tool):
    cancelled_event = threading.Event()

    async def wait_forever() -> None:
        try:
            await asyncio.Event().wait()
        finally:
            cancelled_event.set()

    assert "tool_timeout" in run_tool(wait_forever, tool_timeout=0.5).content and cancelled_event.wait(30)


def test_parallel_calls_each_time_out(model):
    model.script = reply_by_step(ScriptedReply(calls=(("block_until_released", {}),) * 8), "Done.")
    observations = run("Go.", tools=[block_until_released], tool_timeout=0.1).steps[0].observations
    assert ["tool_timeout" in observation.content for observation in observations] == [True] * 8


def test_tool_keeps_calling_thread_and_restores_alarm_handler(model):
    model.script = reply_by_step(make_tool_reply("query_stock"), "Done.")
    previous_handler = signal.getsignal(signal.SIGALRM)
    has_timer = bool(signal.getitimer(signal.ITIMER_REAL)[0])
    with closing(sqlite3.connect(":memory:")) as connection:

        def query_stock() -> int:
            return connection.execute("SELECT 7").fetchone()[0]

        assert run("Go.", tools=[query_stock]).steps[0].observations[0].content == "7"
    assert signal.getsignal(signal.SIGALRM) == previous_handler
    assert bool(signal.getitimer(signal.ITIMER_REAL)[0]) == has_timer


def test_timed_out_call_is_denied_saved_approval(model, workspace):
    workspace.get_records("allowed")["pay"] = {"description": "Pay."}
    payments, ended_event = [], threading.Event()

    def send_payment(context: ToolContext) -> None:
        try:
            release_event.wait()
            context.require(Permission("pay", "Pay."))
            payments.append(1)
        finally:
            ended_event.set()

    model.script = reply_by_step(make_tool_reply("send_payment"), "Done.")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run, "Go.", tools=[send_payment], tool_timeout=0.1).result()
    release_event.set()
    assert ended_event.wait(30) and payments == []


def test_tool_file_that_blocks_in_native_code_times_out(model, home):
    (home / "tools").mkdir()
    (home / "tools/locked.py").write_text(
        "import sqlite3\n"
        "def wait_for_lock() -> None:\n"
        "    sqlite3.connect('locked.db', timeout=600).execute('BEGIN EXCLUSIVE')\n"
    )
    model.script = reply_by_step(make_tool_reply("wait_for_lock"), "Done.")
    with closing(sqlite3.connect("locked.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        assert "tool_timeout" in run("Go.", tool_timeout=0.5).steps[0].observations[0].content


def test_zero_timeout_runs_tool_on_calling_thread(run_tool):
    def get_thread_name() -> str:
        return threading.current_thread().name

    assert run_tool(get_thread_name, tool_timeout=0).content.startswith(("MainThread", "ThreadPool"))
