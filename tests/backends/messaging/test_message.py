"""Validation of outgoing messages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.backends.messaging.message import compose_message, parse_email_addresses
from agent.errors import ToolError

EMAIL_ARGUMENTS = {"text": "Hello.", "to": "ana@example.org", "subject": "Hi"}


@pytest.mark.parametrize(
    "overrides",
    [
        {"subject": "Hi\r\nBcc: eve@example.org"},
        {"subject": "Hi\u2028Bcc: eve@example.org"},
        {"subject": "=?utf-8?q?Hi=0D=0ABcc:_eve@example.org?="},
        {"to": "ana@example.org\r\nBcc: eve@example.org"},
        {"to": "ana@example.org,\neve@example.org"},
        {"to": "ana@example.org <eve@example.org>"},
        {"to": "Ana"},
        {"to": ",".join(f"a{index}@example.org" for index in range(51))},
        {"text": " "},
        {"text": "x" * 20_001},
    ],
)
def test_compose_message_rejects_invalid_arguments(overrides):
    with pytest.raises(ToolError):
        compose_message(**EMAIL_ARGUMENTS | overrides)


@given(st.lists(st.sampled_from(["a@b.org", "c@d", *'<>", ;\r\n@x:']), max_size=8).map("".join))
def test_parse_email_addresses_returns_bare_addresses_or_raises(text):
    try:
        addresses = parse_email_addresses(text)
    except ToolError as error:
        assert "e-mail addresses" in str(error)
    else:
        assert all(
            address in text and address.count("@") == 1 and not set(address) & set('<>", ;\r\n:')
            for address in addresses
        )
