"""The example server over both transports, and two third-party servers."""

import base64
import json
import shutil
import socket
import subprocess

import pytest

from agent import run
from agent.errors import ToolError
from agent.toolbox import mcp, registry
from tests.support.app import find_free_port
from tests.support.faulty_server import PIXEL_PNG_BASE64
from tests.support.mcp import CALCULATOR_SERVER, write_mcp_config
from tests.support.scripted import make_tool_reply, reply_in_order
from tests.support.waiting import wait_until


def find_program_or_skip(program, install_command):
    return shutil.which(program) or pytest.skip(f"needs {program} on PATH: {install_command}")


@pytest.mark.slow
def test_example_server_works_with_native_and_text_protocols(model, home):
    write_mcp_config(home, calculator=CALCULATOR_SERVER)
    native_replies = [
        make_tool_reply("multiply", a=123, b=456),
        make_tool_reply("divide", a=789, b=3),
        make_tool_reply("divide", a=1, b=0),
        "Done.",
    ]
    text_replies = [
        f"Action: {name}[{json.dumps(arguments)}]"
        for reply in native_replies[:3]
        for name, arguments in reply.calls
    ]
    for protocol, replies in {
        "native": native_replies,
        "text": [*text_replies, "Action: Finish[Done.]"],
    }.items():
        model.script = reply_in_order(*replies)
        trace = run("Work it out.", tools=["multiply", "divide"], protocol=protocol, approve=lambda _: True)
        product, quotient, failure = (step.observations[0] for step in trace.steps)
        assert (product.content, quotient.content) == ("56088", "263")
        assert failure.error and "divide by zero" in failure.content


@pytest.mark.slow
def test_http_server_shutdown_is_reported_as_lost_connection(workspace, home, call_tool):
    port = find_free_port()

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        [CALCULATOR_SERVER["command"], *CALCULATOR_SERVER["args"], "--http", str(port)]
    ) as process:
        try:
            wait_until(is_listening)
            write_mcp_config(home, remote={"url": f"http://127.0.0.1:{port}/mcp"})
            assert call_tool("multiply", a=10**20 + 1, b=3).text == "300000000000000000003"
        finally:
            process.kill()
    with pytest.raises(ToolError, match="remote stopped during the call"):
        call_tool("add", a=1, b=2)
    assert "connection was lost" in registry.list_load_errors(workspace)[0]
    mcp.reconnect_server(workspace.settings, "remote")
    assert "add" not in registry.list_tools(workspace)
    assert "could not be reached" in registry.list_load_errors(workspace)[0]


@pytest.mark.slow
def test_time_server_returns_results_and_errors(home, call_tool):
    write_mcp_config(
        home, time={"command": find_program_or_skip("mcp-server-time", "pipx install mcp-server-time")}
    )
    result = call_tool("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    assert "T21:00:00+09:00" in json.loads(result.text)["target"]["datetime"]
    with pytest.raises(ToolError, match="Nowhere/Land"):
        call_tool("get_current_time", timezone="Nowhere/Land")


def test_filesystem_server_returns_text_images_and_errors(home, call_tool, tmp_path):
    program = find_program_or_skip(
        "mcp-server-filesystem", "npm install -g @modelcontextprotocol/server-filesystem"
    )
    directory = tmp_path / "my files"
    directory.mkdir()
    (directory / "dot.png").write_bytes(base64.b64decode(PIXEL_PNG_BASE64))
    mcp.add_server(home, "files", f'{program} "{directory}"')

    call_tool("write_file", path=str(directory / "note.txt"), content="Grüezi")
    assert call_tool("read_text_file", path=str(directory / "note.txt")).text == "Grüezi"
    image_result = call_tool("read_media_file", path=str(directory / "dot.png"))
    assert [image.base64 for image in image_result.images] == [PIXEL_PNG_BASE64]
    assert PIXEL_PNG_BASE64 not in image_result.text
    with pytest.raises(ToolError, match="ENOENT"):
        call_tool("read_text_file", path=str(directory / "absent.txt"))
