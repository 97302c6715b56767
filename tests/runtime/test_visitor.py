from dataclasses import replace

import pytest

from agent.engine.run_request import Column, Options
from agent.errors import ModelError
from agent.providers import PROVIDERS
from agent.runtime import chats
from agent.runtime.runner import get_runner
from agent.runtime.visitor import VisitorWorkspace
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.support.http import Response

OPENAI_URL = PROVIDERS["openai"].base_url
PROXY_URL = "http://127.0.0.1:9/v1"


def make_visitor(session_api_keys=None, **settings):
    return VisitorWorkspace(
        load_settings(shared=True, **settings), "someone", session_api_keys=session_api_keys or {}
    )


def ask_model(workspace, choice):
    chat_id = workspace.store.create_chat(workspace.owner, "Hello")
    [run_id] = chats.ask_question(workspace, chat_id, "Hello", [Column("direct", choice)], Options(1))
    return get_runner(workspace).wait_for_trace(workspace.owner, run_id)


def test_host_api_key_is_used_only_for_shared_models(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hosts-openai-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hosts-anthropic-key")
    visitor_workspace = make_visitor(shared_models="openai:small", max_tokens=500)
    shared_model = visitor_workspace.authorize_model(
        ModelChoice("openai", "small", PROXY_URL, max_tokens=10**6)
    )
    assert (shared_model.base_url, shared_model.max_tokens, visitor_workspace.get_api_key(shared_model)) == (
        OPENAI_URL,
        500,
        "hosts-openai-key",
    )
    for unshared_model in (
        replace(shared_model, model="large"),
        visitor_workspace.settings.resolve_model("anthropic"),
    ):
        assert visitor_workspace.get_api_key(unshared_model) == ""
        with pytest.raises(ModelError, match="Choose openai:small, or enter your own"):
            visitor_workspace.authorize_model(unshared_model)


def test_visitor_api_key_authorizes_any_model_at_provider_url():
    visitor_workspace = make_visitor(
        {("openai", OPENAI_URL): "mine"},
        provider="openai",
        model="small",
        base_url=PROXY_URL,
        api_key="hosts",
    )
    unshared_model = visitor_workspace.authorize_model(ModelChoice("openai", "large", PROXY_URL))
    assert (unshared_model.base_url, visitor_workspace.get_api_key(unshared_model)) == (OPENAI_URL, "mine")
    assert visitor_workspace.get_api_key(visitor_workspace.shared_models[0]) == "hosts"


@pytest.mark.parametrize(
    "overrides", [{"model": "other"}, {"provider": "ollama"}, {"provider": "builtin", "model": "/a.gguf"}]
)
def test_run_rejects_model_that_bypassed_authorization(model, overrides):
    visitor_workspace = make_visitor()
    assert (
        "does not offer"
        in ask_model(visitor_workspace, replace(visitor_workspace.shared_models[0], **overrides)).error
    )
    assert (
        "does not offer"
        in ask_model(
            visitor_workspace, replace(visitor_workspace.shared_models[0], base_url=f"{model.url}/other")
        ).error
    )
    assert model.requests == []
    assert ask_model(visitor_workspace, visitor_workspace.shared_models[0]).answer == "Hello."


@pytest.mark.parametrize("requested_max_tokens", [None, 501])
def test_imported_run_cannot_exceed_host_max_tokens(model, requested_max_tokens):
    visitor_workspace = make_visitor(max_tokens=500)
    imported_model = replace(visitor_workspace.shared_models[0], max_tokens=requested_max_tokens)
    assert "limits replies to 500 tokens" in ask_model(visitor_workspace, imported_model).error
    assert model.requests == []
    assert ask_model(visitor_workspace, visitor_workspace.authorize_model(imported_model)).answer == "Hello."


def test_run_error_redacts_host_url(model):
    model.script = lambda _: Response({"error": {"message": f"Nothing at {model.url}/v1"}}, 400)
    visitor_workspace = make_visitor()
    error = ask_model(visitor_workspace, visitor_workspace.shared_models[0]).error
    assert "[the host's address]" in error
    assert "127.0.0.1" not in error


def test_host_model_path_is_exposed_as_file_name_only():
    visitor_workspace = make_visitor(model="/srv/private/tiny.gguf")
    assert visitor_workspace.list_allowed_models("builtin") == ["tiny.gguf"]
    assert (
        visitor_workspace.authorize_model(ModelChoice("builtin", "tiny.gguf")).model
        == "/srv/private/tiny.gguf"
    )
    assert visitor_workspace.redact_secrets("No file /srv/private/tiny.gguf.") == "No file tiny.gguf."
