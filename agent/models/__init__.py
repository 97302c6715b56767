"""Connect to a model. Each SDK is imported only when its provider is first used."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from agent.errors import ModelError
from agent.models.base import Message, Model, Request
from agent.models.endpoint import Endpoint, resolve_endpoint
from agent.providers import get_profile
from agent.settings import Settings
from agent.values import ModelChoice

if TYPE_CHECKING:
    from agent.models.remote import RemoteModel


def connect(choice: ModelChoice, key: str, settings: Settings) -> Model:
    """Return the model for `choice`. Calls with equal arguments share one connection pool.

    Args:
        choice: The provider, model name, base URL and sampling defaults.
        key: The API key, or "" if the provider requires none.
        settings: The configuration, which supplies the timeout, the context size and the built-in model's
            thread count.

    Raises:
        ModelError: The model name, base URL, API key or proxy configuration is missing or invalid.
    """
    if get_profile(choice).is_embedded:
        from agent.models.builtin import BuiltinModel

        return BuiltinModel(choice, settings)
    endpoint = resolve_endpoint(choice, key, settings)
    if not endpoint.choice.model:
        raise ModelError(
            f"No model name is set for {endpoint.label}. "
            "Enter one in the sidebar, or set --model or THOUGHTLINE_MODEL."
        )
    return _get_adapter(endpoint)


def list_models(choice: ModelChoice, key: str, settings: Settings) -> list[str]:
    """Return the names of the provider's models.

    Args:
        choice: The provider and base URL. Its model name may be empty.
        key: The API key, or "" if the provider requires none.
        settings: The configuration, which supplies the timeout.

    Raises:
        ModelError: The endpoint is invalid, or the request failed.
    """
    if get_profile(choice).is_embedded:
        return list(get_profile(choice).models)
    return _get_adapter(resolve_endpoint(choice, key, settings)).list_models()


def check_connection(choice: ModelChoice, key: str, settings: Settings) -> str:
    """Send one minimal request, and return a success message for the user.

    Args:
        choice: The model to test.
        key: The API key, or "" if the provider requires none.
        settings: The configuration, which supplies the timeout.

    Raises:
        ModelError: The endpoint is invalid, or the request failed.
    """
    request = Request("", [Message("user", "Reply with the word OK.")], max_tokens=16)
    for _ in connect(choice, key, settings).stream(request):
        pass
    return f"{get_profile(choice).subject} works: {choice.model} answered a test request."


def warm_up_model(choice: ModelChoice, key: str, settings: Settings) -> None:
    """Import the SDK or load the weights in a background thread, to reduce the first request's latency.

    Args:
        choice: The model that the first request will use.
        key: The API key, or "" if the provider requires none.
        settings: The resolved settings, which must equal the first request's, or that request creates another
            adapter.
    """

    def initialize_model() -> None:
        with suppress(Exception):  # The first request raises the same error, and reports it.
            model = connect(choice, key, settings)
            if hasattr(model, "preload_weights"):
                model.preload_weights()

    threading.Thread(target=initialize_model, name="warm-up", daemon=True).start()


def _get_adapter(endpoint: Endpoint) -> RemoteModel:
    from agent.models.adapter_registry import adapter_registry  # Keeps cachetools out of startup.

    return adapter_registry.get_or_create_adapter(endpoint)
