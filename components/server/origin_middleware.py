"""Reject cross-origin and DNS-rebinding requests, and set the Content Security Policy."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from agent.errors import ThoughtlineError
from components.server import mode

# The policy blocks requests to other origins. Streamlit's own scripts and styles are partly inline.
CSP_DIRECTIVES = (
    "default-src 'self' data: blob:",
    "script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:",
    "style-src 'self' 'unsafe-inline'",
    "object-src 'none'",
    "base-uri 'self'",
    "form-action 'self'",
    "frame-ancestors 'self'",
)
SECURITY_HEADERS = {
    "Content-Security-Policy": "; ".join(CSP_DIRECTIVES),
    "Referrer-Policy": "same-origin",  # A URL can contain the token of a share link.
    "X-Content-Type-Options": "nosniff",
}
NOT_LOCAL_MESSAGE = (
    "In personal mode, Thoughtline accepts requests only from this computer, at localhost. "
    "To serve other clients, set THOUGHTLINE_SHARED=true (see docs/hosting.md)."
)
UNKNOWN_HOST_MESSAGE = (
    "The hostname in the Host header is not allowed. The operator can add it to THOUGHTLINE_PUBLIC_HOSTS."
)
INVALID_SETTINGS_MESSAGE = (
    "Thoughtline has an invalid setting. The operator can open it at localhost to see the error."
)
CROSS_ORIGIN_MESSAGE = (
    "Cross-origin request rejected: the Origin header does not match the Host header. "
    "If it passed through your reverse proxy, make the proxy forward the Host header unchanged."
)


@dataclass
class OriginCheckMiddleware:
    """ASGI middleware that rejects disallowed requests and adds SECURITY_HEADERS to every response."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        handler = self.app
        if scope["type"] != "lifespan" and (reason := get_rejection_reason(scope)):
            is_http = scope["type"] == "http"
            handler = PlainTextResponse(reason, 403) if is_http else WebSocketClose(WS_1008_POLICY_VIOLATION)
        await handler(scope, receive, send_with_headers)


def get_rejection_reason(scope: Scope) -> str:
    """Return why the HTTP or WebSocket request in `scope` is rejected, or "" if it is allowed."""
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        return CROSS_ORIGIN_MESSAGE
    hostname, client_address = _parse_hostname(host), scope.get("client")
    if mode.is_loopback(hostname) and client_address and mode.is_loopback(client_address[0]):
        return ""
    try:
        if not mode.is_shared():
            return NOT_LOCAL_MESSAGE
    except ThoughtlineError:
        return INVALID_SETTINGS_MESSAGE
    return "" if _is_allowed_hostname(hostname) else UNKNOWN_HOST_MESSAGE


def _is_allowed_hostname(hostname: str) -> bool:
    allowed_hostnames = [_parse_hostname(host) for host in mode.get_public_hosts()]
    if allowed_hostnames:
        return bool(hostname) and (hostname in allowed_hostnames or mode.is_loopback(hostname))
    try:
        ip_address(hostname)  # DNS rebinding needs a domain name, so an IP literal is safe.
    except ValueError:
        return hostname == "localhost"
    return True


def _parse_hostname(host: str) -> str:
    """Return the lowercase hostname of "Chat.example.com:8443" or of a URL, or "" if it is malformed."""
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""
