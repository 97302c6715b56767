"""The HTTP client of one endpoint. It sends only allowlisted headers, and never follows a redirect."""

import ssl

import httpx2

from agent.errors import ModelError
from agent.models import sse
from agent.models.endpoint import Endpoint
from agent.models.provider_errors import ProviderError

ALLOWED_SDK_HEADERS = (b"host", b"content-length", b"anthropic-version")
DEFAULT_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": "Thoughtline",
}


def create_http_client(endpoint: Endpoint, auth_headers: dict[str, str]) -> httpx2.Client:
    """Return a pooled client that raises ProviderError for any status other than 2xx.

    Args:
        endpoint: The provider's endpoint. Its base URL determines the TLS and proxy configuration.
        auth_headers: The authentication headers, sent with every request, instead of the SDK's own
            credentials.

    Raises:
        ModelError: The proxy or certificate environment variables are invalid.
    """
    headers = [(name.encode(), value.encode()) for name, value in (DEFAULT_HEADERS | auth_headers).items()]

    def replace_headers(request: httpx2.Request) -> None:
        # The SDKs add account ids and custom headers from the environment, whatever the base URL.
        sdk_headers = [
            (name, value) for name, value in request.headers.raw if name.lower() in ALLOWED_SDK_HEADERS
        ]
        request.headers = httpx2.Headers(sdk_headers + headers)

    def raise_provider_error(response: httpx2.Response) -> None:
        # The SDKs would read an error's body with no limit on its size or duration.
        if not response.is_success:
            body = sse.read_body(response.iter_bytes(), endpoint.timeout)
            raise ProviderError(body, response.status_code, response.headers)

    is_https = endpoint.choice.base_url.lower().startswith("https:")
    try:
        return httpx2.Client(
            event_hooks={"request": [replace_headers], "response": [raise_provider_error]},
            follow_redirects=False,
            trust_env=not endpoint.is_local,  # Loopback requests bypass any proxy.
            # CA certificates are slow to load, and plain HTTP needs none.
            verify=httpx2.create_ssl_context() if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=60),
        )
    except OSError, ValueError, ImportError, httpx2.InvalidURL:  # Their text may contain a proxy password.
        raise ModelError(
            "The proxy or certificate environment variables are invalid. "
            "Check SSL_CERT_FILE, and that HTTPS_PROXY and ALL_PROXY are http:// URLs."
        ) from None
