"""The HTTP client's isolation from environment variables."""

import pytest

from agent.errors import ModelError
from agent.models import connect
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.models.providers import API_KEY, build_text_stream, collect_reply
from tests.support.http import Response, serve_http


@pytest.mark.parametrize(
    ("provider", "key", "header_name", "expected_value"),
    [
        ("anthropic", API_KEY, "X-Api-Key", API_KEY),
        ("openai", API_KEY, "Authorization", f"Bearer {API_KEY}"),
        ("gemini", API_KEY, "Authorization", f"Bearer {API_KEY}"),
        ("compatible", "", "Authorization", None),
    ],
)
def test_environment_changes_neither_headers_nor_destination(
    provider, key, header_name, expected_value, monkeypatch
):
    with (
        serve_http(lambda _: Response(build_text_stream(provider))) as server,
        serve_http(lambda _: Response()) as environment_server,
    ):
        for sdk in ("OPENAI", "ANTHROPIC"):
            for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
                monkeypatch.setenv(f"{sdk}_{name}", "private")
            headers = (f"{name}: private" for name in ("X-Team", "authorization", "x-api-key", "User-Agent"))
            monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "\n".join(headers))
            monkeypatch.setenv(f"{sdk}_BASE_URL", environment_server.url)
        monkeypatch.setenv("http_proxy", environment_server.url)
        monkeypatch.setenv("no_proxy", "")
        collect_reply(connect(ModelChoice(provider, "m", server.url), key, load_settings()))
    assert server.received[0].headers[header_name] == expected_value
    assert "private" not in str(server.received[0].headers)
    assert environment_server.received == []


@pytest.mark.parametrize(("name", "value"), [("SSL_CERT_FILE", "absent.pem"), ("https_proxy", "ftp://a")])
def test_invalid_proxy_or_certificate_variable_is_named_in_error(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(ModelError, match=name.upper()):
        connect(ModelChoice("compatible", "m", "https://models.invalid"), "", load_settings())
