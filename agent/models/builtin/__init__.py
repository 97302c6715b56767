"""The built-in model: a GGUF file that llama.cpp runs locally, with no API key."""

from collections.abc import Generator

from agent.events import Delta, Progress
from agent.models.base import Reply, Request, apply_sampling_defaults
from agent.models.builtin import download
from agent.models.builtin.server import DEFAULT_CONTEXT_TOKENS, SLOT_COUNT, get_or_start_server
from agent.settings import Settings
from agent.values import ModelChoice


class BuiltinModel:
    """The adapter for a local GGUF file. All instances for one file share one server.

    Args:
        choice: The model and its request parameters. Its `model` is the name of a built-in model or the path
            of a .gguf file.
        settings: The configuration, which supplies the context size and the thread count.

    Raises:
        ModelError: The model name is unknown, or the file does not exist.
    """

    concurrency = SLOT_COUNT

    def __init__(self, choice: ModelChoice, settings: Settings) -> None:
        self.context_tokens = settings.context_tokens or DEFAULT_CONTEXT_TOKENS
        self._choice, self._settings = choice, settings
        self._model_path = download.resolve_model_path(choice.model)

    def preload_weights(self) -> None:
        """Start the server in the background if the file exists. Only a request triggers a download."""
        if self._model_path.exists():
            get_or_start_server(self._model_path, self._settings)

    def stream(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        """Implement `Model.stream` for `request`, downloading and loading the model first if necessary.

        Raises:
            ModelError: The download, the server's startup or the request failed.
        """
        server = get_or_start_server(self._model_path, self._settings)
        return (yield from server.stream(apply_sampling_defaults(request, self._choice)))
