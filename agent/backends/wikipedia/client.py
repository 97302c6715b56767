"""A MediaWiki API client that patches the HTTP layer of the `wikipedia` package.

Unpatched, the package has one API URL per process, plain HTTP, no timeout, no status check,
a User-Agent that Wikipedia throttles, an unbounded cache, and no connection reuse.
"""

import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import requests
import wikipedia

from agent.errors import ToolError
from agent.values import Json

REQUEST_TIMEOUT_SECONDS = 10.0
MAX_CONCURRENT_REQUESTS = 3  # The limit in Wikimedia's API policy.
USER_AGENT = "Thoughtline/0.1 (ReAct agent demonstration; python-wikipedia/1.4)"
INVALID_API_MESSAGE = "did not answer as a MediaWiki API. THOUGHTLINE_WIKIPEDIA should end in /api.php."

_wikipedia_module: Any = sys.modules["wikipedia.wikipedia"]
_active_client: ContextVar[MediaWikiClient | None] = ContextVar("active_client", default=None)


def _route_get_request(url: str, params: Json, **options: Any) -> Any:
    """Replace `requests.get` inside the package. Without an active client, the call is forwarded."""
    client = _active_client.get()
    if client is None:
        return requests.get(url, params, **options)
    return SimpleNamespace(json=lambda: client.fetch_json(params))


_wikipedia_module.requests = SimpleNamespace(get=_route_get_request)


class MediaWikiClient:
    """A thread-safe client for the API at `api_url`, with connection reuse and Retry-After backoff."""

    def __init__(self, api_url: str) -> None:
        self._api_url = api_url
        self._host = urlsplit(api_url).hostname
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT
        self._request_semaphore = threading.Semaphore(MAX_CONCURRENT_REQUESTS)
        self._backoff_deadline = 0.0

    def search_titles(self, query: str, max_results: int) -> list[str]:
        """Return the matching titles, followed by the site's spelling suggestion if it has one.

        Args:
            query: Keywords, all of which a page must contain.
            max_results: The maximum number of titles, excluding the suggestion.

        Raises:
            ToolError: The request failed, or the response is not from a MediaWiki API.
        """
        # `fn` bypasses the package's unbounded cache.
        titles, suggestion = self._call_package(wikipedia.search.fn, query, max_results, True)
        return [*titles, suggestion] if suggestion else list(titles)

    def call_api(self, **params: str) -> Json:
        """Send one request with `params`. Unlike `wikipedia.page`, this can fetch many articles at once.

        Raises:
            ToolError: The request failed, or the response is not from a MediaWiki API.
        """
        return dict(self._call_package(_wikipedia_module._wiki_request, params))

    def fetch_json(self, params: Json) -> Json:
        """Send a GET request with `params` on behalf of the package, and return the response body.

        Raises:
            ToolError: A timeout, a connection failure, a rate limit, or an HTTP or API error.
        """
        if time.monotonic() < self._backoff_deadline:
            raise self._build_rate_limit_error()
        try:
            with self._request_semaphore:
                response = self._session.get(self._api_url, params=params, timeout=REQUEST_TIMEOUT_SECONDS)
        except requests.Timeout:
            raise ToolError(
                f"{self._host} did not answer within {REQUEST_TIMEOUT_SECONDS:g} seconds. Try again."
            ) from None
        except requests.RequestException:
            raise ToolError(
                f"Could not reach {self._host}. Check the connection, or set THOUGHTLINE_WIKIPEDIA "
                "to a .zim file to work offline."
            ) from None
        if response.status_code == 429:
            retry_after = response.headers.get("Retry-After", "")
            self._backoff_deadline = time.monotonic() + (int(retry_after) if retry_after.isdecimal() else 0)
            raise self._build_rate_limit_error()
        if not response.ok:
            raise ToolError(f"{self._host} {_describe_http_error(response.status_code)}")
        body = dict(response.json())
        if "error" in body:
            raise ToolError(f"{self._host} reported an error: {body['error']['info']} Try again.")
        if "suggestion" not in body.get("query", {}).get("searchinfo", {}):
            body.get("query", {}).pop("searchinfo", None)  # The package assumes that it has a suggestion.
        return body

    def close(self) -> None:
        """Close the pooled connections."""
        self._session.close()

    def _build_rate_limit_error(self) -> ToolError:
        remaining_seconds = round(self._backoff_deadline - time.monotonic())
        retry_hint = f"in {remaining_seconds} seconds" if remaining_seconds > 0 else "shortly"
        return ToolError(f"{self._host} is limiting requests (429). Try again {retry_hint}.")

    def _call_package(self, function: Callable[..., Any], *arguments: object) -> Any:
        token = _active_client.set(self)
        try:
            return function(*arguments)
        except ValueError, KeyError, TypeError:
            raise ToolError(f"{self._host} {INVALID_API_MESSAGE}") from None
        finally:
            _active_client.reset(token)


def _describe_http_error(status_code: int) -> str:
    if status_code in (401, 403):
        return f"refused the request ({status_code}). Use another network, or a .zim file."
    if status_code == 404:
        return INVALID_API_MESSAGE
    return f"failed with status {status_code}. Try again later."
