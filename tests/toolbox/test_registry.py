import subprocess
import sys

import pytest

from agent import run
from agent.errors import NotFoundError
from agent.settings import load_settings
from agent.toolbox import mcp, registry
from agent.toolbox.generated import save_generated_tool
from agent.workspace import Workspace
from tests.support.mcp import build_faulty_server_entry, write_mcp_config
from tests.support.shared import ROOT


@pytest.fixture
def external_tools(home):
    (home / "tools").mkdir()
    (home / "tools" / "custom.py").write_text("def duplicate() -> int: ...\ndef private() -> int: ...")
    (home / "tools" / "broken.py").write_text("(")
    write_mcp_config(
        home,
        faulty=build_faulty_server_entry("served", "duplicate", "unlisted"),
        missing={"command": "/secret/path"},
    )
    yield
    mcp.close_servers()


def test_list_tools_orders_tools_by_origin(workspace, external_tools):
    save_generated_tool(workspace, "generated", "Return 1.", "def generated() -> int:\n    return 1")
    tools = registry.list_tools(workspace)
    origins = list(dict.fromkeys(tool.origin for tool in tools.values()))
    assert origins == ["built in", "yours", "MCP", "written by the agent"]
    assert (tools["duplicate"].origin, tools["faulty_duplicate"].origin) == ("yours", "MCP")


def test_run_omits_disabled_tool(model, workspace, external_tools):
    registry.set_tool_enabled(workspace, "served", False)
    run("Hello?")
    offered_names = {tool["function"]["name"] for tool in model.requests[0]["tools"]}
    assert "served" not in offered_names and {"duplicate", "unlisted", "calculator"} <= offered_names


def test_shared_mode_excludes_privileged_and_external_tools_by_default(external_tools):
    visitor_workspace = Workspace(
        load_settings(shared=True, slack_webhook="https://example.org/hook"), "visitor"
    )
    assert registry.list_tools(visitor_workspace).keys() == registry.load_builtin_tools().keys() - {
        "send_message"
    }
    registry.set_tool_enabled(visitor_workspace, "send_message", True)
    for name in ("send_message", "duplicate", "served"):
        with pytest.raises(NotFoundError, match="no tool named"):
            registry.get_tools_by_name(visitor_workspace, [name])


def test_shared_mode_exposes_only_configured_tools(external_tools):
    visitor_workspace = Workspace(
        load_settings(shared=True, tools="send_message,duplicate,served"), "visitor"
    )
    assert list(registry.list_tools(visitor_workspace)) == ["send_message", "duplicate", "served"]
    with pytest.raises(NotFoundError) as raised:
        registry.get_tools_by_name(visitor_workspace, ["unlisted"])
    assert (
        str(raised.value) == "There is no tool named unlisted. Choose from send_message, duplicate, served."
    )


def test_list_tools_does_not_import_mcp_sdk_without_servers():
    script = (
        "import sys; from agent.settings import load_settings; from agent.workspace import Workspace;"
        "from agent.toolbox.registry import list_tools; list_tools(Workspace(load_settings()));"
        "print(sorted({'mcp', 'smtplib', 'json'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "['json']\n"
