"""Entries for mcp.json, and helpers that poll the server processes."""

import json
import sys

import psutil

from tests.support.shared import ROOT

CALCULATOR_SERVER = {"command": sys.executable, "args": [str(ROOT / "examples" / "calculator_server.py")]}


def build_faulty_server_entry(*options, **extra_fields):
    """Return an entry for the fault-injection server. `options` are its flags and tool names."""
    return {
        "command": sys.executable,
        "args": ["-IS", str(ROOT / "tests/support/faulty_server.py"), *options],
        **extra_fields,
    }


def write_mcp_config(home, **servers):
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))


def is_process_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
