"""Validation and normalization of the base URL and the API key."""

import pytest

from agent.errors import ModelError
from agent.models import connect
from agent.settings import load_settings
from agent.values import ModelChoice
from tests.models.providers import API_KEY, build_text_stream, collect_reply
from tests.support.http import Response, serve_http

MALFORMED_URLS = [
    "localhost:80",
    "ftp://a",
    "http://",
    "http://a:b",
    "http://[",
    "http://a..b",
    "http://a b",
    "http://999.1.1.1",
]


@pytest.mark.parametrize(
    ("choice", "key", "expected_message"),
    [
        (ModelChoice("anthropic", "m"), "", "ANTHROPIC_API_KEY"),
        (ModelChoice("gemini", "m"), " ", "GEMINI_API_KEY"),
        (ModelChoice("openai", "m"), "secret…", "Copy it again"),
        (ModelChoice("openai", "m"), "secret\nX-Other: 1", "Copy it again"),
        (ModelChoice("compatible", "m"), "", "--base-url"),
        *[(ModelChoice("compatible", "m", url), "", "must look like") for url in MALFORMED_URLS],
        (ModelChoice("compatible", "m", "https://me:secret@a/v1"), "", "no password"),
    ],
)
def test_invalid_key_or_base_url_raises_error_without_secret(choice, key, expected_message):
    with pytest.raises(ModelError, match=expected_message) as raised:
        connect(choice, key, load_settings())
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("provider", "base_path", "expected_path"),
    [
        ("compatible", "/v1/", "/v1/chat/completions"),
        ("compatible", "/v1/chat/completions ", "/v1/chat/completions"),
        ("ollama", "", "/v1/chat/completions"),
        ("anthropic", "/v1", "/v1/messages"),
        ("openai", "/v1", "/v1/responses"),
    ],
)
def test_base_url_path_is_normalized(provider, base_path, expected_path):
    with serve_http(lambda _: Response(build_text_stream(provider))) as server:
        collect_reply(connect(ModelChoice(provider, "m", server.url + base_path), API_KEY, load_settings()))
    assert server.received[0].path == expected_path
