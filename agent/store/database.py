"""The interface to a database: connections, transactions, and translation of driver errors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar

from sqlalchemy import ColumnElement, Connection, Engine, Select, Table, exc

from agent.errors import StoreError

DATABASE_TIMEOUT_SECONDS = 5.0  # For acquiring a lock, or connecting to a server.
MAX_CONNECTIONS = 10


class Database(ABC):
    """A connection pool in autocommit mode, the cheapest for one statement. See `begin_transaction`."""

    BEGIN_STATEMENT: ClassVar[str]
    SEARCH_INDEX_STATEMENTS: ClassVar[tuple[str, ...]]  # The DDL of the full-text index.
    name: str  # Appears in error messages, so it never contains a password.
    engine: Engine

    @contextmanager
    def open_read_connection(self) -> Iterator[Connection]:
        """Yield a connection from the pool.

        Raises:
            StoreError: If the pool times out, or the driver raises an error inside the block.
        """
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.TimeoutError:
            raise self.build_lock_error() from None
        except exc.DBAPIError as error:
            raise self.translate_error(error.orig) from None

    def open_write_connection(self) -> AbstractContextManager[Connection]:
        """Return a context manager for a connection that may write."""
        return self.open_read_connection()

    def open_durable_connection(self) -> AbstractContextManager[Connection]:
        """Like `open_write_connection`, but each commit is flushed to disk before it returns."""
        return self.open_write_connection()

    @contextmanager
    def begin_transaction(self) -> Iterator[Connection]:
        """Yield a connection in a transaction, which commits unless the block raises."""
        with self.open_write_connection() as connection:
            connection.exec_driver_sql(self.BEGIN_STATEMENT)
            yield connection
            connection.commit()

    def close(self) -> None:
        """Close the pooled connections."""
        self.engine.dispose()

    def open_backups(self) -> list[Database]:
        """Open the backups that `create_backup` wrote. The caller closes them."""
        return []

    def reclaim_space(self) -> None:  # noqa: B027  Optional: PostgreSQL has autovacuum.
        """Shrink the database after a migration."""

    def build_lock_error(self) -> StoreError:
        """Return the error for a timeout on a lock or on the connection pool."""
        return StoreError(f"{self.name} is locked or busy. Close any other program that uses it, and retry.")

    @abstractmethod
    def translate_error(self, error: Any) -> StoreError:
        """Return a StoreError that names the cause of the driver's `error` and the next step."""

    @abstractmethod
    def build_insert(self, table: Table) -> Any:
        """Return an INSERT into `table` that supports ON CONFLICT."""

    @abstractmethod
    def count_bytes(self, text: ColumnElement[str]) -> ColumnElement[int]:
        """Return an expression for the size of `text` as UTF-8."""

    @abstractmethod
    def acquire_global_lock(self, connection: Connection) -> None:
        """Acquire a database-wide mutex, which is held until the transaction on `connection` ends."""

    @abstractmethod
    def select_chats_by_prefix(self, prefix: str) -> Select[str]:
        """Return a query for the ids of chats with an indexed term that starts with `prefix`."""

    @abstractmethod
    def find_conflicting_tables(self, table_names: set[str]) -> set[str]:
        """Return the names in `table_names` that conflict with creating the schema."""

    @abstractmethod
    def configure_database(self) -> None:
        """Apply persistent settings. Called only once the database is known to be empty or Thoughtline's."""

    @abstractmethod
    def begin_migration(self) -> AbstractContextManager[Connection]:
        """Return a context manager for an exclusive transaction in which tables can be rebuilt."""

    @abstractmethod
    def create_backup(self, version: int) -> None:
        """Back up the database at format `version` before a migration, unless a server manages it."""

    @abstractmethod
    def erase_deleted_rows(self) -> None:
        """Remove residual copies of deleted rows from disk, unless a server manages the storage."""
