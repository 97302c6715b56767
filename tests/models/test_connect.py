"""The package's entry points: connect, list_models, check_connection and warm_up_model."""

import subprocess
import sys
import threading

import pytest

from agent.errors import ModelError
from agent.models import check_connection, connect, list_models, warm_up_model
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.models.providers import ADAPTER_PROVIDERS, API_KEY, build_text_stream, collect_reply
from tests.support.http import Response, serve_http
from tests.support.shared import ROOT


def test_connect_rejects_blank_model_name():
    with pytest.raises(ModelError, match="--model"):
        connect(ModelChoice("ollama", " "), "", load_settings())


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_connect_reuses_connection_for_same_choice(provider):
    with serve_http(lambda _: Response(build_text_stream(provider))) as server:
        for _ in range(3):
            collect_reply(connect(ModelChoice(provider, "m", server.url), API_KEY, load_settings()))
    assert len({request.client_port for request in server.received}) == 1


def test_context_tokens_setting_overrides_provider_default():
    choice = ModelChoice("ollama", "m")
    assert connect(choice, "", load_settings()).context_tokens == 4096
    assert connect(choice, "", load_settings(context_tokens=9000)).context_tokens == 9000


def test_connect_imports_only_required_sdk_modules():
    script = """
import sys
from tests.models.providers import build_text_stream, parse_response_body
assert not {"openai", "anthropic", "httpx2", "agent.models.adapter_registry"} & sys.modules.keys()
assert parse_response_body("compatible", build_text_stream("compatible")).text == "Hi"
assert not {"anthropic", "genai_prices", "openai.resources.chat"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_list_models_returns_sorted_names_without_model_name(provider):
    with serve_http(lambda _: Response({"data": [{"id": "models/b"}, {"id": "a"}]})) as server:
        choice = ModelChoice(provider, "", server.url + "/v1")
        assert list_models(choice, API_KEY, load_settings()) == ["a", "b"]
    assert server.received[0].path == "/v1/models"


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_list_models_rejects_html_response(provider):
    with (
        serve_http(lambda _: Response("<html></html>")) as server,
        pytest.raises(ModelError, match="web page"),
    ):
        list_models(ModelChoice(provider, "", server.url + "/v1"), API_KEY, load_settings())


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_check_connection_sends_one_request(provider):
    with serve_http(lambda _: Response(build_text_stream(provider))) as server:
        choice = ModelChoice(provider, "some-model", server.url)
        assert "some-model answered" in check_connection(choice, API_KEY, load_settings())
    assert len(server.received) == 1


@pytest.mark.parametrize("provider", ADAPTER_PROVIDERS)
def test_check_connection_reports_invalid_api_key(provider):
    with serve_http(lambda _: Response(b"", 401)) as server, pytest.raises(ModelError, match="API key"):
        check_connection(ModelChoice(provider, "some-model", server.url), API_KEY, load_settings())


def test_warm_up_model_suppresses_missing_key_error(monkeypatch):
    uncaught_exceptions = []
    monkeypatch.setattr(threading, "excepthook", uncaught_exceptions.append)
    warm_up_model(ModelChoice("anthropic", "m"), "", load_settings())
    for thread in threading.enumerate():
        if thread.name == "warm-up":
            thread.join()
    assert uncaught_exceptions == []
