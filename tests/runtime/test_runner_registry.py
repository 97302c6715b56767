import threading
from contextlib import closing

import pytest

from agent.engine.run_request import Column, Options, build_started_event
from agent.runtime.runner import RunnerRegistry
from agent.settings import load_settings
from agent.store import open_store
from agent.trace import Trace
from tests.support.waiting import wait_until


@pytest.fixture
def registry():
    with closing(RunnerRegistry()) as registry:
        yield registry


@pytest.fixture
def blocked_model(model):
    """A model whose replies block until the test has ended."""
    release_event = threading.Event()
    model.script = lambda _: release_event.wait(60) and "Late."
    yield model
    release_event.set()


def start_run(runner, workspace):
    column = Column("direct", workspace.settings.resolve_model())
    trace = Trace([build_started_event("Why?", column, Options(1))])
    [run_id] = runner.start_runs(workspace, workspace.store.create_chat("local", "Chat"), 0, {0: trace})
    return run_id


def find_heartbeat_threads():
    return {thread for thread in threading.enumerate() if thread.name == "run-leases"}


def test_get_runner_returns_one_runner_per_store(registry, workspace, tmp_path):
    runner = registry.get_runner(workspace.store)
    assert registry.get_runner(workspace.store) is runner
    assert registry.get_runner(open_store(load_settings(home=tmp_path / "other"))) is not runner


def test_get_runner_after_close_returns_new_runner(registry, workspace):
    closed_runner = registry.get_runner(workspace.store)
    registry.close()
    assert registry.get_runner(workspace.store) is not closed_runner


def test_close_stops_active_runs_and_releases_their_leases(registry, blocked_model, workspace):
    run_ids = [start_run(registry.get_runner(workspace.store), workspace) for _ in range(2)]
    wait_until(lambda: len(blocked_model.requests) == 2)

    registry.close()

    assert [workspace.store.get_run("local", run_id).status for run_id in run_ids] == ["stopped", "stopped"]
    assert workspace.store.writer.count_active_runs("local") == (0, 0)


def test_close_joins_heartbeat_thread(registry, blocked_model, workspace, monkeypatch):
    monkeypatch.setattr("agent.runtime.runner.POLL_INTERVAL_SECONDS", 3600)  # It cannot exit by itself.
    unrelated_threads = find_heartbeat_threads()
    start_run(registry.get_runner(workspace.store), workspace)
    [heartbeat_thread] = find_heartbeat_threads() - unrelated_threads

    registry.close()

    assert not heartbeat_thread.is_alive()
