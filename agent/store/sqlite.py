"""The SQLite backend: one file in the home directory."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    LargeBinary,
    Select,
    Table,
    cast,
    column,
    create_engine,
    event,
    func,
    select,
    table,
)
from sqlalchemy.dialects.sqlite import insert

from agent.errors import StoreError
from agent.store.database import DATABASE_TIMEOUT_SECONDS, MAX_CONNECTIONS, Database
from agent.store.schema import entries

# With a write-ahead log, synchronous=NORMAL preserves commits across a process crash without an fsync.
# On macOS, a flush reaches the disk only with fullfsync.
PRAGMAS = "PRAGMA synchronous=NORMAL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"
_search_table = table("search", column("rowid"), column("search"))


class SQLite(Database):
    """A database file at `path`, created if missing. Error messages refer to it as `label`."""

    BEGIN_STATEMENT = "BEGIN IMMEDIATE"
    SEARCH_INDEX_STATEMENTS = (
        "CREATE VIRTUAL TABLE search USING fts5"
        "(words, content=entries, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
        "CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN"
        " INSERT INTO search (rowid, words) VALUES (new.id, new.words); END",
        "CREATE TRIGGER entry_deleted AFTER DELETE ON entries BEGIN"
        " INSERT INTO search (search, rowid, words) VALUES ('delete', old.id, old.words); END",
    )

    def __init__(self, path: Path, label: str) -> None:
        self.name, self._path, self._label = f"The database {label}", path, label
        self._write_lock = threading.Lock()
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                path.touch(mode=0o600)
        except OSError as error:
            raise self._build_write_error(error.strerror) from None
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": DATABASE_TIMEOUT_SECONDS},
            isolation_level="AUTOCOMMIT",
            pool_size=MAX_CONNECTIONS,
            max_overflow=0,
        )
        event.listen(self.engine, "connect", lambda connection, _: connection.executescript(PRAGMAS))

    @contextmanager
    def open_write_connection(self) -> Iterator[Connection]:
        # Writers block on a lock, because SQLite's busy handler polls with sleeps, which adds latency.
        if not self._write_lock.acquire(timeout=3 * DATABASE_TIMEOUT_SECONDS):
            raise self.build_lock_error()
        try:
            with self.open_read_connection() as connection:
                yield connection
        finally:
            self._write_lock.release()

    @contextmanager
    def open_durable_connection(self) -> Iterator[Connection]:
        with self.open_write_connection() as connection:
            connection.exec_driver_sql("PRAGMA synchronous=FULL")
            try:
                yield connection
            finally:
                connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    def translate_error(self, error: Any) -> StoreError:
        match _get_primary_result_code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return self.build_lock_error()
            case sqlite3.SQLITE_FULL:
                return StoreError(f"The disk that holds {self._label} is full. Free some space, and retry.")
            case sqlite3.SQLITE_IOERR:
                return StoreError(
                    f"The disk that holds {self._label} is full or failing. Free some space, and retry."
                )
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return self._build_write_error(error)
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return StoreError(
                    f"{self.name} is damaged ({error}). Restore a backup, or move the file to start empty."
                )
        return StoreError(f"{self.name} rejected a statement ({error}). Retry. If it recurs, report it.")

    def build_insert(self, table: Table) -> Any:
        return insert(table)

    def count_bytes(self, text: ColumnElement[str]) -> ColumnElement[int]:
        return func.length(cast(text, LargeBinary))

    def acquire_global_lock(self, connection: Connection) -> None:
        """Do nothing: BEGIN IMMEDIATE already holds the database's only write lock."""

    def select_chats_by_prefix(self, prefix: str) -> Select[str]:
        matching_entry_ids = select(_search_table.c.rowid).where(_search_table.c.search.match(f'"{prefix}"*'))
        return select(entries.c.chat_id).where(entries.c.id.in_(matching_entry_ids))

    def find_conflicting_tables(self, table_names: set[str]) -> set[str]:
        return table_names

    def configure_database(self) -> None:
        deadline = time.monotonic() + DATABASE_TIMEOUT_SECONDS
        with self.open_write_connection() as connection:
            while True:
                try:
                    connection.connection.cursor().execute("PRAGMA journal_mode=WAL").close()
                    return
                except sqlite3.Error as error:
                    # This PRAGMA ignores the busy timeout while another process changes the journal mode.
                    if _get_primary_result_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise self.translate_error(error) from None
                    time.sleep(0.01)

    @contextmanager
    def begin_migration(self) -> Iterator[Connection]:
        with self.open_write_connection() as connection:
            connection.detach()  # With foreign keys off, it must not return to the pool.
            # SQLite alters a table by copying and dropping it, which would cascade to referencing rows.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.exec_driver_sql(self.BEGIN_STATEMENT)
            yield connection
            connection.commit()

    def create_backup(self, version: int) -> None:
        backup_path = self._path.with_suffix(f".v{version}-{time.strftime('%Y%m%d-%H%M%S')}.backup")
        try:
            backup_path.touch(mode=0o600)
            with (
                closing(sqlite3.connect(self._path)) as source,
                closing(sqlite3.connect(backup_path)) as destination,
            ):
                source.backup(destination)
        except OSError as error:
            raise self._build_write_error(error.strerror) from None
        except sqlite3.Error as error:
            backup_path.unlink()
            raise self.translate_error(error) from None

    def open_backups(self) -> list[Database]:
        paths = self._path.parent.glob(f"{self._path.stem}.v*.backup")
        return [SQLite(path, path.name) for path in paths]

    def reclaim_space(self) -> None:
        # VACUUM needs free disk space and is optional, so a failure is ignored.
        with suppress(StoreError), self.open_write_connection() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def erase_deleted_rows(self) -> None:
        with self.open_write_connection() as connection:
            # FTS5 retains deleted terms until its segments merge, and the write-ahead log retains old pages.
            connection.exec_driver_sql("INSERT INTO search (search) VALUES ('optimize')")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def _build_write_error(self, cause: object) -> StoreError:
        return StoreError(
            f"Cannot write to {self._label} ({cause}). "
            "Make its directory writable, or set THOUGHTLINE_HOME to one that is."
        )


def _get_primary_result_code(error: Any) -> int:
    """Return the lowest byte of the extended result code of `error`."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
