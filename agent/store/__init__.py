"""Chats, runs and events, in SQLite or PostgreSQL. SQLAlchemy is imported only when a store is opened."""

import atexit
import os
import threading
from typing import TYPE_CHECKING

from agent.settings import Settings

if TYPE_CHECKING:
    from agent.store.store import Store

DATABASE_FILE = "thoughtline.db"


class StoreRegistry:
    """The open stores: one for each pair of home directory and database URL."""

    def __init__(self) -> None:
        self._stores: dict[tuple[str, str], Store] = {}
        self._lock = threading.Lock()

    def open_store(self, settings: Settings) -> Store:
        """Return the store for `settings`. The first call opens it and deletes killed processes' data.

        Raises:
            StoreError: If the database is unreachable, corrupt, another program's or of a newer format.
        """
        from agent.store.scratch import delete_abandoned_directories
        from agent.store.store import Store
        from agent.store.versioning import open_database

        url = settings.database_url.get_secret_value() if settings.database_url else ""
        key = (str(settings.home), url)
        with self._lock:
            store = self._stores.get(key)
            if store is None:
                database = open_database(url, settings.home / DATABASE_FILE, hide_directory=settings.shared)
                store = self._stores[key] = Store(database, settings.home)
                store.delete_abandoned_chats()
                delete_abandoned_directories()
            return store

    def close(self) -> None:
        """Close and unregister every store. A later `open_store` call opens a new one."""
        # Without the lock, so that process exit never waits for a thread that is opening a database.
        while self._stores:
            _, store = self._stores.popitem()
            store.database.close()


_store_registry = StoreRegistry()


def open_store(settings: Settings) -> Store:
    """Return the process-wide store for `settings`, opening it on first use.

    Raises:
        StoreError: If the database is unreachable, corrupt, another program's or of a newer format.
    """
    return _store_registry.open_store(settings)


def has_store(settings: Settings) -> bool:
    """Return whether `settings` names a database URL or an existing SQLite file, without creating one."""
    return bool(settings.database_url) or os.path.exists(settings.home / DATABASE_FILE)


@atexit.register
def close_stores() -> None:
    """Close every store. This checkpoints SQLite's write-ahead log, so the file can be copied alone."""
    _store_registry.close()
