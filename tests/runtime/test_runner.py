import os
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy.event import listen, listens_for

from agent import run, stream
from agent.engine.run_request import Column, Options
from agent.errors import NotFoundError, StoreError
from agent.events import Action, Ended, Observation, Started
from agent.runtime import chats, runner, trace_poller
from agent.runtime.runner import Runner, get_runner
from agent.store.leases import create_lease
from agent.toolbox.builtin.calculator import calculator
from agent.trace import Trace
from agent.values import Permission
from tests.support.databases import database, execute_sql, make_started_trace, postgres_server  # noqa: F401
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step, reply_in_order
from tests.support.waiting import wait_until

CALCULATOR_REPLY = make_tool_reply("calculator", expression="1+1")
APPROVAL_REPLY = make_tool_reply("calculator", expression="2+2")


@pytest.fixture
def cluster(database, model, workspace, monkeypatch):  # noqa: F811
    """A chat and two runners that share only the database, as two processes do."""
    for module in (trace_poller, runner):
        monkeypatch.setattr(module, "POLL_INTERVAL_SECONDS", 0.02)
    store, chat_id = workspace.store, workspace.store.create_chat("local", "Test")

    def start_run(**options):
        column = Column("react", workspace.settings.resolve_model())
        [run_id] = chats.ask_question(
            workspace, chat_id, "Sum?", [column], Options(5, ("calculator",), **options)
        )
        return run_id

    with closing(get_runner(workspace)) as local_runner, closing(Runner(store)) as remote_runner:
        yield SimpleNamespace(
            store=store,
            chat_id=chat_id,
            start_run=start_run,
            local_runner=local_runner,
            remote_runner=remote_runner,
        )


@pytest.fixture
def tool_spy(monkeypatch):
    """Records the calculator's calls, and runs `before_call` at the start of each. `2+2` needs approval."""
    spy, original_call = SimpleNamespace(calls=[], before_call=lambda: None), calculator.call

    def record_call(arguments, context):
        if arguments["expression"] == "2+2":
            context.require(Permission("send", "Send it."))
        spy.calls.append(arguments["expression"])
        spy.before_call()
        return original_call(arguments, context)

    monkeypatch.setitem(vars(calculator), "call", record_call)
    return spy


@pytest.fixture
def release_event():
    release_event = threading.Event()
    yield release_event
    release_event.set()


def make_blocking_script(release_event, *replies):
    """Return a script that replies by step, and blocks its first request until `release_event` is set."""
    script, first_request = reply_by_step(*replies), threading.Semaphore()

    def generate_reply(request):
        if first_request.acquire(blocking=False):
            release_event.wait()
        return script(request)

    return generate_reply


def list_runner_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("run-")]


def list_event_types(events):
    return [event.type for event in events]


def test_events_are_stored_before_next_request_or_tool_call(cluster, model, tool_spy):
    last_event_types, script = [], reply_by_step(CALCULATOR_REPLY, CALCULATOR_REPLY, "Two.")

    def record_last_event_type():
        last_event_types.append(
            cluster.store.list_events("local", cluster.store.list_latest_runs("local")[0].id)[-1].type
        )

    tool_spy.before_call, model.script = (
        record_last_event_type,
        lambda request: (record_last_event_type(), script(request))[1],
    )
    run_id = cluster.start_run()
    trace = cluster.local_runner.wait_for_trace("local", run_id)

    assert last_event_types == ["prompted", "action", "observation", "action", "observation"]
    assert cluster.store.list_events("local", run_id) == trace.events
    assert cluster.store.get_run("local", run_id).recap == "Two."
    assert [chat.id for chat in cluster.store.list_chats("local", "two")] == [cluster.chat_id]


def test_concurrent_approvals_from_two_runners_execute_tool_once(cluster, model, tool_spy, workspace):
    model.script = reply_by_step(APPROVAL_REPLY, APPROVAL_REPLY, "Four.")
    run_id = cluster.start_run()
    event_count = len(cluster.remote_runner.wait_for_trace("local", run_id).events)
    threads = [
        threading.Thread(
            target=resuming_runner.resume_run, args=(workspace, run_id, None, "once", None, event_count)
        )
        for resuming_runner in (cluster.remote_runner, cluster.local_runner) * 3
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert cluster.local_runner.wait_for_trace("local", run_id).status == "waiting"
    assert tool_spy.calls == ["2+2"]

    cluster.remote_runner.resume_run(workspace, run_id, decision="once")
    assert cluster.local_runner.wait_for_trace("local", run_id).answer == "Four."


@pytest.mark.parametrize("runner_name", ["local_runner", "remote_runner"])
def test_paused_run_is_stopped_and_resumes(cluster, model, tool_spy, workspace, runner_name):
    model.script = reply_by_step(CALCULATOR_REPLY, "Two.")
    run_id = cluster.start_run(step_by_step=True)
    assert cluster.local_runner.wait_for_trace("local", run_id).status == "waiting"
    getattr(cluster, runner_name).stop_run("local", run_id)
    assert (cluster.local_runner.get_trace("local", run_id).status, tool_spy.calls) == ("stopped", [])
    chats.resume_run(workspace, run_id)
    assert (cluster.local_runner.wait_for_trace("local", run_id).answer, tool_spy.calls) == ("Two.", ["1+1"])


def test_run_stopped_at_approval_asks_again_when_resumed(cluster, model, tool_spy, workspace):
    model.script = reply_by_step(APPROVAL_REPLY, "Four.")
    run_id = cluster.start_run()
    assert cluster.local_runner.wait_for_trace("local", run_id).status == "waiting"
    cluster.local_runner.stop_run("local", run_id)
    assert cluster.local_runner.get_trace("local", run_id).status == "stopped"
    chats.resume_run(workspace, run_id)
    assert (cluster.local_runner.wait_for_trace("local", run_id).status, tool_spy.calls) == ("waiting", [])
    chats.resume_run(workspace, run_id, decision="once")
    assert cluster.local_runner.wait_for_trace("local", run_id).answer == "Four."


def test_get_trace_rejects_other_owner(cluster):
    run_id = cluster.start_run()
    cluster.local_runner.wait_for_trace("local", run_id)
    with pytest.raises(NotFoundError, match="no longer exists"):
        cluster.remote_runner.get_trace("bob", run_id)


def test_run_is_resumable_as_soon_as_pause_is_published(cluster, model, workspace):
    model.script = reply_by_step(CALCULATOR_REPLY, CALCULATOR_REPLY, "Two.")
    run_id = cluster.start_run(step_by_step=True)
    for step_count in (1, 2):
        published_trace = wait_until(
            lambda: (trace := cluster.local_runner.get_trace("local", run_id)).waiting and trace
        )
        assert len(published_trace.all_steps) == step_count
        cluster.local_runner.resume_run(workspace, run_id, expected_event_count=len(published_trace.events))
    assert cluster.local_runner.wait_for_trace("local", run_id).answer == "Two."


def test_polling_is_throttled_and_fetches_only_new_events(cluster, monkeypatch):
    lease, queries = create_lease(), []
    [run_id] = cluster.store.writer.add_runs(
        "local", cluster.chat_id, 0, {0: make_started_trace()}, lease=lease
    )
    trace = cluster.remote_runner.get_trace("local", run_id)
    listen(
        cluster.store.database.engine, "before_cursor_execute", lambda *arguments: queries.append(arguments)
    )
    monkeypatch.setattr(trace_poller, "POLL_INTERVAL_SECONDS", 60)
    for _ in range(40):
        cluster.remote_runner.get_trace("local", run_id)
    assert queries == []

    execute_sql(cluster.store, "UPDATE events SET body = 'not to be read again'")
    cluster.store.writer.save_and_release_run(run_id, lease, Trace([*trace.events, Ended(outcome="stopped")]))
    monkeypatch.setattr(trace_poller, "POLL_INTERVAL_SECONDS", 0)
    assert cluster.remote_runner.get_trace("local", run_id).status == "stopped"


@pytest.mark.parametrize("stopping_runner_name", ["local_runner", "remote_runner"])
def test_stale_worker_calls_no_tool_and_does_not_affect_resumed_run(
    cluster, model, tool_spy, workspace, release_event, stopping_runner_name
):
    model.script = make_blocking_script(
        release_event, ScriptedReply(calls=CALCULATOR_REPLY.calls), APPROVAL_REPLY
    )
    run_id = cluster.start_run()
    wait_until(lambda: model.requests)
    published_trace, [stale_worker] = (
        cluster.local_runner.get_trace("local", run_id),
        [thread for thread in list_runner_threads() if run_id in thread.name],
    )
    getattr(cluster, stopping_runner_name).stop_run("local", run_id)
    assert cluster.store.get_run("local", run_id).status == "stopped"

    # The stale worker exits while the resumed run is in a tool call.
    tool_spy.before_call = lambda: (release_event.set(), stale_worker.join())
    cluster.local_runner.resume_run(workspace, run_id)
    trace = cluster.local_runner.wait_for_trace("local", run_id)

    assert (published_trace.status, trace.status, tool_spy.calls) == ("stopped", "waiting", ["1+1"])
    assert cluster.store.list_events("local", run_id) == trace.events
    cluster.remote_runner.stop_run("local", run_id)
    assert cluster.local_runner.get_trace("local", run_id).status == "stopped"


def test_no_tool_is_called_after_undetected_remote_stop(cluster, model, tool_spy, release_event, monkeypatch):
    monkeypatch.setattr(runner, "POLL_INTERVAL_SECONDS", 60)  # The heartbeat never checks the lease.
    model.script = make_blocking_script(release_event, CALCULATOR_REPLY)
    run_id = cluster.start_run()
    wait_until(lambda: model.requests)
    cluster.remote_runner.stop_run("local", run_id)
    release_event.set()
    assert cluster.local_runner.wait_for_trace("local", run_id).events == cluster.store.list_events(
        "local", run_id
    )
    assert tool_spy.calls == []


def test_heartbeat_renews_lease_of_blocked_run_until_chat_is_deleted(
    cluster, model, release_event, monkeypatch
):
    monkeypatch.setattr(runner, "LEASE_RENEWAL_SECONDS", 0)
    model.script = make_blocking_script(release_event, "Late.")
    published_trace = cluster.local_runner.get_trace("local", cluster.start_run())
    initial_expiry = execute_sql(cluster.store, "SELECT lease_until FROM runs")
    wait_until(lambda: execute_sql(cluster.store, "SELECT lease_until FROM runs") > initial_expiry)
    cluster.store.delete_chat("local", cluster.chat_id)
    wait_until(lambda: published_trace.status == "stopped")
    release_event.set()
    wait_until(lambda: not list_runner_threads())


@pytest.mark.slow
def test_run_is_interrupted_immediately_after_sigkill_and_resumes(cluster, model, workspace, release_event):
    script = reply_by_step(CALCULATOR_REPLY, "Two.")
    model.script = lambda request: (len(model.requests) == 2 and release_event.wait(), script(request))[1]
    code = "import agent; agent.run('Sum?', tools=['calculator'], store=True)"
    variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=os.environ | variables) as process:
        try:
            wait_until(lambda: len(model.requests) == 2, timeout=120)
            [row] = cluster.store.list_latest_runs("local")
            assert Runner(cluster.store).get_trace("local", row.id).status == "running"
        finally:
            process.kill()

    trace = cluster.local_runner.get_trace("local", row.id)
    assert (trace.status, trace.steps[0].observations[0].content) == ("interrupted", "2")
    cluster.local_runner.resume_run(workspace, row.id)
    trace = cluster.local_runner.wait_for_trace("local", row.id)
    assert (trace.answer, list_event_types(trace.events).count("action")) == ("Two.", 1)


def test_run_on_other_machine_is_interrupted_when_lease_expires(cluster):
    [run_id] = cluster.store.writer.add_runs(
        "local", cluster.chat_id, 0, {0: make_started_trace()}, lease="a 4194305 elsewhere"
    )
    assert cluster.local_runner.get_trace("local", run_id).status == "running"
    execute_sql(cluster.store, "UPDATE runs SET lease_until = 1")
    assert cluster.local_runner.wait_for_trace("local", run_id).status == "interrupted"
    assert list_event_types(cluster.remote_runner.get_trace("local", run_id).events) == ["started", "ended"]


def test_resume_requests_approval_before_repeating_interrupted_action(
    cluster, model, tool_spy, workspace, release_event
):
    model.script, tool_spy.before_call = reply_by_step(APPROVAL_REPLY, "Sent."), release_event.wait
    run_id = cluster.start_run()
    cluster.local_runner.wait_for_trace("local", run_id)
    cluster.local_runner.resume_run(workspace, run_id, decision="always")
    wait_until(lambda: tool_spy.calls)
    cluster.remote_runner.stop_run("local", run_id)
    cluster.remote_runner.resume_run(workspace, run_id)
    assert (
        "may already have happened"
        in cluster.remote_runner.wait_for_trace("local", run_id).waiting.permission.description
    )
    assert tool_spy.calls == ["2+2"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_run_fails_on_full_disk_and_is_stored_once_space_is_freed(cluster, model, tool_spy, workspace):
    max_page_count = execute_sql(cluster.store, "PRAGMA page_count")[0][0] + 4

    @listens_for(cluster.store.database.engine, "checkout")
    def limit_page_count(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {max_page_count}").close()

    model.script = reply_in_order(ScriptedReply("x" * 50_000, CALCULATOR_REPLY.calls), "Two.")
    run_id = cluster.start_run()
    assert "is full" in cluster.local_runner.wait_for_trace("local", run_id).error
    assert cluster.local_runner.get_trace("local", run_id).status == "failed"
    assert tool_spy.calls == []
    with pytest.raises(StoreError, match="is full"):
        cluster.local_runner.resume_run(workspace, run_id)

    max_page_count = 10**6
    wait_until(lambda: cluster.store.get_run("local", run_id).status == "failed")
    cluster.local_runner.resume_run(workspace, run_id)
    trace = cluster.local_runner.wait_for_trace("local", run_id)
    assert (trace.answer, len(trace.steps[0].thought), len(model.requests)) == ("Two.", 50_000, 2)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_run_completes_after_database_connections_are_terminated(cluster, model, tool_spy):
    other_connections_clause = (
        "FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname = current_database()"
    )
    with cluster.store.database.open_read_connection(), cluster.store.database.open_read_connection():
        pass
    tool_spy.before_call = lambda: execute_sql(
        cluster.store, f"SELECT pg_terminate_backend(pid) {other_connections_clause}"
    )
    model.script = reply_by_step(CALCULATOR_REPLY, "Two.")
    assert cluster.local_runner.wait_for_trace("local", cluster.start_run()).answer == "Two."


def test_inline_run_returns_stored_events(cluster, model):
    model.script = reply_by_step(CALCULATOR_REPLY, "Two.")
    trace = run("Sum?", tools=["calculator"], store=True)
    [row] = cluster.store.list_latest_runs("local")
    assert cluster.store.list_events("local", row.id) == trace.events


@pytest.mark.parametrize("last_event_type", [Started, Action])
def test_closing_stream_early_stops_inline_run(cluster, model, last_event_type):
    model.script = reply_by_step(CALCULATOR_REPLY, "Two.")
    with closing(stream("Sum?", tools=["calculator"], store=True)) as events:
        next(event for event in events if isinstance(event, last_event_type))
    [row] = cluster.store.list_latest_runs("local")
    trace = cluster.local_runner.wait_for_trace("local", row.id)
    assert trace.status == "stopped"
    assert not any(isinstance(event, Observation) for event in trace.events)
