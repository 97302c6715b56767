import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from agent.text.redaction import build_encoded_pattern, build_word_pattern, redact_secrets

SECRET = 'pass "wörd"/&+123'


def test_redact_secrets_prefers_longer_secret():
    assert redact_secrets("abc abcdef", {"abc": "[short]", "abcdef": "[long]"}) == "[short] [long]"


def test_redact_secrets_ignores_empty_secret():
    assert redact_secrets("text", {"": "[secret]"}) == "text"


def test_build_word_pattern_skips_secret_inside_word():
    assert redact_secrets("max key=x", {"x": "[secret]"}, build_word_pattern) == "max key=[secret]"


@pytest.mark.parametrize(
    "encoded_secret",
    [
        SECRET,
        quote(SECRET),
        quote_plus(SECRET),
        html.escape(SECRET),
        json.dumps(SECRET)[1:-1],
        SECRET.encode().hex(),
    ],
)
def test_build_encoded_pattern_matches_escaped_secret(encoded_secret):
    assert redact_secrets(f"<{encoded_secret}>", {SECRET: "[secret]"}, build_encoded_pattern) == "<[secret]>"


@pytest.mark.parametrize("prefix", ["", "a", "ab"])
def test_build_encoded_pattern_matches_base64_at_any_offset(prefix):
    encoded_text = base64.b64encode(f"{prefix}{SECRET}".encode()).decode()
    assert "[secret]" in redact_secrets(encoded_text, {SECRET: "[secret]"}, build_encoded_pattern)
