import pytest

from agent.toolbox import mcp, registry
from agent.toolbox.tool import ToolContext


@pytest.fixture(autouse=True)
def server_cleanup(monkeypatch):
    monkeypatch.setattr(mcp.pool, "STARTUP_WAIT_TIMEOUT_SECONDS", 60)  # Tolerates a slow start under load.
    yield
    mcp.close_servers()


@pytest.fixture
def call_tool(workspace):
    """Return a function that calls a tool by name, with every permission granted."""

    def call_tool(name, /, **arguments):
        context = ToolContext(workspace, is_allowed=lambda _: True)
        return registry.list_tools(workspace)[name].call(arguments, context)

    return call_tool
