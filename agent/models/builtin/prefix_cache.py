"""Save the KV cache of a fixed prompt prefix on disk, so that the prefix is prefilled only once."""

import hashlib
import uuid
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import httpx2

from agent.models.base import Request
from agent.models.builtin.download import get_cache_directory

MAX_SAVED_STATES = 16  # Each saved state takes 40 to 190 MB.
SLOT_ACTION_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class FewShotRequest(Request):
    """A request whose system prompt and first `example_message_count` messages are a cached prefix.

    The prefix is saved on disk, so it must contain no user question or tool result.
    """

    example_message_count: int = 0


def get_prefix_cache_directory() -> Path:
    """Return the directory in which llama.cpp saves slot states."""
    return get_cache_directory() / "openings"


class PrefixCache:
    """An LRU cache of slot states on disk. A failure only costs a prefill, so none is raised.

    Args:
        model_path: The GGUF file's path. The path, size and modification time are part of each cache key.
        server_url: The origin of the llama.cpp server, without "/v1".
        api_key: The key that the server was started with.
    """

    def __init__(self, model_path: Path, server_url: str, api_key: str) -> None:
        stat = model_path.stat()
        self._model_fingerprint = f"{model_path} {stat.st_size} {stat.st_mtime_ns} {version('xllamacpp')}"
        self._http_client = httpx2.Client(
            base_url=server_url,
            headers={"Authorization": f"Bearer {api_key}"},
            trust_env=False,
            timeout=SLOT_ACTION_TIMEOUT_SECONDS,
        )

    def restore_state(self, prefix: str, slot_index: int) -> bool:
        """Load a saved state into a slot, and return whether that succeeded.

        Args:
            prefix: The text that the state was saved under.
            slot_index: The slot to overwrite. The caller must have acquired it.
        """
        state_path = self._get_state_path(prefix)
        with suppress(OSError, httpx2.HTTPError):
            if state_path.exists():
                self._post_slot_action("restore", slot_index, state_path)
                state_path.touch()
                return True
        return False

    def save_state(self, prefix: str, slot_index: int) -> None:
        """Save a slot's state atomically, and evict the least recently used beyond MAX_SAVED_STATES.

        Args:
            prefix: The text that the slot has prefilled.
            slot_index: The slot to save. The caller must have acquired it.
        """
        directory = get_prefix_cache_directory()
        temporary_path = directory / f"{uuid.uuid4().hex}.partial"
        with suppress(OSError, httpx2.HTTPError):
            try:
                directory.mkdir(parents=True, exist_ok=True)
                self._post_slot_action("save", slot_index, temporary_path)
                temporary_path.replace(self._get_state_path(prefix))
            finally:
                temporary_path.unlink(missing_ok=True)
            state_paths = sorted(directory.iterdir(), key=lambda path: -path.stat().st_mtime)
            for stale_path in state_paths[MAX_SAVED_STATES:]:
                stale_path.unlink()

    def close(self) -> None:
        """Close the HTTP client. The saved states remain on disk."""
        self._http_client.close()

    def _post_slot_action(self, action: str, slot_index: int, state_path: Path) -> None:
        body = {"filename": state_path.name}
        response = self._http_client.post(f"/slots/{slot_index}", params={"action": action}, json=body)
        response.raise_for_status()

    def _get_state_path(self, prefix: str) -> Path:
        digest = hashlib.sha256(f"{self._model_fingerprint}\n{prefix}".encode(errors="replace")).hexdigest()
        return get_prefix_cache_directory() / f"{digest[:32]}.state"
