import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from agent.errors import ToolError
from agent.settings import Settings, load_settings
from agent.toolbox.builtin.create_tool import create_tool
from agent.toolbox.generated import list_secret_names
from agent.toolbox.generated.secrets import ToolSecrets
from agent.workspace import Workspace

SECRET_NAME = "OPENWEATHER_TOOL_API_KEY"


@pytest.fixture(autouse=True)
def secrets_environment(home, monkeypatch):
    """Define two tool secrets, a provider key, and a tool secret that copies the provider key."""
    (home / ".env.tools").write_text(f"{SECRET_NAME}=weather-0123456789\n")
    monkeypatch.setenv("TOOL_API_KEY_MAPS", "maps-0123456789")
    for name in ("ANTHROPIC_API_KEY", "COPIED_TOOL_API_KEY"):
        monkeypatch.setenv(name, "sk-ant-0123456789")


def test_instructions_list_tool_secret_names_without_values():
    instructions = create_tool.get_instructions(Workspace(load_settings()))
    assert instructions.endswith(f"Secrets: {SECRET_NAME}, TOOL_API_KEY_MAPS.")
    assert "0123456789" not in instructions


def test_get_secret_rejects_provider_key(run_code):
    with pytest.raises(ToolError, match="no tool secret ANTHROPIC_API_KEY"):
        run_code("def probe(): return get_secret('ANTHROPIC_API_KEY')")


def test_save_rejects_code_containing_secret_value(run_code):
    with pytest.raises(ToolError, match="holds the value of a key"):
        run_code("def probe(): return 'maps-0123456789'")


def test_list_secret_names_is_empty_in_shared_mode():
    assert list_secret_names(Workspace(load_settings())) == [SECRET_NAME, "TOOL_API_KEY_MAPS"]
    assert list_secret_names(Workspace(load_settings(shared=True), owner="visitor")) == []


@given(st.text("abcXYZ0189-_+/=&<'\" é", min_size=12, max_size=30), st.text("xy:", max_size=3))
def test_redact_text_covers_common_encodings(key, prefix):
    secrets = ToolSecrets(Workspace(Settings(home=".", keys={SECRET_NAME: SecretStr(key)})))
    escaped = json.dumps(key)[1:-1]
    for encoded_key in (
        key,
        key.upper(),
        quote(key),
        quote_plus(key),
        quote(quote(key)),
        html.escape(key),
        escaped,
    ):
        assert secrets.redact_text(f"({encoded_key})") == "([secret])"
    assert (
        secrets.redact_text(escaped.replace("/", r"\/"))
        == secrets.redact_text(key.encode().hex())
        == "[secret]"
    )
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        redacted_text = secrets.redact_text(encode(f"{prefix}{key}".encode()).decode())
        assert "[secret]" in redacted_text and len(redacted_text) <= len("[secret]") + 8
