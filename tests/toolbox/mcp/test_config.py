"""Parsing of one server entry."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text.redaction import redact_secrets
from agent.toolbox.mcp.config import parse_server_config

JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab ${}:-/~\0"),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.text("ab", max_size=2), children, max_size=3)
    ),
    max_leaves=5,
)


def test_parse_expands_variables():
    entry = {"command": "run", "args": ["${A}", 8], "env": {"B": "${env:A}", "C": "${NO:-else}", "D": True}}
    config = parse_server_config(entry, {"A": "value"})
    assert (config.args, config.env) == (["value", "8"], {"B": "value", "C": "else", "D": "true"})


@pytest.mark.parametrize(
    ("entry", "expected_message"),
    [
        ("run", "must be an object"),
        ({}, 'either a "command" or a "url"'),
        ({"command": "run", "args": "-y"}, '"args" is not valid'),
        ({"command": "run", "env": {"A": "${UNSET}"}}, "UNSET, which is not set"),
        ({"url": "example.org/mcp"}, "must begin with https://"),
        ({"url": "https://example.org/sse", "type": "sse"}, '"sse", which is not supported'),
    ],
)
def test_parse_reports_invalid_entry(entry, expected_message):
    assert expected_message in parse_server_config(entry, {}).error_message


@given(
    st.dictionaries(
        st.sampled_from(["command", "args", "env", "url", "headers", "cwd", "timeout"]), JSON_VALUES
    )
)
@pytest.mark.slow
def test_parse_yields_config_or_error_message_for_any_entry(entry):
    config = parse_server_config(entry, {"a": "b"})
    assert config.error_message or config.command or config.url
    assert len(config.compute_fingerprint()) == 16


def test_collect_secrets_covers_every_field_and_encoding_but_not_short_values():
    entry = {
        "url": "https://example.org/mcp?key=in-query",
        "headers": {"Authorization": "Bearer in-header"},
        "env": {
            "DATABASE": "postgresql://me:in-address@db/x",
            "PASSWORD": 'a"b/é',
            "DEBUG": "1",
            "AUTH": True,
        },
        "args": ["--api-key", "in-option", "--folder", "documents"],
    }
    server_output = r"1 true documents in-option in-query in-header in-address a\"b/\u00e9 a%22b%2F%C3%A9"
    names = ["api-key", "key", "Authorization", "password", "PASSWORD", "PASSWORD"]
    expected = " ".join(["1 true documents", *(f"[value of {name}]" for name in names)])
    assert redact_secrets(server_output, parse_server_config(entry, {}).collect_secrets()) == expected
