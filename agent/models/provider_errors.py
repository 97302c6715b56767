"""Translate provider and network failures into a ModelError that names the cause and the next step."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from agent.errors import ContextOverflowError, ModelError, TemporaryModelError
from agent.models.endpoint import BASE_URL_HINT, Endpoint
from agent.text.redaction import build_word_pattern, redact_secrets
from agent.text.truncation import truncate_to_line

MAX_QUOTED_CHARACTERS = 400
CONTEXT_OVERFLOW_PATTERN = (
    r"context.(length|size|window|limit)|(prompt|input) is too long"
    r"|exceeds the maximum number of tokens|maximum (model|prompt) length|reduce the length"
)
QUOTA_EXHAUSTED_PATTERN = (
    r"insufficient.(quota|credits|balance)|credit balance|billing_(error|hard_limit)|per.?day"
)
INVALID_KEY_PATTERN = (
    r"authentication_error|invalid.api.key|api.key.(not valid|invalid|expired)|valid api key"
)
RATE_LIMIT_PATTERN = r"rate.limit|resource_exhausted"
OUTAGE_PATTERN = r"overloaded|server_error|api_error|timeout_error|unavailable"
TOOLS_UNSUPPORTED_PATTERN = r"support tool|--jinja|enable-auto-tool-choice|tool_use_failed"


class ProviderError(Exception):
    """An error as the provider reported it, in a response body or in a stream event.

    Args:
        body: The decoded JSON in any provider's format, or the text of a non-JSON body.
        status: The HTTP status, or 0 to read it from `body`.
        headers: The response headers, for Retry-After.
    """

    def __init__(self, body: Any, status: int = 0, headers: Mapping[str, str] | None = None) -> None:
        if isinstance(body, list) and body:  # Gemini wraps its error in a list.
            body = body[0]
        if isinstance(body, dict) and isinstance(body.get("error"), dict):
            body = body["error"]
        fields = body if isinstance(body, dict) else {"message": body}
        codes = (fields.get("status_code"), fields.get("code"))
        self.status = status or next((code for code in codes if isinstance(code, int)), 0)
        self.message = str(fields.get("message") or fields.get("error") or fields.get("detail") or "")
        if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):
            self.message += f": {metadata['raw']}"  # OpenRouter's field for the upstream error.
        self.retry_after = _parse_retry_after(headers or {})
        self.is_html = self.message.lstrip().startswith("<")
        self._body_text = "" if self.is_html else str(body)

    def has_match(self, pattern: str) -> bool:
        """Return whether the body matches `pattern`, ignoring case. An HTML body never matches."""
        return bool(re.search(pattern, self._body_text, re.IGNORECASE))


class RefusalError(Exception):
    """The model or the provider's content filter refused. The argument is the reason, or ""."""


class IncompleteStreamError(Exception):
    """The stream ended before its terminal event."""


def translate_provider_error(error: ProviderError, endpoint: Endpoint) -> ModelError:
    """Return the ModelError for `error`. Its class determines whether the engine retries.

    Args:
        error: The provider's error, classified by both its status and its body, since providers use statuses
            inconsistently.
        endpoint: The provider's endpoint, which supplies the names for the message, and the API key to
            redact.
    """
    status, model = error.status, endpoint.choice.model

    def format_message(cause: str, advice: str) -> str:
        detail = "" if error.is_html else format_provider_message(error.message, endpoint)
        return f"{endpoint.label} {cause}{f' (error {status})' if status else ''}.{detail} {advice}"

    if status == 401 or error.has_match(INVALID_KEY_PATTERN):
        advice = f"Enter a valid one {endpoint.api_key_hint}."
        return ModelError(format_message("did not accept the API key", advice))
    if status == 402 or error.has_match(QUOTA_EXHAUSTED_PATTERN):
        advice = "Add credit or raise the quota with the provider, or choose another provider."
        return ModelError(format_message("reports that the credit or quota is exhausted", advice))
    # A retry with backoff cannot resolve this error.
    is_too_large = status == 413 or error.has_match("request.too.large")
    if not is_too_large and (status == 429 or error.has_match(RATE_LIMIT_PATTERN)):
        message = format_message("is limiting the rate of requests", "Wait a minute and try again.")
        return TemporaryModelError(message, error.retry_after)
    if is_too_large or error.has_match(CONTEXT_OVERFLOW_PATTERN):
        advice = "Start a new chat, shorten the question or choose a model with a larger context."
        cause = "reports that the request is too long for the model's context window"
        return ContextOverflowError(format_message(cause, advice))
    if error.has_match(TOOLS_UNSUPPORTED_PATTERN):
        advice = "Choose the text protocol (--protocol text), which works with any model."
        return ModelError(format_message(f"could not make native tool calls with {model}", advice))
    if status >= 500 or status in (408, 409) or error.has_match(OUTAGE_PATTERN):
        advice = "Try again in a moment, or choose another provider."
        return TemporaryModelError(format_message("is failing or overloaded", advice), error.retry_after)
    return ModelError(format_message(*_describe_rejection(error, endpoint)))


def _describe_rejection(error: ProviderError, endpoint: Endpoint) -> tuple[str, str]:
    """Return the cause and the advice for an error that is not retryable."""
    model, pull_command = endpoint.choice.model, endpoint.profile.pull_command
    if 300 <= error.status < 400:
        return "redirected the request, which is never followed", f"Enter the final URL {BASE_URL_HINT}."
    if error.is_html:
        return "sent a web page instead of a reply", f"Check any proxy, and the base URL {BASE_URL_HINT}."
    if error.status == 403:
        return "denied access", f"Check that the key may use {model}, or choose another model."
    if error.status == 404 and pull_command:
        return "has no such model", f"Check its name, or download it with: {pull_command} {model}"
    if error.status in (404, 405):
        advice = "Check the model's name, and the base URL, which often ends in /v1."
        return "has no such model or URL path", advice
    return "could not serve the request", "Check the model's name and settings, or choose another model."


def translate_network_error(error: BaseException, endpoint: Endpoint) -> ModelError:
    """Return the ModelError for a transport failure. Its class determines whether the engine retries.

    Args:
        error: An httpx2 exception. Any other is reported as an incomplete response.
        endpoint: The provider's endpoint, which supplies the names and the timeout for the message, and the
            API key to redact.
    """
    label = endpoint.label
    if isinstance(error, httpx2.ConnectError) and "SSL" in str(error):
        return ModelError(
            f"{label} could not be reached over TLS.{format_provider_message(str(error), endpoint)} "
            "Check http or https in the base URL; for a private certificate authority, set SSL_CERT_FILE."
        )
    if isinstance(error, httpx2.ConnectError) and endpoint.is_local:
        command = endpoint.profile.start_command
        advice = f"Start it with `{command}`" if command else "Start the server"
        return ModelError(
            f"Could not connect to {endpoint.choice.base_url}. "
            f"{advice}, or correct the base URL {BASE_URL_HINT}."
        )
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return TemporaryModelError(
            f"Could not connect to {endpoint.choice.base_url}. "
            "Check the network, any proxy and the base URL, then try again."
        )
    if isinstance(error, httpx2.TimeoutException):
        return TemporaryModelError(
            f"{label} timed out after {endpoint.timeout:g} seconds with no content. "
            "Try again, or raise THOUGHTLINE_MODEL_TIMEOUT for a slow model."
        )
    return TemporaryModelError(f"{label} ended the response before the reply was complete. Try again.")


def format_provider_message(text: str, endpoint: Endpoint) -> str:
    """Return a sentence that quotes `text`, with a leading space, or "" if `text` is blank.

    Args:
        text: The provider's message. It is truncated to MAX_QUOTED_CHARACTERS.
        endpoint: The provider's endpoint. Its API key is redacted, since some servers echo it.
    """
    text = redact_secrets(text, {endpoint.key: "[key]"}, build_word_pattern)
    text = truncate_to_line(text, MAX_QUOTED_CHARACTERS)
    return f" Details: “{text}”" if text else ""


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the delay in seconds. The header contains either seconds or an HTTP date."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
