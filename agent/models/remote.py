"""The adapters' base class: HTTP transport, fallback for rejected fields, and error translation."""

import json
import logging
import weakref
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import httpx2

from agent.errors import ContextOverflowError, ModelError, TemporaryModelError
from agent.events import Delta, Progress
from agent.models import pricing, sse
from agent.models.base import Reply, Request, apply_sampling_defaults
from agent.models.endpoint import Endpoint
from agent.models.http_client import create_http_client
from agent.models.provider_errors import (
    IncompleteStreamError,
    ProviderError,
    RefusalError,
    format_provider_message,
    translate_network_error,
    translate_provider_error,
)
from agent.models.reply_limits import ReplyMeter, ReplyTooLargeError
from agent.settings.debug import logger
from agent.text.formatting import escape_control_characters
from agent.values import Json

CONNECT_TIMEOUT_SECONDS = 10
FALLBACK_FIELD_NAMES = {"max_tokens": "max_completion_tokens"}
STALE_REPLAY_PATTERN = r"signature|thinking.{0,30}block|encrypted.content|reasoning_(content|details)|\brs_"


class RemoteModel(ABC):
    """A model at `endpoint`, called through the raw `post` and `get` of an official SDK.

    Raises:
        ModelError: The proxy or certificate environment variables are invalid.
    """

    sdk: Any
    path: ClassVar[str]
    models_path: ClassVar[str] = "/models"
    # The body fields that may be omitted, each with a pattern for the error that rejects it.
    optional_fields: ClassVar[dict[str, str]]

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.choice = endpoint.choice
        self.concurrency = endpoint.profile.concurrency
        self.context_tokens = endpoint.context_tokens or endpoint.profile.context_tokens
        self._rejected_fields: frozenset[str] = frozenset()
        http_client = create_http_client(endpoint, self.build_auth_headers())
        self._finalizer = weakref.finalize(self, http_client.close)
        self._client = self.create_client(
            api_key=endpoint.key or "none",  # With no key, an SDK reads one from the environment.
            base_url=self.choice.base_url,
            timeout=httpx2.Timeout(endpoint.timeout, connect=min(endpoint.timeout, CONNECT_TIMEOUT_SECONDS)),
            max_retries=0,  # The engine retries, so that each retry is visible and cancellable.
            http_client=http_client,
        )
        pricing.preload_prices(self.choice)

    def create_client(self, **options: Any) -> Any:
        """Return the SDK's client, constructed with `options`."""
        return self.sdk.Client(**options)

    def build_auth_headers(self) -> dict[str, str]:
        """Return the headers that authenticate each request."""
        return {"Authorization": f"Bearer {self.endpoint.key}"} if self.endpoint.key else {}

    @abstractmethod
    def build_request_body(self, request: Request) -> Json:
        """Return `request` in the provider's wire format."""

    @abstractmethod
    def parse_stream(
        self, events: Iterator[Json], request: Request, meter: ReplyMeter
    ) -> Generator[Delta, None, Reply]:
        """Yield the deltas in `events`, then return the complete reply.

        Args:
            events: The response's SSE events, which must be exhausted, or the connection cannot be reused.
            request: The model request, which supplies the call ids that are already in use.
            meter: The reply's size and activity meter, which must receive the size of all content, for the
                size limit and the idle timeout.

        Raises:
            ProviderError: An event reports an error.
            RefusalError: The model or a content filter refused.
            IncompleteStreamError: The terminal event is missing.
            ReplyTooLargeError: The reply exceeds a size limit.
        """

    def stream(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        """Implement `Model.stream` with a streaming POST of `request`.

        Raises:
            ModelError: The request failed, the model refused, or the stream was incomplete.
        """
        request_with_defaults = apply_sampling_defaults(request, self.choice)
        with self._translate_errors(), closing(self._post_request(request_with_defaults)) as response:
            meter = ReplyMeter()
            events = sse.parse_sse_events(response.iter_bytes(), self.endpoint.timeout, meter)
            return (yield from self.parse_stream(events, request, meter))

    def list_models(self) -> list[str]:
        """Return the sorted names of the endpoint's models.

        Raises:
            ModelError: The request failed, or the response is not a model list.
        """
        with (
            self._translate_errors(),
            closing(self._call_sdk(self._client.get, self.models_path)) as response,
        ):
            body = sse.read_body(response.iter_bytes(), self.endpoint.timeout)
            if not isinstance(body, dict) or "data" not in body:
                raise ProviderError(body)
            return sorted({model["id"].removeprefix("models/") for model in body["data"] or ()})

    def close(self) -> None:
        """Close the connection pool. Later requests fail."""
        self._finalizer()

    def _post_request(self, request: Request) -> httpx2.Response:
        """Post `request`, and repost it without any optional field or replayed metadata that is rejected."""
        rejected_fields = self._rejected_fields
        while True:
            body = _remove_rejected_fields(self.build_request_body(request), rejected_fields)
            self._log_request(body)
            try:
                response = self._call_sdk(self._client.post, self.path, content=sse.encode_body(body))
            except ProviderError as error:
                is_overflow = isinstance(translate_provider_error(error, self.endpoint), ContextOverflowError)
                if is_overflow or error.status not in (400, 422):
                    raise
                matching_fields = {
                    name
                    for name, pattern in self.optional_fields.items()
                    if name in body and error.has_match(pattern)
                }
                messages = request.messages
                if error.has_match(STALE_REPLAY_PATTERN) and any(message.opaque for message in messages):
                    messages = [replace(message, opaque=None) for message in messages]
                    request = replace(request, messages=messages)
                elif matching_fields:
                    rejected_fields |= matching_fields
                else:
                    raise
            else:
                self._rejected_fields = rejected_fields
                return response

    def _log_request(self, body: Json) -> None:
        # The API key is in a header, which is not logged.
        if logger.isEnabledFor(logging.DEBUG):
            text = escape_control_characters(json.dumps(body, ensure_ascii=False))
            logger.debug("POST %s%s %s", self.choice.base_url, self.path, text)

    def _call_sdk(self, method: Any, path: str, **options: Any) -> httpx2.Response:
        try:
            response: httpx2.Response = method(path, cast_to=httpx2.Response, stream=True, **options)
        except self.sdk.APIConnectionError as error:
            # Anthropic's SDK wraps the exceptions of the HTTP client's response hook.
            if isinstance(error.__cause__, ProviderError | ReplyTooLargeError):
                raise error.__cause__ from None
            raise
        return response

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert each transport, provider and parsing exception to a ModelError."""
        label = self.endpoint.label
        try:
            yield
        except ProviderError as error:
            raise translate_provider_error(error, self.endpoint) from None
        except self.sdk.APIConnectionError as error:
            raise translate_network_error(error.__cause__ or error, self.endpoint) from None
        except (httpx2.RequestError, IncompleteStreamError) as error:
            raise translate_network_error(error, self.endpoint) from None
        except ReplyTooLargeError as limit:
            raise ModelError(
                f"{label} sent a reply that exceeds the limit of {limit}, so it was stopped. "
                "If the model repeats itself, set max_tokens or choose another model. "
                "Otherwise check the base URL and any proxy."
            ) from None
        except RefusalError as refusal:
            reason = format_provider_message(str(refusal), self.endpoint)
            raise ModelError(
                f"{label} refused to answer.{reason} Reword the question, or choose another model."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise TemporaryModelError(
                f"{label} sent an incomplete or malformed reply. "
                "Try again, and check that the base URL serves this provider's API."
            ) from error


def _remove_rejected_fields(body: Json, rejected_fields: frozenset[str]) -> Json:
    """Remove `rejected_fields` from `body` in place, renaming those in FALLBACK_FIELD_NAMES instead."""
    for name in rejected_fields & body.keys():
        value = body.pop(name)
        if name in FALLBACK_FIELD_NAMES:
            body[FALLBACK_FIELD_NAMES[name]] = value
    return body
