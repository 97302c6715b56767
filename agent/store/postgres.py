"""The PostgreSQL backend, for several processes that share one database."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Select,
    Table,
    cast,
    column,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects.postgresql import TSQUERY, insert

from agent.errors import StoreError
from agent.store.database import DATABASE_TIMEOUT_SECONDS, MAX_CONNECTIONS, Database
from agent.store.schema import entries, metadata

URL_VARIABLE = "THOUGHTLINE_DATABASE_URL"
ADVISORY_LOCK_ID = int.from_bytes(b"thoughtl")
# Bypasses PostgreSQL's text parser, so that a search has the same results as in SQLite.
TSVECTOR_EXPRESSION = "array_to_tsvector(string_to_array(words, ' '))"


class PostgreSQL(Database):
    """A database on a PostgreSQL server, accessed through psycopg."""

    BEGIN_STATEMENT = "BEGIN ISOLATION LEVEL READ COMMITTED"
    SEARCH_INDEX_STATEMENTS = (
        f"ALTER TABLE entries ADD COLUMN search tsvector GENERATED ALWAYS AS ({TSVECTOR_EXPRESSION}) STORED",
        "CREATE INDEX search ON entries USING gin (search)",
    )
    name = f"The database at {URL_VARIABLE}"

    def __init__(self, url: str) -> None:
        parsed_url = _parse_url(url)
        timeout_options = {
            "connect_timeout": int(DATABASE_TIMEOUT_SECONDS),
            "tcp_user_timeout": int(DATABASE_TIMEOUT_SECONDS * 2000),
        }
        self.engine = create_engine(
            parsed_url,
            connect_args={
                name: value for name, value in timeout_options.items() if name not in parsed_url.query
            },
            client_encoding="utf8",
            isolation_level="AUTOCOMMIT",
            pool_size=MAX_CONNECTIONS,
            max_overflow=0,
            pool_pre_ping=True,  # Reconnects after a server restart, so that runs do not fail.
        )
        event.listen(self.engine, "connect", _set_session_timeouts)

    def translate_error(self, error: Any) -> StoreError:
        # A connection error has no SQLSTATE, and its message may contain the URL, so it is never shown.
        sqlstate, driver_message = error.sqlstate or "", str(error)
        if sqlstate in ("55P03", "40P01"):  # lock_not_available, deadlock_detected
            return self.build_lock_error()
        if sqlstate == "53100":  # disk_full
            return StoreError("The PostgreSQL server's disk is full. Free some space, and retry.")
        if sqlstate and not sqlstate.startswith(("08", "57P")):  # Not a connection error or a shutdown.
            reason = error.diag.message_primary
            return StoreError(
                f"PostgreSQL rejected a statement: {reason}. Check the database and its user's privileges."
            )
        if (
            "authentication" in driver_message
            or "password" in driver_message
            or "does not exist" in driver_message
        ):
            return StoreError(
                f"PostgreSQL rejected the user, password or database name. Correct {URL_VARIABLE}."
            )
        return StoreError(
            f"Cannot reach PostgreSQL. Check that it is running and that {URL_VARIABLE} is correct."
        )

    def build_insert(self, table: Table) -> Any:
        return insert(table)

    def count_bytes(self, text: ColumnElement[str]) -> ColumnElement[int]:
        return func.octet_length(text)

    def acquire_global_lock(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(ADVISORY_LOCK_ID)))

    def select_chats_by_prefix(self, prefix: str) -> Select[str]:
        has_prefix = column("search").bool_op("@@")(cast(f"'{prefix}':*", TSQUERY))
        # MATERIALIZED forces one index lookup. Otherwise the planner may scan the entries of each chat.
        matching_entries = select(entries.c.chat_id).where(has_prefix).cte().prefix_with("MATERIALIZED")
        return select(matching_entries.c.chat_id)

    def find_conflicting_tables(self, table_names: set[str]) -> set[str]:
        return table_names & metadata.tables.keys()

    def configure_database(self) -> None:
        """Do nothing: the server's configuration applies."""

    @contextmanager
    def begin_migration(self) -> Iterator[Connection]:
        with self.begin_transaction() as connection:
            # The timeout is long because another process may be migrating.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '10min'")
            self.acquire_global_lock(connection)
            yield connection

    def create_backup(self, version: int) -> None:
        """Do nothing: backups are the administrator's task, and a failed migration is rolled back."""

    def erase_deleted_rows(self) -> None:
        """Do nothing: autovacuum removes dead rows."""


def _parse_url(url: str) -> URL:
    with suppress(exc.ArgumentError, ValueError):
        parsed_url = make_url(url)
        if parsed_url.get_backend_name() in ("postgres", "postgresql") and "@" not in (parsed_url.host or ""):
            return parsed_url.set(drivername="postgresql+psycopg")
    raise StoreError(
        f"{URL_VARIABLE} is not a PostgreSQL URL. Set it to postgresql://USER:PASSWORD@HOST:5432/NAME, "
        "with %40 for an @ in the password, or unset it to use SQLite."
    )


def _set_session_timeouts(connection: Any, _: object) -> None:
    """Bound lock waits and idle transactions, so that a hung process cannot block the others forever."""
    timeout_milliseconds = int(DATABASE_TIMEOUT_SECONDS * 1000)
    connection.execute(
        f"SET lock_timeout = {timeout_milliseconds}; SET idle_in_transaction_session_timeout = '30s'"
    )
