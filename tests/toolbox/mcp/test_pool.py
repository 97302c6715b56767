"""Starting, reusing, reconnecting and closing pooled servers."""

import json
import sys
import threading
from contextlib import closing

import pytest

from agent import run
from agent.errors import NotFoundError
from agent.toolbox import mcp, registry
from tests.support.mcp import build_faulty_server_entry, is_process_running, write_mcp_config
from tests.support.scripted import make_tool_reply, reply_in_order
from tests.support.waiting import wait_until


@pytest.mark.slow
def test_server_starts_once_and_exits_when_entry_changes(workspace, home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    [first_pid] = json.loads(call_tool("pids").text)
    write_mcp_config(
        home, faulty=build_faulty_server_entry(), disabled=build_faulty_server_entry(disabled=True)
    )
    assert json.loads(call_tool("pids").text) == [first_pid]
    assert [server.state for server in mcp.sync_servers(workspace.settings)] == ["connected", "disabled"]

    write_mcp_config(home, faulty=build_faulty_server_entry("pids"))
    [second_pid] = json.loads(call_tool("pids").text)
    mcp.remove_server(home, "faulty")
    assert "pids" not in registry.list_tools(workspace)
    wait_until(lambda: not is_process_running(first_pid) and not is_process_running(second_pid))


def test_startup_failures_are_reported_per_server(workspace, home, call_tool):
    exiting_entry = {"command": sys.executable, "args": ["-c", "raise SystemExit('No licence.')"]}
    write_mcp_config(
        home,
        missing={"command": "no-such-program"},
        early_exit=exiting_entry,
        empty_entry={},
        missing_directory=build_faulty_server_entry(cwd="nowhere"),
        healthy=build_faulty_server_entry(),
    )
    assert call_tool("grow").text == "grow"
    missing_program, early_exit, empty_entry, missing_directory, _ = mcp.sync_servers(workspace.settings)
    assert "no-such-program was not found" in missing_program.error_message
    assert "process ended" in early_exit.error_message
    assert "either" in empty_entry.error_message
    assert "nowhere" in missing_directory.error_message
    wait_until(lambda: early_exit.stderr_tail == "No licence.")
    with pytest.raises(NotFoundError, match=r"no tool named unknown.*server missing failed"):
        registry.get_tools_by_name(workspace, ["unknown"])


@pytest.mark.slow
def test_unresponsive_server_blocks_neither_listing_nor_run(model, workspace, home, monkeypatch):
    write_mcp_config(home, unresponsive=build_faulty_server_entry("--silent"))
    assert "calculator" in registry.list_tools(workspace, wait=False)
    monkeypatch.setattr(mcp.pool, "STARTUP_WAIT_TIMEOUT_SECONDS", 0.1)
    assert run("Hello?").answer == "Hello."
    assert registry.list_load_errors(workspace) == ["The MCP server unresponsive is still starting."]


def test_crash_becomes_error_observation_and_reconnect_recovers(model, workspace, home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    model.script = reply_in_order(make_tool_reply("crash"), make_tool_reply("pids"), "Oh well.")
    trace = run("Go.", approve=lambda _: True)
    crash_observation, next_observation = (step.observations[0] for step in trace.steps)
    assert (
        crash_observation.error
        and "stopped during the call" in crash_observation.content
        and "Reconnect" in next_observation.content
    )

    run("Again.", tools=["pids", "text"])
    assert [tool["function"]["name"] for tool in model.requests[-1]["tools"]] == ["text"]
    mcp.reconnect_server(workspace.settings, "faulty")
    assert call_tool("grow").text == "grow"


def test_pool_close_terminates_only_its_own_servers_and_allows_restart(workspace, home):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    [global_server] = mcp.sync_servers(workspace.settings)
    with closing(mcp.pool.McpServerPool()) as pool:
        [server] = pool.sync_servers(workspace.settings, timeout=60)
        [pid] = json.loads(server.call_tool("pids", {}, threading.Event()).content[0].text)

        pool.close()
        wait_until(lambda: not is_process_running(pid))
        assert (server.state, global_server.state) == ("failed", "connected")
        [restarted_server] = pool.sync_servers(workspace.settings, timeout=60)
        assert restarted_server.state == "connected"


def test_sync_servers_is_unaffected_by_another_call_during_its_wait(workspace, home):
    disabled_entry = {"command": "unused", "disabled": True}
    write_mcp_config(home, first=disabled_entry, second=disabled_entry)
    first_server, _ = mcp.sync_servers(workspace.settings)

    def sync_again(_):
        del first_server.wait_for_startup  # Restores the method, so that this runs once.
        mcp.sync_servers(workspace.settings)

    vars(first_server)["wait_for_startup"] = sync_again
    assert [server.name for server in mcp.sync_servers(workspace.settings)] == ["first", "second"]
