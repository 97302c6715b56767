"""Toggles and approvals survive a tool's renaming, and are deleted with the tool."""

import pytest

from agent import run
from agent.toolbox import mcp, registry
from agent.toolbox.generated import delete_generated_tool, read_generated_tool, save_generated_tool
from tests.support.http import Response, serve_http
from tests.support.mcp import build_faulty_server_entry, write_mcp_config
from tests.support.scripted import make_tool_reply, reply_by_step, reply_in_order

DOUBLE_CODE = "def double(number: int) -> int:\n    return number * 2"
CREATE_DOUBLE = make_tool_reply(
    "create_tool", name="double", description="Double a number.", code=DOUBLE_CODE
)
BELL_CODE = """\
from agent.toolbox.tool import ToolContext
from agent.values import Permission
def ring(context: ToolContext) -> str:
    context.require(Permission("bell", "Ring the bell."))
    return "Rang."
"""


@pytest.fixture(autouse=True)
def close_servers():
    yield
    mcp.close_servers()


def list_enabled_tools(workspace):
    return registry.list_enabled_tools(
        workspace, registry.list_tools(workspace), workspace.settings.resolve_model()
    )


def count_approvals(model, reply, **options):
    model.script, permissions = reply_by_step(reply, "Done."), []
    trace = run("Go.", approve=lambda permission: permissions.append(permission) or "always", **options)
    assert not trace.steps[0].observations[0].error
    return len(permissions)


def test_recreated_generated_tool_requires_new_approval(model, workspace, home):
    (home / ".env.tools").write_text("BANK_TOOL_API_KEY=0123456789abcdef\n")
    with serve_http(lambda _: Response("ok")) as service:
        code = (
            "def pay() -> str:\n"
            "    key = get_secret('BANK_TOOL_API_KEY')\n"
            f"    return http_request('{service.url}', params={{'key': key}})['text']"
        )
        approval_counts = []
        for _ in range(2):
            save_generated_tool(workspace, "pay", "Pay.", code)
            approval_counts += [
                count_approvals(model, make_tool_reply("pay"), private_hosts="127.0.0.1") for _ in range(2)
            ]
            delete_generated_tool(workspace, "pay")
    assert approval_counts == [1, 0, 1, 0] and dict(workspace.get_records("allowed")) == {}


def test_recreated_generated_tool_is_enabled(model, workspace):
    save_generated_tool(workspace, "double", "Double.", DOUBLE_CODE)
    registry.set_tool_enabled(workspace, "double", False)
    model.script = reply_in_order(CREATE_DOUBLE, "Done.")
    assert "switched the tool double off" in run("Go.").steps[0].observations[0].content
    delete_generated_tool(workspace, "double")
    model.script = reply_in_order(CREATE_DOUBLE, make_tool_reply("double", number=4), "Done.")
    assert run("Go.").steps[1].observations[0].content == "8"


def test_create_tool_requires_approval_to_replace_user_edits(model, workspace):
    assert [count_approvals(model, CREATE_DOUBLE) for _ in range(2)] == [0, 0]
    edited_code = DOUBLE_CODE.replace("* 2", "+ number")
    save_generated_tool(workspace, "double", "Mine.", edited_code)
    assert "denied" in run("Go.").steps[0].observations[0].content
    assert read_generated_tool(workspace, "double").code == edited_code
    assert (
        count_approvals(model, CREATE_DOUBLE) == 1
        and read_generated_tool(workspace, "double").code == DOUBLE_CODE
    )


@pytest.mark.parametrize("stored_by_name", [False, True])
@pytest.mark.slow
def test_mcp_toggle_survives_name_collision(workspace, home, stored_by_name):
    write_mcp_config(home, first=build_faulty_server_entry("purge"))
    if stored_by_name:  # As in database format 1.
        workspace.get_records("tool_switches")["purge"] = {"on": False}
    else:
        registry.set_tool_enabled(workspace, "purge", False)
    write_mcp_config(
        home, first=build_faulty_server_entry("purge"), second=build_faulty_server_entry("purge")
    )
    enabled = list_enabled_tools(workspace)
    assert "first_purge" not in enabled and ("second_purge" in enabled) != stored_by_name


def test_mcp_records_survive_invalid_config_but_not_server_removal(model, workspace, home):
    reply = make_tool_reply("reply", result={"content": []})
    write_mcp_config(home, first=build_faulty_server_entry())
    registry.set_tool_enabled(workspace, "hang", False)
    assert count_approvals(model, reply) == 1

    (home / "mcp.json").write_text("{")
    registry.list_tools(workspace)
    write_mcp_config(home, first=build_faulty_server_entry())
    assert count_approvals(model, reply) == 0 and "hang" not in list_enabled_tools(workspace)

    mcp.remove_server(home, "first")
    registry.list_tools(workspace)
    write_mcp_config(home, first=build_faulty_server_entry())
    assert count_approvals(model, reply) == 1 and "hang" in list_enabled_tools(workspace)


def test_tool_file_approval_survives_load_error_but_not_function_removal(model, workspace, home):
    path, approval_counts = home / "tools/bell.py", []
    path.parent.mkdir()
    for interim_code in ("(", "", ""):
        path.write_text(BELL_CODE)
        approval_counts.append(count_approvals(model, make_tool_reply("ring")))
        path.write_text(interim_code)
        registry.list_tools(workspace)
    assert approval_counts == [1, 0, 1]
