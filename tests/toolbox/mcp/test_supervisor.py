"""No server process outlives its server or Thoughtline."""

import json
import subprocess
import sys
from subprocess import PIPE

import psutil
import pytest

from agent.toolbox import registry
from tests.support.mcp import build_faulty_server_entry, is_process_running, write_mcp_config
from tests.support.shared import ROOT
from tests.support.waiting import wait_until


def test_idle_server_exit_is_detected_and_kills_children(workspace, home, call_tool):
    write_mcp_config(home, faulty=build_faulty_server_entry("--stubborn"))
    server_pid, child_pid = json.loads(call_tool("pids").text)
    psutil.Process(server_pid).kill()
    wait_until(lambda: registry.list_load_errors(workspace) and not is_process_running(child_pid))


@pytest.mark.parametrize("termination", ["exit", "kill"])
@pytest.mark.slow
def test_server_processes_exit_with_parent(home, termination):
    write_mcp_config(home, faulty=build_faulty_server_entry("--stubborn"))
    script = (
        "from agent.settings import load_settings; from agent.toolbox.mcp import sync_servers;"
        "import threading; [server] = sync_servers(load_settings()); server.wait_for_startup(60);"
        "print(server.call_tool('pids', {}, threading.Event()).content[0].text, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdin=PIPE, stdout=PIPE, stderr=PIPE
    ) as parent_process:
        pids = json.loads(parent_process.stdout.readline())
        assert len(pids) == 2 and all(map(is_process_running, pids))
        if termination == "kill":
            parent_process.kill()
        else:
            assert parent_process.communicate(b"\n") == (b"", b"")
    wait_until(lambda: not any(map(is_process_running, pids)))
