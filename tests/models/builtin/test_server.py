"""The lifecycle of server processes, with a stub worker that prints a loopback server's URL."""

from contextlib import closing

import psutil
import pytest

from agent.errors import ModelError
from agent.models.builtin.server import LlamaServerRegistry
from agent.settings import load_settings
from tests.models.providers import build_text_stream, collect_reply
from tests.support.http import Response, serve_http
from tests.support.waiting import wait_until

STUB_WORKER_SOURCE = """
import json, os, pathlib, sys
model_path = pathlib.Path(json.loads(input())["model_path"])
model_path.with_suffix(".pid").write_text(str(os.getpid()))
print({url!r}, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def registry(tmp_path, monkeypatch):
    script_path = tmp_path / "stub_worker.py"
    monkeypatch.setattr("agent.models.builtin.server.WORKER_SCRIPT_PATH", script_path)
    with (
        serve_http(lambda _: Response(build_text_stream("builtin"))) as http_server,
        closing(LlamaServerRegistry()) as registry,
    ):
        script_path.write_text(STUB_WORKER_SOURCE.format(url=http_server.url))
        yield registry


@pytest.fixture
def model_path(tmp_path):
    path = tmp_path / "model.gguf"
    path.touch()
    return path


def read_worker_pid(model_path):
    return int(model_path.with_suffix(".pid").read_text())


def test_registry_shares_one_server_per_model_file(registry, model_path):
    server = registry.get_or_start_server(model_path, load_settings())
    assert collect_reply(server).text == "Hi"
    assert registry.get_or_start_server(model_path, load_settings()) is server


def test_registry_replaces_terminated_server(registry, model_path):
    server = registry.get_or_start_server(model_path, load_settings())
    collect_reply(server)
    psutil.Process(read_worker_pid(model_path)).kill()
    wait_until(server.is_terminated)
    assert collect_reply(registry.get_or_start_server(model_path, load_settings())).text == "Hi"


def test_close_terminates_process_and_allows_restart(registry, model_path):
    server = registry.get_or_start_server(model_path, load_settings())
    collect_reply(server)
    registry.close()
    assert not psutil.pid_exists(read_worker_pid(model_path))
    with pytest.raises(ModelError, match="was closed"):
        collect_reply(server)
    assert collect_reply(registry.get_or_start_server(model_path, load_settings())).text == "Hi"


def test_close_during_startup_terminates_process(registry, model_path):
    server = registry.get_or_start_server(model_path, load_settings())
    registry.close()
    with pytest.raises(ModelError, match="was closed"):
        collect_reply(server)
    wait_until(lambda: not psutil.pid_exists(read_worker_pid(model_path)))
