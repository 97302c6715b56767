"""Open a database, and create or migrate its schema. A rejected database is never written to."""

from pathlib import Path

from sqlalchemy import Connection, insert, inspect, select

from agent.errors import StoreError
from agent.store import schema
from agent.store.database import Database

MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")


def open_database(url: str, sqlite_path: Path, hide_directory: bool = False) -> Database:
    """Return a database whose schema is at FORMAT_VERSION.

    Args:
        url: A PostgreSQL URL, or "" for SQLite.
        sqlite_path: The file to open or create if `url` is empty.
        hide_directory: Whether error messages omit the file's directory, because visitors see them.

    Raises:
        StoreError: If the database is unreachable, corrupt, another program's or of a newer format.
    """
    database = _create_backend(url, sqlite_path, hide_directory)
    try:
        with database.open_read_connection() as connection:
            stored_version = _read_format_version(database, connection)
        database.configure_database()
        if stored_version != schema.FORMAT_VERSION:
            _create_or_upgrade_schema(database)
    except StoreError:
        database.close()
        raise
    return database


def _create_backend(url: str, sqlite_path: Path, hide_directory: bool) -> Database:
    if url:
        from agent.store.postgres import PostgreSQL

        return PostgreSQL(url)
    from agent.store.sqlite import SQLite

    return SQLite(sqlite_path, sqlite_path.name if hide_directory else str(sqlite_path))


def _read_format_version(database: Database, connection: Connection) -> int | None:
    """Return the stored format version, or None if the database is empty."""
    table_names = set(inspect(connection).get_table_names())
    if schema.version.name not in table_names:
        if not database.find_conflicting_tables(table_names):
            return None
        raise StoreError(
            f"{database.name} contains another program's tables and was not modified. "
            "Set THOUGHTLINE_HOME or THOUGHTLINE_DATABASE_URL to another location."
        )
    stored_version = connection.scalar(select(schema.version)) or ""
    if not stored_version.isdecimal():
        raise StoreError(f"{database.name} is damaged: it has no valid format version. Restore a backup.")
    if int(stored_version) > schema.FORMAT_VERSION:
        raise StoreError(
            f"{database.name} is from a newer Thoughtline (format {stored_version}, expected at most "
            f"{schema.FORMAT_VERSION}) and was not modified. Upgrade Thoughtline to open it."
        )
    return int(stored_version)


def _create_or_upgrade_schema(database: Database) -> None:
    with database.begin_migration() as connection:
        # Read again under the lock: another process may have migrated in the meantime.
        stored_version = _read_format_version(database, connection)
        if stored_version is None:
            schema.metadata.create_all(connection, checkfirst=False)
            for statement in database.SEARCH_INDEX_STATEMENTS:
                connection.exec_driver_sql(statement)
            connection.execute(insert(schema.version).values(version_num=str(schema.FORMAT_VERSION)))
        elif stored_version < schema.FORMAT_VERSION:
            database.create_backup(stored_version)
            _run_migrations(database, connection)
    if stored_version is not None and stored_version < schema.FORMAT_VERSION:
        database.reclaim_space()


def _run_migrations(database: Database, connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    try:
        command.upgrade(config, str(schema.FORMAT_VERSION))
    except Exception as error:
        raise StoreError(
            f"{database.name} could not be upgraded to format {schema.FORMAT_VERSION} "
            f"({getattr(error, 'orig', error)}) and was not modified. "
            "Reinstall the previous Thoughtline version, and report this error."
        ) from None
