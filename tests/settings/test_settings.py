from dataclasses import replace
from pathlib import Path

import pytest

from agent.errors import SettingsError
from agent.settings import Settings, load_settings
from tests.support.shared import ROOT

LOCAL_SERVER_DOTENV = "THOUGHTLINE_BASE_URL=http://localhost:1/v1\nTHOUGHTLINE_API_KEY=local-key"


def test_load_settings_applies_sources_in_order_of_precedence(home, monkeypatch):
    (home / "thoughtline.toml").write_text("max_steps = 1")
    assert load_settings().max_steps == 1
    Path("thoughtline.toml").write_text("\ufeffmax_steps = 2")
    assert load_settings().max_steps == 2
    Path(".env").write_text("\ufeffexport THOUGHTLINE_MAX_STEPS='3'\r\nTHOUGHTLINE_MODEL=\r\n")
    assert load_settings().max_steps == 3
    monkeypatch.setenv("THOUGHTLINE_MAX_STEPS", "4")
    assert load_settings().max_steps == 4
    assert load_settings(max_steps=5).max_steps == 5


def test_resolve_model_defaults_to_builtin_without_api_key():
    choice = load_settings().resolve_model()
    assert (choice.provider, choice.protocol) == ("builtin", "text")


def test_resolve_model_defaults_to_provider_with_api_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    choice = load_settings().resolve_model()
    assert (choice.provider, choice.protocol) == ("openai", "native")


def test_get_api_key_requires_matching_provider_and_base_url(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    settings = load_settings(provider="compatible", base_url="http://localhost:1/v1", api_key="local-key")
    local_choice, openai_choice = settings.resolve_model(), settings.resolve_model("openai")
    assert settings.get_api_key(local_choice) == "local-key"
    assert settings.get_api_key(openai_choice) == "sk-openai"
    assert settings.get_api_key(settings.resolve_model("gemini")) == ""
    for choice in (local_choice, openai_choice):
        assert settings.get_api_key(replace(choice, base_url="http://localhost:2/v1")) == ""


@pytest.mark.parametrize("provider_line", ["THOUGHTLINE_PROVIDER=compatible\n", ""])
def test_provider_override_discards_configured_base_url_and_api_key(provider_line):
    Path(".env").write_text(provider_line + LOCAL_SERVER_DOTENV)
    settings = load_settings(provider="openai")
    assert settings.resolve_model().base_url == "https://api.openai.com/v1"
    assert settings.get_api_key(settings.resolve_model()) == ""


def test_base_url_override_discards_configured_api_key():
    Path(".env").write_text(LOCAL_SERVER_DOTENV)
    settings = load_settings(base_url="http://localhost:2/v1")
    assert settings.get_api_key(settings.resolve_model()) == ""


@pytest.mark.parametrize(
    ("toml_text", "message"),
    [
        ("max_stepz = 3", "no such setting"),
        ("provider = 'acme'", "provider is not valid"),
        ("= =", "Could not read"),
    ],
)
def test_load_settings_rejects_invalid_toml_file(toml_text, message):
    Path("thoughtline.toml").write_text(toml_text)
    with pytest.raises(SettingsError, match=message):
        load_settings()


def test_every_setting_is_documented():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if name != "keys" and f"`{name}`" not in manual] == []
