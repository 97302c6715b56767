"""HTTP errors, timeouts and cancellation on one connection."""

import threading

import pytest

from agent.errors import ToolError
from agent.toolbox import mcp, registry
from agent.toolbox.tool import ToolContext
from tests.support.http import Response, serve_http
from tests.support.mcp import build_faulty_server_entry, write_mcp_config


@pytest.mark.parametrize(("status", "expected_hint"), [(401, "the key in its headers"), (404, 'its "url"')])
def test_http_error_status_is_reported_with_next_step(workspace, home, status, expected_hint):
    with serve_http(lambda _: Response("<html>No.</html>", status)) as service:
        write_mcp_config(home, remote={"url": service.url, "headers": {"Authorization": "Bearer abc"}})
        [server] = mcp.sync_servers(workspace.settings)
    assert server.error_message == f"It answered with HTTP {status}. Check {expected_hint}."
    assert service.received[0].headers["Authorization"] == "Bearer abc"


@pytest.mark.slow
def test_unresponsive_server_fails_after_startup_timeout(workspace, home, monkeypatch):
    monkeypatch.setattr(mcp.connection, "STARTUP_TIMEOUT_SECONDS", 0.2)
    write_mcp_config(home, unresponsive=build_faulty_server_entry("--silent"))
    [server] = mcp.sync_servers(workspace.settings)
    assert server.state == "failed" and "did not respond" in server.error_message


@pytest.mark.slow
def test_call_timeout_leaves_server_usable(home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry(timeout=1))
    with pytest.raises(ToolError, match="no answer in 1 seconds"):
        call_tool("hang")
    assert call_tool("grow").text == "grow"


def test_stop_event_cancels_hung_call(workspace, home):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    tool, context = registry.list_tools(workspace)["hang"], ToolContext(workspace, is_allowed=lambda _: True)
    threading.Timer(0.1, context.stop.set).start()
    with pytest.raises(ToolError, match="was stopped"):
        tool.call({}, context)
