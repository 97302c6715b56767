"""One adapter, and therefore one connection pool, for each endpoint."""

import threading
from typing import TYPE_CHECKING

from cachetools import LRUCache

from agent.models.endpoint import Endpoint

if TYPE_CHECKING:
    from agent.models.remote import RemoteModel

MAX_CACHED_ADAPTERS = 64


class AdapterRegistry:
    """A thread-safe LRU cache of adapters.

    Eviction does not close an adapter, since a run may still use it. Its finalizer closes it later.
    """

    def __init__(self) -> None:
        self._adapters: LRUCache[Endpoint, RemoteModel] = LRUCache(MAX_CACHED_ADAPTERS)
        self._lock = threading.Lock()

    def get_or_create_adapter(self, endpoint: Endpoint) -> RemoteModel:
        """Return the adapter for `endpoint`, creating it on a cache miss.

        Raises:
            ModelError: The proxy or certificate environment variables are invalid.
        """
        with self._lock:
            if endpoint not in self._adapters:
                self._adapters[endpoint] = _create_adapter(endpoint)
            return self._adapters[endpoint]

    def close(self) -> None:
        """Close and remove every cached adapter. Later lookups create new ones."""
        with self._lock:
            for adapter in self._adapters.values():
                adapter.close()
            self._adapters.clear()


def _create_adapter(endpoint: Endpoint) -> RemoteModel:
    if endpoint.profile.api == "anthropic_messages":
        from agent.models.anthropic_messages import AnthropicMessagesModel

        return AnthropicMessagesModel(endpoint)
    if endpoint.profile.api == "openai_responses":
        from agent.models.openai_responses import OpenAIResponsesModel

        return OpenAIResponsesModel(endpoint)
    from agent.models.chat_completions import ChatCompletionsModel

    return ChatCompletionsModel(endpoint)


adapter_registry = AdapterRegistry()
