"""Copy a SQLite file, and describe its tables."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agent.attachments.databases import describe_tables
from agent.attachments.schema import AttachmentContents, ProgressCallback
from agent.errors import FileError, ToolError
from agent.text.file_decoding import build_corrupt_file_error
from agent.text.formatting import format_count


def read_snapshot(name: str, path: Path) -> bytes:
    """Return a database's content, including the rows in its write-ahead log.

    Args:
        name: The file name for the error message.
        path: The database, which another program may have open.

    Raises:
        FileError: The database is locked or corrupt.
    """
    if not Path(f"{path}-wal").exists():
        return path.read_bytes()
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return database.serialize()
    except sqlite3.Error as error:
        raise FileError(f"Could not read {name}: {error}. Close the program that uses it.") from None


def build_index(
    name: str, data: bytes, index_path: Path, on_progress: ProgressCallback
) -> AttachmentContents:
    """Store a copy of a SQLite database, and return its schema.

    Args:
        name: The file name for error messages.
        data: The whole database.
        index_path: The file to copy it to.
        on_progress: An unused progress callback. All index builders have the same signature.

    Raises:
        FileError: The database is corrupt or encrypted, or has no tables.
    """
    index_path.write_bytes(data)
    try:
        tables = describe_tables("SQLite", str(index_path))
    except ToolError:
        raise build_corrupt_file_error(name, "an unencrypted SQLite database") from None
    if not tables:
        raise FileError(f"{name} has no tables. Attach a database with at least one table.")
    return AttachmentContents(summary=format_count(len(tables), "table"), tables=tables)
