"""SSRF protection, redirects and limits, against servers on loopback."""

import gzip
import logging
import socket
import ssl
import subprocess
import threading
import time
from ipaddress import IPv6Address, ip_address

import pytest
from httpx2 import Request
from hypothesis import given
from hypothesis import strategies as st

from agent.backends import safe_http
from agent.backends.safe_http import (
    filter_allowed_addresses,
    get_origin,
    is_public_address,
    parse_url,
    send_request,
)
from agent.errors import ToolError
from tests.support.http import Response, serve_http

LOOPBACK_HOSTS = ["127.0.0.1"]


def fetch_url(url, private_hosts=LOOPBACK_HOSTS, **options):
    return send_request(Request("GET", url, **options), private_hosts, threading.Event())


def make_redirect(location, status=302):
    return Response(status=status, headers={"Location": location})


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "fec0::1"),
        *("ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_filter_allowed_addresses_rejects_non_public_address(address):
    with pytest.raises(ToolError, match="THOUGHTLINE_PRIVATE_HOSTS"):
        filter_allowed_addresses(parse_url("https://example.org"), [address], [])


def test_filter_allowed_addresses_keeps_only_public_addresses():
    public_addresses = ["93.184.216.34", "2606:2800:220:1::1"]
    assert (
        filter_allowed_addresses(parse_url("https://example.org"), ["10.0.0.1", *public_addresses], [])
        == public_addresses
    )


@given(st.ip_addresses(v=4))
def test_is_public_address_unwraps_embedded_ipv4(address):
    for prefix in ("::ffff:", "64:ff9b::"):
        assert is_public_address(IPv6Address(f"{prefix}{address}")) == is_public_address(address)


@pytest.mark.parametrize(
    ("entry", "is_allowed"),
    [
        *((entry, True) for entry in ("wiki.lan", "WIKI.lan:8080", "http://wiki.lan:8080/", "10.0.0.0/8")),
        *((entry, True) for entry in ("10.0.0.7", "10.0.0.7:8080")),
        *((entry, False) for entry in ("wiki.lan:80", "lan", "10.0.0.8", "10.0.0.7:1", "::1", "[", "")),
    ],
)
def test_filter_allowed_addresses_matches_allowlist_entry(entry, is_allowed):
    url = parse_url("http://wiki.lan:8080/page")
    if is_allowed:
        assert filter_allowed_addresses(url, ["10.0.0.7"], [entry]) == ["10.0.0.7"]
    else:
        with pytest.raises(ToolError):
            filter_allowed_addresses(url, ["10.0.0.7"], [entry])


@pytest.mark.parametrize("text", ["", "file:///notes.txt", "ftp://a.org", "http://", "http://a.org:99999"])
def test_parse_url_rejects_non_http_url(text):
    with pytest.raises(ToolError, match="not a web address"):
        parse_url(text)


@given(st.sampled_from(["", "http://", "https://a.org", "http://xn--"]), st.text(max_size=20))
def test_parse_url_is_idempotent_or_raises(prefix, suffix):
    try:
        url = parse_url(prefix + suffix)
    except ToolError:
        return
    assert parse_url(str(url)) == url


def test_get_origin_uses_punycode_and_omits_userinfo():
    assert (
        get_origin(parse_url("HTTPS://bank.example@Bücher.example:443/x")) == "https://xn--bcher-kva.example"
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1", "2130706433"])
def test_send_request_rejects_every_loopback_notation(host):
    with serve_http(lambda _: Response("private")) as server:
        with pytest.raises(ToolError, match="private or local"):
            fetch_url(f"http://{host}:{server.server_port}", [])
        assert not server.received


def test_send_request_applies_ssrf_policy_to_redirect():
    with (
        serve_http(lambda _: Response("private")) as private_server,
        serve_http(lambda _: make_redirect(private_server.url)) as allowed_server,
    ):
        with pytest.raises(ToolError, match="private or local"):
            fetch_url(allowed_server.url, [allowed_server.url])
        assert not private_server.received


def test_send_request_pins_connection_to_resolved_address(monkeypatch):
    original_getaddrinfo, resolved_hosts = socket.getaddrinfo, []

    def resolve_to_loopback(host, *arguments, **options):
        resolved_hosts.append(host)
        return original_getaddrinfo("127.0.0.1", *arguments, **options)

    with serve_http(lambda request: Response(request.headers["Host"])) as server:
        monkeypatch.setattr(socket, "getaddrinfo", resolve_to_loopback)
        assert fetch_url(f"http://wiki.test:{server.server_port}").text == f"wiki.test:{server.server_port}"
    assert resolved_hosts[0] == b"wiki.test"
    assert [str(ip_address(host)) for host in resolved_hosts[1:]] == LOOPBACK_HOSTS


def test_send_request_verifies_certificate_hostname(tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    command += " -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain("cert.pem", "key.pem")
    with serve_http(lambda _: Response("safe")) as server:
        server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch_url(f"https://localhost:{server.server_port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        assert fetch_url(f"https://localhost:{server.server_port}").text == "safe"
        with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch_url(f"https://127.0.0.1:{server.server_port}")


def test_send_request_ignores_proxy_and_does_not_log_url(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    with serve_http(lambda _: Response("proxy")) as proxy, serve_http(lambda _: Response("direct")) as server:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert fetch_url(f"{server.url}/?key=secret-value").text == "direct"
    assert "secret-value" not in caplog.text


def test_send_request_forwards_headers_only_within_origin():
    with serve_http(lambda _: Response("end")) as other_server:
        with serve_http(
            lambda request: make_redirect("/next" if request.path == "/" else other_server.url)
        ) as origin_server:
            assert fetch_url(origin_server.url, headers={"X-Key": "k"}).text == "end"
        assert [request.headers["X-Key"] for request in origin_server.received + other_server.received] == [
            "k",
            "k",
            None,
        ]


def test_send_request_does_not_forward_body_to_another_origin():
    with (
        serve_http(lambda _: Response()) as other_server,
        serve_http(lambda _: make_redirect(other_server.url, 307)) as origin_server,
    ):
        assert (
            send_request(
                Request("POST", origin_server.url, content="data"), LOOPBACK_HOSTS, threading.Event()
            ).status
            == 307
        )
        assert not other_server.received


def generate_slow_body():
    for _ in range(100):
        time.sleep(0.05)
        yield "."


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (make_redirect("/again"), "redirected more than"),
        (make_redirect("mailto:a@example.org"), "no web address"),
        (Response(gzip.compress(bytes(6_000_000)), headers={"Content-Encoding": "gzip"}), "over 5 MB"),
        (Response("not gzip", headers={"Content-Encoding": "gzip"}), "failed"),
    ],
)
def test_send_request_rejects_invalid_response(response, expected_message):
    with serve_http(lambda _: response) as server, pytest.raises(ToolError, match=expected_message):
        fetch_url(server.url)


def test_send_request_times_out_on_slow_stream(monkeypatch):
    monkeypatch.setattr(safe_http, "FETCH_TIMEOUT_SECONDS", 0.3)

    with (
        serve_http(lambda _: Response(generate_slow_body())) as server,
        pytest.raises(ToolError, match="too long"),
    ):
        fetch_url(server.url)


def test_send_request_sends_nothing_after_stop():
    stop_event = threading.Event()
    stop_event.set()
    with serve_http(lambda _: Response("Accepted.")) as server:
        with pytest.raises(ToolError, match="was stopped"):
            send_request(Request("POST", server.url, content="data"), LOOPBACK_HOSTS, stop_event)
        fetch_url(server.url)
    assert [request.method for request in server.received] == ["GET"]
