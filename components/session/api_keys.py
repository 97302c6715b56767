"""API keys entered in the sidebar. They are held in this process's memory only, until an idle timeout."""

import threading
import time

from cachetools import TTLCache

from agent.errors import LimitError

IDLE_TIMEOUT_SECONDS = 8 * 3600
MAX_BROWSERS = 2_000
MAX_KEYS_PER_BROWSER = 16
MAX_KEY_CHARACTERS = 4_096

ApiKeyScope = tuple[str, str]  # The provider and base URL to which a key may be sent.
ApiKeysByScope = dict[ApiKeyScope, str]


class ApiKeyCache:
    """A thread-safe cache of each browser's keys. When it is full, the least recently used are evicted."""

    def __init__(self) -> None:
        # Wall-clock time, since the monotonic clock stops while a laptop is suspended.
        self._keys_by_client = TTLCache[str, ApiKeysByScope](MAX_BROWSERS, IDLE_TIMEOUT_SECONDS, time.time)
        self._lock = threading.Lock()

    def get_keys(self, client_id: str) -> ApiKeysByScope:
        """Return a copy of the keys of `client_id`, and restart their idle timeout."""
        with self._lock:
            keys = self._read_keys(client_id)
            self._write_keys(client_id, keys)
            return keys.copy()

    def set_key(self, client_id: str, scope: ApiKeyScope, key: str) -> None:
        """Store a key. Beyond MAX_KEYS_PER_BROWSER, the client's oldest key is evicted.

        Args:
            client_id: The client's id, which identifies one owner in one browser.
            scope: The provider and base URL. Any previous key for this provider and base URL is replaced.
            key: The secret, or "" to delete the previous one.

        Raises:
            LimitError: `key` is longer than MAX_KEY_CHARACTERS.
        """
        if len(key) > MAX_KEY_CHARACTERS:
            raise LimitError(
                f"The API key is too long: at most {MAX_KEY_CHARACTERS:,} characters are allowed, "
                f"got {len(key):,}. Copy only the key, and paste it again."
            )
        with self._lock:
            keys = self._read_keys(client_id)
            keys.pop(scope, None)
            if key:
                keys[scope] = key
            self._write_keys(client_id, dict(list(keys.items())[-MAX_KEYS_PER_BROWSER:]))

    def close(self) -> None:
        """Discard all keys."""
        with self._lock:
            self._keys_by_client.clear()

    def _read_keys(self, client_id: str) -> ApiKeysByScope:
        self._keys_by_client.expire()  # A read alone would leave expired secrets in memory.
        return self._keys_by_client.get(client_id, {})

    def _write_keys(self, client_id: str, keys: ApiKeysByScope) -> None:
        """Renew the TTL by reassignment. A client with no keys has no entry, so it causes no eviction."""
        if keys:
            self._keys_by_client[client_id] = keys
        else:
            self._keys_by_client.pop(client_id, None)
