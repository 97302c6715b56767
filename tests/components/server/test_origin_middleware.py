import pytest

from components.server.origin_middleware import (
    CROSS_ORIGIN_MESSAGE,
    INVALID_SETTINGS_MESSAGE,
    NOT_LOCAL_MESSAGE,
    UNKNOWN_HOST_MESSAGE,
    get_rejection_reason,
)


def check_request(host, origin=None, client_address="127.0.0.1"):
    header_values = {b"host": host, b"origin": origin}
    headers = [(name, value.encode()) for name, value in header_values.items() if value is not None]
    return get_rejection_reason({"type": "http", "headers": headers, "client": (client_address, 50000)})


@pytest.mark.parametrize("host", ["localhost:8501", "LOCALHOST", "127.0.0.1:8501", "[::1]:8501"])
def test_personal_mode_accepts_same_origin_loopback_request(host):
    assert check_request(host) == check_request(host, f"http://{host}", "::ffff:127.0.0.1") == ""


@pytest.mark.parametrize(
    "host",
    ["other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1", "0.0.0.0", "[", "", None],
)
def test_personal_mode_rejects_non_loopback_host_header(host, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_PUBLIC_HOSTS", "other.test")
    assert check_request(host) == NOT_LOCAL_MESSAGE


def test_personal_mode_rejects_remote_client_with_localhost_header():
    assert check_request("localhost", client_address="192.0.2.1") == NOT_LOCAL_MESSAGE


@pytest.mark.parametrize("shared", ["true", "false"])
@pytest.mark.parametrize("origin", ["http://other.test", "http://localhost:3000", "null", ""])
def test_get_rejection_reason_rejects_cross_origin_request(origin, shared, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", shared)
    assert check_request("localhost:8501", origin) == CROSS_ORIGIN_MESSAGE


@pytest.mark.parametrize(
    ("public_hosts", "host", "expected_reason"),
    [
        ("", "192.0.2.1:8501", ""),
        ("", "chat.test", UNKNOWN_HOST_MESSAGE),
        ("chat.test", "Chat.test:8443", ""),
        ("https://Chat.test/, b.test", "chat.test", ""),
        ("chat.test", "a.chat.test", UNKNOWN_HOST_MESSAGE),
        ("chat.test", "192.0.2.1", UNKNOWN_HOST_MESSAGE),
    ],
)
def test_shared_mode_checks_host_header_against_allowlist(public_hosts, host, expected_reason, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "true")
    monkeypatch.setenv("THOUGHTLINE_PUBLIC_HOSTS", public_hosts)
    assert check_request(host, client_address="192.0.2.7") == expected_reason


def test_invalid_settings_allow_only_loopback_requests(monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "perhaps")
    assert (check_request("chat.test"), check_request("localhost")) == (INVALID_SETTINGS_MESSAGE, "")
