"""Requests to Open-Meteo, with connection reuse."""

import time
from functools import cache

import httpx2
from pydantic import BaseModel, ValidationError

from agent.errors import ToolError

REQUEST_TIMEOUT_SECONDS = 8.0


class _ErrorResponse(BaseModel):
    reason: str


@cache
def _get_http_client() -> httpx2.Client:
    return httpx2.Client(follow_redirects=True)


def fetch_json[Body: BaseModel](
    url: str, parameters: dict[str, str | float], response_model: type[Body]
) -> Body:
    """Send a GET request, and return the validated response body.

    Args:
        url: The endpoint, which may already have a query string.
        parameters: The query parameters, merged into the query string.
        response_model: The schema of a successful response.

    Raises:
        ToolError: The request failed or timed out, or the body does not match `response_model`.
    """
    status_code, body = _send_get_request(url, parameters)
    if status_code == 429:
        raise ToolError("Open-Meteo's limit on requests is used up. Try again in a minute.")
    try:
        if status_code == 200:
            return response_model.model_validate_json(body)
        reason = _ErrorResponse.model_validate_json(body).reason[:200]
    except ValidationError:
        reason = "the reply is not weather data"
    raise ToolError(f"Open-Meteo failed (HTTP {status_code}): {reason}. Try again later.")


def _send_get_request(url: str, parameters: dict[str, str | float]) -> tuple[int, bytes]:
    deadline, body = time.monotonic() + REQUEST_TIMEOUT_SECONDS, bytearray()
    try:
        request_url = httpx2.URL(url).copy_merge_params(parameters)
        with _get_http_client().stream("GET", request_url, timeout=REQUEST_TIMEOUT_SECONDS) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise httpx2.ReadTimeout(f"The response exceeded {REQUEST_TIMEOUT_SECONDS=}.")
            return response.status_code, bytes(body)
    except httpx2.TimeoutException:
        raise ToolError(
            f"Open-Meteo did not answer in {REQUEST_TIMEOUT_SECONDS:g} s. Try again later."
        ) from None
    except httpx2.HTTPError, httpx2.InvalidURL:
        raise ToolError("Could not reach Open-Meteo. Check the network connection, then try again.") from None
