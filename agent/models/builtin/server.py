"""Manage one llama.cpp server process for each model file, shared by all runs."""

import json
import secrets
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path
from subprocess import DEVNULL, PIPE

from agent.errors import ModelError
from agent.events import Delta, Progress
from agent.models.base import Message, Reply, Request
from agent.models.builtin import download
from agent.models.builtin.client import SlotChatModel
from agent.models.builtin.fair_queue import PROGRESS_INTERVAL_SECONDS, FairQueue
from agent.models.builtin.prefix_cache import FewShotRequest, PrefixCache, get_prefix_cache_directory
from agent.models.builtin.slots import SlotPool
from agent.models.endpoint import Endpoint
from agent.settings import Settings
from agent.values import ModelChoice

DEFAULT_CONTEXT_TOKENS = 4096
SLOT_COUNT = 3  # For the agent's first request, its later requests, and a concurrent baseline run.
REQUEST_TIMEOUT_SECONDS = 600  # Inference is slow under CPU load, and a retry would be no faster.
LOADING_PROGRESS = Progress(text="Loading the built-in model")
WORKER_SCRIPT_PATH = Path(__file__).with_name("server_worker.py")


class LlamaServer:
    """One server process. It starts in a background thread, so startup continues if a request is cancelled.

    Args:
        model_path: The GGUF file. It is downloaded if it does not exist.
        settings: The configuration, which supplies the context size and the thread count.
    """

    def __init__(self, model_path: Path, settings: Settings) -> None:
        self._error_message = ""
        self._process: subprocess.Popen[str] | None = None
        self._queue, self._slot_pool = FairQueue(SLOT_COUNT), SlotPool(SLOT_COUNT)
        self._progress = LOADING_PROGRESS
        self._startup_finished = threading.Event()
        self._resources = ExitStack()  # Owned by the startup thread until `_startup_finished` is set.
        self._close_lock = threading.Lock()
        threading.Thread(target=self._start_server, args=(model_path, settings), daemon=True).start()

    def is_terminated(self) -> bool:
        """Return whether startup failed, the server was closed, or its process exited."""
        return bool(self._error_message) or (self._process is not None and self._process.poll() is not None)

    def stream(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        """Wait for startup and for a free slot, yielding progress, then stream the reply to `request`.

        Raises:
            ModelError: Startup or the request failed, or the server was closed.
        """
        while not self._startup_finished.is_set():
            yield self._progress
            self._startup_finished.wait(PROGRESS_INTERVAL_SECONDS)
        if self._error_message:
            raise ModelError(self._error_message)
        ticket = self._queue.enqueue_request(request.owner)
        try:
            yield from self._queue.wait_for_slot(ticket)
            return (yield from self._serve_request(request))
        finally:
            self._queue.remove_ticket(ticket)

    def close(self) -> None:
        """Terminate the process and close its clients. During startup, this is deferred until it ends."""
        with self._close_lock:
            self._error_message = "The built-in model's server was closed. Send the request again."
            if self._startup_finished.is_set():
                self._resources.close()

    def _serve_request(self, request: Request) -> Generator[Delta | Progress, None, Reply]:
        example_count = request.example_message_count if isinstance(request, FewShotRequest) else 0
        examples = request.messages[:example_count]
        prefix = _serialize_prompt(request.system, examples)
        prompt = _serialize_prompt(request.system, request.messages)
        with self._slot_pool.acquire_slot(prefix, prompt) as slot:
            client = self._slot_clients[slot.index]
            if examples and not slot.prompt.startswith(prefix):
                slot.prompt = ""
                if not self._prefix_cache.restore_state(prefix, slot.index):
                    # A placeholder question keeps the user's text out of the saved state.
                    prefill_request = Request(request.system, [*examples, Message("user", "?")], max_tokens=1)
                    with closing(client.stream(prefill_request)) as events:
                        yield from (event for event in events if isinstance(event, Progress))
                    self._prefix_cache.save_state(prefix, slot.index)
            slot.prompt = prompt
            return (yield from client.stream(request))

    def _start_server(self, model_path: Path, settings: Settings) -> None:
        try:
            if not model_path.exists():
                download.download_model(model_path, self._set_progress)
            self._set_progress(LOADING_PROGRESS)
            api_key = secrets.token_urlsafe(32)
            self._process, url = _launch_worker(model_path, api_key, settings)
            self._resources.enter_context(self._process)  # On exit, closes the pipes and reaps the process.
            self._resources.callback(self._process.kill)
            choice = ModelChoice("builtin", model_path.stem, f"{url}/v1")
            endpoint = Endpoint(choice, api_key, REQUEST_TIMEOUT_SECONDS)
            self._slot_clients = [SlotChatModel(endpoint, index) for index in range(SLOT_COUNT)]
            self._prefix_cache = PrefixCache(model_path, url, api_key)
            for client in self._slot_clients:
                self._resources.callback(client.close)
            self._resources.callback(self._prefix_cache.close)
        except ModelError as error:
            self._error_message = str(error)
        except Exception as error:
            self._error_message = (
                f"Could not load the model {model_path} ({error}). It may be corrupt or too large for the "
                "available memory: delete it and download it again, or choose another model."
            )
        finally:
            with self._close_lock:
                self._startup_finished.set()
                if self._error_message:
                    self._resources.close()

    def _set_progress(self, progress: Progress) -> None:
        self._progress = progress


class LlamaServerRegistry:
    """The servers of this process, by model file. Thread-safe."""

    def __init__(self) -> None:
        self._servers: dict[Path, LlamaServer] = {}
        self._lock = threading.Lock()

    def get_or_start_server(self, model_path: Path, settings: Settings) -> LlamaServer:
        """Return a server, which may still be starting. A terminated one is replaced.

        Args:
            model_path: The GGUF file, which identifies the server.
            settings: The resolved settings, used only if a new server is started.
        """
        with self._lock:
            if model_path not in self._servers or self._servers[model_path].is_terminated():
                self._servers[model_path] = LlamaServer(model_path, settings)
            return self._servers[model_path]

    def close(self) -> None:
        """Close and remove every server. Later lookups start new ones."""
        with self._lock:
            while self._servers:
                _, server = self._servers.popitem()
                server.close()


def _serialize_prompt(system: str, messages: list[Message]) -> str:
    """Return a string for prefix comparison. NUL terminators preserve the message boundaries."""
    return "".join(f"{text}\0" for text in (system, *(message.text for message in messages)))


def _launch_worker(model_path: Path, api_key: str, settings: Settings) -> tuple[subprocess.Popen[str], str]:
    """Start the worker, wait until it listens, and return its process and its URL."""
    options = {
        "model_path": str(model_path),
        "api_key": api_key,
        "slot_count": SLOT_COUNT,
        "context_tokens": settings.context_tokens or DEFAULT_CONTEXT_TOKENS,
        "thread_count": settings.threads,
        "state_directory": str(get_prefix_cache_directory()),
    }
    command = [sys.executable, "-P", str(WORKER_SCRIPT_PATH)]
    process = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
    assert process.stdin and process.stdout
    print(json.dumps(options), file=process.stdin, flush=True)
    if url := process.stdout.readline().strip():
        return process, url
    process.communicate()
    raise RuntimeError(f"llama.cpp exited with status {process.returncode}")


server_registry = LlamaServerRegistry()
get_or_start_server = server_registry.get_or_start_server
