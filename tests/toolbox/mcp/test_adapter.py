"""The names, results, approvals and redaction of MCP tools."""

import json

import pytest

from agent import run
from agent.errors import ToolError
from agent.toolbox import mcp, registry
from tests.support.faulty_server import PIXEL_PNG_BASE64, TOOL_NAMES
from tests.support.mcp import build_faulty_server_entry, write_mcp_config
from tests.support.scripted import make_tool_reply, reply_in_order
from tests.support.waiting import wait_until

TOKEN = "sesame-0123456789"


@pytest.fixture
def echo_result(home, call_tool):
    """Return a function that has a server send back the given content blocks and result fields."""
    write_mcp_config(home, faulty=build_faulty_server_entry())
    return lambda *content, **fields: call_tool("reply", result={"content": content, **fields})


def list_mcp_tool_names(workspace):
    return [name for name, tool in registry.list_tools(workspace).items() if tool.origin == "MCP"]


def make_text_block(value):
    return {"type": "text", "text": value}


def test_tool_listing_follows_pagination_and_change_notifications(workspace, home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    assert list_mcp_tool_names(workspace) == TOOL_NAMES
    call_tool("grow")
    wait_until(lambda: list_mcp_tool_names(workspace) == [*TOOL_NAMES, "grown"])


def test_schema_lists_required_parameters_first_and_drops_root_combinators(workspace, home):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    parameters = registry.list_tools(workspace)["reply"].spec.parameters
    assert list(parameters["properties"]) == ["result", "note"] and "anyOf" not in parameters


def test_renamed_tool_calls_original_server_tool(workspace, home, call_tool):
    write_mcp_config(
        home,
        one=build_faulty_server_entry("calculator", "files.read", "same"),
        **{"two!": build_faulty_server_entry("same", "finish")},
    )
    assert list_mcp_tool_names(workspace) == [
        "one_calculator",
        "files_read",
        "one_same",
        "two__same",
        "two__finish",
    ]
    assert [call_tool(name).text for name in ("one_calculator", "files_read")] == ["calculator", "files.read"]


def test_text_resource_and_structured_content_become_text(echo_result):
    # One test, not parametrized, so that the cases share one server process.
    assert echo_result(make_text_block("a"), make_text_block("b")).text == "a\nb"
    assert echo_result(structuredContent={"città": 1}).text == '{"città": 1}'
    assert echo_result(make_text_block('{"a":1}'), structuredContent={"a": 1}).text == '{"a":1}'
    assert (
        echo_result(make_text_block("1"), make_text_block("2"), structuredContent={"result": [1, 2]}).text
        == "1\n2"
    )
    assert echo_result(make_text_block("Done"), structuredContent={"result": 7}).text == 'Done\n{"result": 7}'
    resource = {"type": "resource", "resource": {"uri": "note://1", "text": "inside"}}
    assert echo_result(resource).text == "inside"
    assert echo_result({"type": "resource_link", "name": "Note", "uri": "note://1"}).text == "Note: note://1"


def test_only_supported_image_types_are_returned(echo_result):
    png_result = echo_result({"type": "image", "mimeType": "image/png", "data": PIXEL_PNG_BASE64})
    assert png_result.images[0].base64 == PIXEL_PNG_BASE64
    svg_result = echo_result({"type": "image", "mimeType": "image/svg+xml", "data": PIXEL_PNG_BASE64})
    assert not svg_result.images and "cannot be shown" in svg_result.text


def test_error_result_raises_tool_error(echo_result):
    with pytest.raises(ToolError, match="It broke"):
        echo_result(make_text_block("It broke."), isError=True)


def test_protocol_error_raises_tool_error(home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    with pytest.raises(ToolError, match=r"refused the call\. It said: No"):
        call_tool("refuse")


def test_denied_call_shows_arguments_and_is_not_executed(model, workspace, home):
    write_mcp_config(home, faulty=build_faulty_server_entry())
    permissions = []
    model.script = reply_in_order(make_tool_reply("crash", note="é"), "Fine.")
    trace = run("Go.", approve=lambda permission: permissions.append(permission))
    assert [(permission.description, json.loads(permission.details)) for permission in permissions] == [
        ("Use the tool crash of the MCP server faulty.", {"note": "é"})
    ]
    assert "denied" in trace.steps[0].observations[0].content and registry.list_load_errors(workspace) == []


def test_saved_approval_is_scoped_to_tool_and_server_fingerprint(model, workspace, home):
    def is_approval_requested(tool_name):
        permissions = []
        model.script = reply_in_order(make_tool_reply(tool_name), "Done.")
        run("Go.", approve=lambda permission: permissions.append(permission) or "always")
        return bool(permissions)

    write_mcp_config(home, faulty=build_faulty_server_entry("a", "b"))
    assert [is_approval_requested("a"), is_approval_requested("a"), is_approval_requested("b")] == [
        True,
        False,
        True,
    ]
    mcp.close_servers()
    assert not is_approval_requested("a")
    for changed_entry in (
        build_faulty_server_entry("a"),
        build_faulty_server_entry("a", "b", env={"DATABASE": "live"}),
    ):
        write_mcp_config(home, faulty=changed_entry)
        assert is_approval_requested("a")


def test_server_secrets_are_redacted_and_provider_keys_are_not_inherited(model, workspace, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "provider-key-0123")
    write_mcp_config(home, faulty=build_faulty_server_entry(env={"SERVICE_TOKEN": TOKEN}))
    model.script = reply_in_order(
        make_tool_reply("environment"), make_tool_reply("refuse"), make_tool_reply("crash"), "Done."
    )
    trace = run("Go.", approve=lambda _: "always", store=True)

    environment = json.loads(trace.steps[0].observations[0].content)
    assert (
        environment["SERVICE_TOKEN"] == "[value of SERVICE_TOKEN]" and "ANTHROPIC_API_KEY" not in environment
    )
    [server] = mcp.sync_servers(workspace.settings)
    wait_until(lambda: "Out of cheese" in server.stderr_tail)
    stored_files = [
        path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != "mcp.json"
    ]
    assert TOKEN not in repr([model.requests, trace.events, stored_files, server.stderr_tail])
