"""An HttpOnly cookie whose random token identifies a browser."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE_NAME = "thoughtline_browser"
# Browsers accept this prefix only over HTTPS and from the same host, which prevents cookie tossing.
SECURE_COOKIE_NAME = f"__Host-{COOKIE_NAME}"
COOKIE_MAX_AGE_SECONDS = 365 * 24 * 3600
TOKEN_PATTERN = re.compile("[0-9a-f]{64}")


def generate_token() -> str:
    """Return a random 256-bit token in hexadecimal."""
    return secrets.token_hex(32)


def find_token(
    cookies: Mapping[str, str], cookie_names: tuple[str, ...] = (SECURE_COOKIE_NAME, COOKIE_NAME)
) -> str | None:
    """Return the first well-formed token, or None.

    Args:
        cookies: The request's cookies, whose values are untrusted.
        cookie_names: The cookies to check, in order of precedence.
    """
    values = (cookies[name] for name in cookie_names if name in cookies)
    return next((value for value in values if TOKEN_PATTERN.fullmatch(value)), None)


@dataclass
class BrowserCookieMiddleware:
    """ASGI middleware that sets or renews the cookie on each request for an HTML page."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Set-Cookie", _build_cookie_header(HTTPConnection(scope)))
                headers["Cache-Control"] = "private, no-cache"  # Keeps the token out of shared caches.
            await send(message)

        is_page_request = scope["type"] == "http" and "text/html" in Headers(scope=scope).get("accept", "")
        await self.app(scope, receive, send_with_cookie if is_page_request else send)


def _build_cookie_header(request: HTTPConnection) -> str:
    is_https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    name = SECURE_COOKIE_NAME if is_https else COOKIE_NAME
    token = find_token(request.cookies, (name,)) or generate_token()
    # With SameSite=Strict, a visitor who follows an external link would get a new token and lose the old.
    return (
        f"{name}={token}; Max-Age={COOKIE_MAX_AGE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
        + "; Secure" * is_https
    )
