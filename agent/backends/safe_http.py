"""HTTP requests with SSRF protection, for URLs that a model supplies."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx2
from httpx2 import URL, Request

from agent.cancellation import interrupt_on_condition
from agent.errors import ToolError

FETCH_TIMEOUT_SECONDS = 20
MAX_RESPONSE_BYTES = 5_000_000
MAX_REDIRECTS = 5
DEFAULT_HEADERS = {"User-Agent": "Thoughtline/0.1", "Accept": "*/*", "Accept-Encoding": "gzip"}
DEFAULT_PORTS = {"http": 80, "https": 443}
NAT64_NETWORK = ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class HttpResponse:
    """The final response after redirects, with its whole body."""

    url: URL
    status: int
    headers: httpx2.Headers
    content: bytes
    is_private: bool  # Whether the IP address was allowed only by private_hosts.

    @property
    def text(self) -> str:
        """The body, decoded with the charset in the Content-Type header."""
        headers = {"content-type": self.headers.get("content-type", "")}
        return httpx2.Response(self.status, headers=headers, content=self.content).text


@dataclass(frozen=True)
class _Deadline:
    """A time on the monotonic clock, which counts as reached as soon as the run is stopped."""

    expires_at: float
    stop_event: threading.Event

    def is_reached(self) -> bool:
        return self.stop_event.is_set() or time.monotonic() >= self.expires_at


def parse_url(text: str) -> URL:
    """Parse `text` as an HTTP or HTTPS URL, and drop the fragment, which is never sent.

    Raises:
        ToolError: The scheme, host or port is invalid.
    """
    try:
        url = URL(text.strip()).copy_with(fragment=None)
        if url.scheme in DEFAULT_PORTS and url.host and 0 < (url.port or 80) < 65536:
            return url.copy_with(raw_path=url.raw_path)
    except httpx2.InvalidURL, ValueError:
        pass
    raise ToolError(f"{text[:200]!r} is not a web address. Give one that starts with https:// or http://.")


def get_origin(url: URL) -> str:
    """Return the origin of `url` for approval, in punycode and without userinfo to prevent spoofing."""
    return f"{url.scheme}://{url.netloc.decode()}"


def is_public_address(address: IPv4Address | IPv6Address) -> bool:
    """Return whether `address`, or the IPv4 address embedded in it, is globally routable unicast."""
    if isinstance(address, IPv6Address):
        nat64_address = IPv4Address(address.packed[-4:]) if address in NAT64_NETWORK else None
        if embedded_address := address.ipv4_mapped or address.sixtofour or nat64_address:
            return is_public_address(embedded_address)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def filter_allowed_addresses(url: URL, addresses: Sequence[str], private_hosts: Sequence[str]) -> list[str]:
    """Apply the SSRF policy: return the IP addresses that are public or allowlisted.

    Args:
        url: The request URL, which supplies the host name and port to match against the allowlist.
        addresses: The IP addresses that the host resolved to.
        private_hosts: The allowlist: CIDR networks, or names or IP addresses with an optional port.

    Raises:
        ToolError: No address is allowed.
    """
    allowed_addresses = [
        address
        for address in addresses
        if is_public_address(ip_address(address))
        or any(_is_allowlist_match(entry, url, address) for entry in private_hosts)
    ]
    if not allowed_addresses:
        raise ToolError(
            f"{url.netloc.decode()} is a private or local address, so it is refused. "
            "The user can allow it by listing it in THOUGHTLINE_PRIVATE_HOSTS."
        )
    return allowed_addresses


def reject_private_ip_literal(url: URL, private_hosts: Sequence[str]) -> None:
    """Apply the SSRF policy to an IP literal, so that approval is not requested for a blocked URL.

    Args:
        url: A host name is not resolved before approval, because a DNS query can exfiltrate data.
        private_hosts: The allowlist, as in `filter_allowed_addresses`.

    Raises:
        ToolError: The host is a private IP address that is not allowlisted.
    """
    with suppress(ValueError):
        filter_allowed_addresses(url, [str(ip_address(url.host))], private_hosts)


def send_request(
    request: Request,
    private_hosts: Sequence[str],
    stop_event: threading.Event,
    check_cross_origin_redirect: Callable[[URL], None] = lambda _: None,
) -> HttpResponse:
    """Send a request and follow redirects, applying the SSRF policy to each hop.

    Args:
        request: The HTTP request. Its headers and body are never forwarded to another origin.
        private_hosts: The allowlist, as in `filter_allowed_addresses`.
        stop_event: The event that cancels the request when set.
        check_cross_origin_redirect: The redirect validator, called before a redirect to another origin. It
            raises to block it.

    Raises:
        ToolError: The request was blocked or cancelled, failed, or exceeded a time, size or redirect limit.
    """
    deadline = _Deadline(time.monotonic() + FETCH_TIMEOUT_SECONDS, stop_event)
    for _ in range(MAX_REDIRECTS + 1):
        response = _resolve_and_send(request, private_hosts, deadline)
        next_request = _build_redirect_request(request, response)
        if next_request is None:
            return response
        if get_origin(next_request.url) != get_origin(request.url):
            check_cross_origin_redirect(next_request.url)
        request = next_request
    raise ToolError(
        f"{get_origin(request.url)} redirected more than {MAX_REDIRECTS} times. Try another address."
    )


def _is_allowlist_match(entry: str, url: URL, address: str) -> bool:
    """Match `entry`, which is a CIDR network, or a name or IP address with an optional port."""
    with suppress(ValueError):
        return ip_address(address) in ip_network(entry, strict=False)
    with suppress(httpx2.InvalidURL, ValueError):
        entry_url = URL("//" + entry.split("://")[-1])
        port = url.port or DEFAULT_PORTS[url.scheme]
        return entry_url.host in (url.host, address) and entry_url.port in (None, port)
    return False


def _build_redirect_request(request: Request, response: HttpResponse) -> Request | None:
    if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
        return None
    try:
        url = parse_url(str(request.url.join(response.headers["location"])))
    except httpx2.InvalidURL, ValueError, ToolError:
        raise ToolError(
            f"{get_origin(request.url)} redirected to something that is no web address."
        ) from None
    should_resend_body = response.status >= 307 and request.method != "GET"
    if get_origin(url) != get_origin(request.url):
        # Headers and bodies may contain secrets, which only the original origin may receive.
        return None if should_resend_body else Request("GET", url)
    if should_resend_body:
        return Request(request.method, url, headers=request.headers, content=request.content)
    headers = {name: value for name, value in request.headers.items() if not name.startswith("content-")}
    return Request("GET", url, headers=headers)


def _resolve_and_send(request: Request, private_hosts: Sequence[str], deadline: _Deadline) -> HttpResponse:
    url = request.url
    try:
        address_records = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise ToolError(f"Could not find {url.host}. Check the address and the connection.") from None
    addresses = [str(socket_address[0]) for *_, socket_address in address_records]
    *earlier_addresses, last_address = filter_allowed_addresses(url, addresses, private_hosts)
    try:
        for address in earlier_addresses:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return _send_to_address(request, address, deadline)
        return _send_to_address(request, last_address, deadline)
    except httpx2.HTTPError as error:
        if deadline.stop_event.is_set():
            raise ToolError(f"The request to {get_origin(url)} was stopped.") from None
        if isinstance(error, httpx2.TimeoutException) or deadline.is_reached():
            raise ToolError(f"{get_origin(url)} took too long to answer. Try again later.") from None
        raise ToolError(f"The request to {get_origin(url)} failed ({error}). Check the address.") from None


def _send_to_address(request: Request, address: str, deadline: _Deadline) -> HttpResponse:
    """Pin the connection to the validated IP `address`, which prevents DNS rebinding."""
    headers = httpx2.Headers(DEFAULT_HEADERS)
    headers.update(request.headers)
    headers["Host"] = request.url.netloc.decode()
    remaining_seconds = max(deadline.expires_at - time.monotonic(), 0.01)
    # A bare transport, unlike a client, uses no proxy and does not log the URL, which may contain a secret.
    with httpx2.HTTPTransport() as transport, _enforce_deadline(deadline) as trace_hook:
        pinned_request = Request(
            request.method,
            request.url.copy_with(host=address),
            headers=headers,
            content=request.content,
            extensions={
                "sni_hostname": request.url.raw_host.decode(),
                "timeout": httpx2.Timeout(remaining_seconds, connect=remaining_seconds / 2).as_dict(),
                "trace": trace_hook,
            },
        )
        with closing(transport.handle_request(pinned_request)) as response:
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    raise ToolError(
                        f"The reply is over {MAX_RESPONSE_BYTES // 10**6} MB. Ask for something smaller."
                    )
    if deadline.is_reached():
        raise httpx2.ReadTimeout("The deadline passed, so the response body may be truncated.")
    return HttpResponse(
        request.url,
        response.status_code,
        response.headers,
        bytes(content),
        not is_public_address(ip_address(address)),
    )


@contextmanager
def _enforce_deadline(deadline: _Deadline) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Yield a hook that shuts down the socket at `deadline`. A read timeout restarts with every byte."""

    def handle_trace_event(event_name: str, event_info: dict[str, Any]) -> None:
        if event_name == "connection.connect_tcp.complete":
            connection = exit_stack.enter_context(event_info["return_value"].get_extra_info("socket").dup())
            shut_down_socket = partial(connection.shutdown, socket.SHUT_RDWR)
            if deadline.is_reached():
                shut_down_socket()  # The deadline has passed, so the request must not be sent.
            exit_stack.enter_context(interrupt_on_condition(deadline.is_reached, shut_down_socket))

    with ExitStack() as exit_stack:
        yield handle_trace_event
