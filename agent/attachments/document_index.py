"""A document's pages, and a full-text index of its passages, in one SQLite file."""

import sqlite3
import unicodedata
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from agent.attachments.document_reader import DocumentPage, read_pages, split_into_chunks
from agent.attachments.schema import Attachment, AttachmentContents, ProgressCallback
from agent.errors import FileError, ToolError
from agent.text import tokenization
from agent.text.formatting import format_count

MAX_PASSAGE_CHARACTERS = 900
MAX_QUERY_TERMS = 64
REINDEX_TIMEOUT_SECONDS = 300
# Increment this when tokenization.extract_stems changes: an index with any other version is rebuilt.
TOKENIZER_VERSION = 1
SCHEMA = """
    CREATE TABLE pages (number INTEGER PRIMARY KEY, unit TEXT, heading TEXT);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, page INTEGER, text TEXT);
    CREATE INDEX by_page ON passages (page);
    CREATE VIRTUAL TABLE words USING fts5 (terms, content = '', tokenize = 'ascii');
"""
SELECT_PASSAGES = "SELECT unit, page, heading, text FROM passages JOIN pages ON number = page"


class Passage(NamedTuple):
    """A chunk of a document's text, with its citation."""

    citation: str  # Such as "handbook.pdf, page 3".
    text: str


def build_index(
    name: str, data: bytes, index_path: Path, on_progress: ProgressCallback
) -> AttachmentContents:
    """Extract a document's text, and write its passages and their FTS5 index.

    Args:
        name: The file name, for its suffix and for error messages.
        data: The whole file.
        index_path: The index file to create.
        on_progress: The progress callback, which receives the completed fraction, from 0 to 1.

    Raises:
        FileError: The document is corrupt or encrypted, or has no text.
        LimitError: It exceeds a limit on pages or uncompressed size.
        OSError: The index cannot be written.
    """
    pages = read_pages(name, data, lambda fraction: on_progress(fraction / 2))
    blank_page_count = sum(not page.text.strip() for page in pages)
    if blank_page_count == len(pages):
        raise FileError(
            f"{name} has no text: it looks scanned. Run it through OCR, and attach the result."
            if name.lower().endswith(".pdf")
            else f"{name} has no text. Attach a file that does; images are not read."
        )
    try:
        _write_index(pages, index_path, lambda fraction: on_progress(0.5 + fraction / 2))
    except sqlite3.OperationalError as error:
        raise OSError(error) from None
    blank_page_note = (
        f". {format_count(blank_page_count, 'page')} with no text (blank or scanned) cannot be searched"
        if blank_page_count
        else ""
    )
    return AttachmentContents(summary=format_count(len(pages), pages[0].unit) + blank_page_note)


def search_passages(file: Attachment, query: str, limit: int) -> list[Passage]:
    """Return the passages that match `query`, in BM25 order.

    Args:
        file: A document attachment.
        query: Free text. A passage matches if it has any of the first MAX_QUERY_TERMS stems.
        limit: The maximum number of passages.

    Raises:
        ToolError: The index is missing or corrupt.
    """
    _rebuild_stale_index(file)
    match_expression = " OR ".join(
        f'"{term}"' for term in list(dict.fromkeys(tokenization.extract_stems(query)))[:MAX_QUERY_TERMS]
    )
    ranking_query = "SELECT rowid AS hit, rank FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
    statement = f"{SELECT_PASSAGES} JOIN ({ranking_query}) ON hit = id ORDER BY rank"
    return list(_iterate_query(file, statement, (match_expression, limit))) if match_expression else []


def read_document_page(file: Attachment, page: int) -> Passage | None:
    """Return the text of one page, or None if the page is blank or does not exist.

    Args:
        file: A document attachment.
        page: The page or part number, from 1.

    Raises:
        ToolError: The index is missing or corrupt.
    """
    passages = list(_iterate_query(file, f"{SELECT_PASSAGES} WHERE page = ? ORDER BY id", (str(page),)))
    return (
        Passage(passages[0].citation, "\n".join(passage.text for passage in passages)) if passages else None
    )


def iterate_passages(file: Attachment) -> Generator[Passage]:
    """Yield the passages of the document `file` in order.

    Raises:
        ToolError: The index is missing or corrupt.
    """
    return _iterate_query(file, f"{SELECT_PASSAGES} ORDER BY id", ())


def count_passages(file: Attachment) -> int:
    """Return the number of passages in the document `file`, in constant time.

    Raises:
        ToolError: The index is missing or corrupt.
    """
    with _open_index(file) as connection:
        return int(connection.execute("SELECT max(id) FROM passages").fetchone()[0])


def _write_index(pages: list[DocumentPage], index_path: Path, on_progress: ProgressCallback) -> None:
    with closing(sqlite3.connect(index_path)) as connection, connection:
        connection.executescript(SCHEMA)
        for page_number, page in enumerate(pages, 1):
            connection.execute("INSERT INTO pages VALUES (?, ?, ?)", (page_number, page.unit, page.heading))
            for text in filter(
                None, split_into_chunks(unicodedata.normalize("NFC", page.text), MAX_PASSAGE_CHARACTERS)
            ):
                connection.execute("INSERT INTO passages VALUES (NULL, ?, ?)", (page_number, text))
        _index_stems(connection, on_progress)


def _index_stems(connection: sqlite3.Connection, on_progress: ProgressCallback) -> None:
    [passage_count] = connection.execute("SELECT count(*) FROM passages").fetchone()
    connection.execute("INSERT INTO words (words) VALUES ('delete-all')")
    for passage_id, heading, text in connection.execute(
        "SELECT id, heading, text FROM passages JOIN pages ON number = page"
    ):
        terms = " ".join(tokenization.extract_stems(f"{heading} {text}"))
        connection.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (passage_id, terms))
        if passage_id % 150 == 0:
            on_progress(passage_id / passage_count)
    connection.execute(f"PRAGMA user_version = {TOKENIZER_VERSION}")


def _rebuild_stale_index(file: Attachment) -> None:
    """Reindex the stored passages if the index has a different TOKENIZER_VERSION."""
    with _open_index(file) as connection:
        if connection.execute("PRAGMA user_version").fetchone() != (TOKENIZER_VERSION,):
            _index_stems(connection, lambda _: None)


@contextmanager
def _open_index(file: Attachment) -> Iterator[sqlite3.Connection]:
    uri = f"{file.index_path.absolute().as_uri()}?mode=rw"
    try:
        with (
            closing(sqlite3.connect(uri, timeout=REINDEX_TIMEOUT_SECONDS, uri=True)) as connection,
            connection,
        ):
            yield connection
    except sqlite3.DatabaseError as error:
        raise ToolError(
            f"The index of {file.name} failed ({error}). Remove the file, and attach it again."
        ) from None


def _iterate_query(file: Attachment, statement: str, parameters: tuple[object, ...]) -> Generator[Passage]:
    with _open_index(file) as connection:
        for unit, page, heading, text in connection.execute(statement, parameters):
            yield Passage(f"{file.name}, {unit} {page}" + (f" ({heading})" if heading else ""), text)
