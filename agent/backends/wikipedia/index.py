"""An immutable SQLite full-text index of pages, built on first use."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from agent.backends.wikipedia.page import WikipediaPage
from agent.errors import ToolError
from agent.text.proper_nouns import score_normalized_phrases
from agent.text.tokenization import extract_stems, normalize_text

INDEX_FORMAT_VERSION = 2  # Increment when the schema or the output of agent/text/tokenization.py changes.
MAX_SEARCH_RESULTS = 20
MAX_TITLE_MATCHES = 40
TITLE_WEIGHT = 3

SCHEMA_SQL = """
PRAGMA journal_mode = OFF;
CREATE TABLE pages (id INTEGER PRIMARY KEY, title TEXT, text TEXT, url TEXT, aliases TEXT, ambiguous INT);
CREATE TABLE names (name TEXT, id INT, PRIMARY KEY (name, id)) WITHOUT ROWID;
CREATE VIRTUAL TABLE search USING fts5(title, text, content='', tokenize='ascii');
"""
FULL_TEXT_SEARCH_SQL = f"""
SELECT pages.* FROM pages JOIN (
    SELECT rowid, bm25(search, {TITLE_WEIGHT}, 1) AS score FROM search WHERE search MATCH ?
    ORDER BY score LIMIT {MAX_SEARCH_RESULTS}
) AS hits ON id = hits.rowid ORDER BY score
"""
TITLE_LOOKUP_SQL = f"""
SELECT pages.* FROM json_each(?) AS requested
JOIN names ON name = requested.value JOIN pages ON pages.id = names.id
ORDER BY requested.key, length(title) LIMIT {MAX_TITLE_MATCHES}
"""


def build_index_path(index_directory: Path, source_path: Path, version: str) -> Path:
    """Return the path of the index for one version of a file of pages.

    Args:
        index_directory: The directory that holds all indexes.
        source_path: The absolute path of the file. Its hash is the prefix of all its indexes.
        version: A value that changes when the file's content does.
    """
    path_hash = hashlib.sha256(bytes(source_path)).hexdigest()[:16]
    return index_directory / f"{path_hash}.{version}-{INDEX_FORMAT_VERSION}.sqlite"


class PageIndex:
    """An `Encyclopedia` backed by SQLite FTS5, with BM25 ranking."""

    is_remote = False

    def __init__(self, path: Path, pages: Iterable[WikipediaPage]) -> None:
        """Open the index, building it first if necessary.

        Args:
            path: The index file.
            pages: The pages to index, consumed only if `path` does not exist.

        Raises:
            ToolError: The pages could not be read, or the index could not be written.
        """
        self._path = path
        if not path.exists():
            try:
                _build_index(path, pages)
            except (OSError, sqlite3.Error) as error:
                raise ToolError(
                    f"Could not write the search index ({error}). Check that THOUGHTLINE_HOME has room."
                ) from None

    def search_pages(self, query: str) -> list[WikipediaPage]:
        """Return the BM25 matches for any term of `query`, then the pages whose titles it contains."""
        match_expression = " OR ".join(f'"{term}"' for term in dict.fromkeys(extract_stems(query)))
        hits = self._select_pages(FULL_TEXT_SEARCH_SQL, match_expression) if match_expression else []
        titles = [normalize_text(query), *_extract_candidate_titles(query, min_score=0)]
        return [*hits, *self._find_pages_by_title(titles)]

    def find_mentioned_pages(self, text: str) -> list[WikipediaPage]:
        """Return the pages whose titles occur in `text` as likely proper nouns."""
        return self._find_pages_by_title(_extract_candidate_titles(text, min_score=0.5))

    def get_page(self, title: str) -> WikipediaPage | None:
        """Return the page that matches `title` after normalization, preferring an identical title."""
        pages = self._find_pages_by_title([normalize_text(title)])
        return min(pages, key=lambda page: page.title != title, default=None)

    def close(self) -> None:
        """Do nothing: each query opens and closes its own connection."""

    def _find_pages_by_title(self, normalized_titles: list[str]) -> list[WikipediaPage]:
        return self._select_pages(TITLE_LOOKUP_SQL, json.dumps(normalized_titles))

    def _select_pages(self, statement: str, parameter: str) -> list[WikipediaPage]:
        database_uri = f"{self._path.as_uri()}?immutable=1&mode=ro"
        try:
            with closing(sqlite3.connect(database_uri, uri=True)) as connection:
                rows = connection.execute(statement, (parameter,)).fetchall()
        except sqlite3.Error as error:
            raise ToolError(f"Could not read {self._path} ({error}). Delete it and start again.") from None
        return [
            WikipediaPage(title, text, url, tuple(json.loads(aliases)), bool(is_disambiguation))
            for _, title, text, url, aliases, is_disambiguation in rows
        ]


def _extract_candidate_titles(text: str, min_score: float) -> list[str]:
    phrase_scores = score_normalized_phrases(text)
    phrases = (phrase for phrase, score in phrase_scores.items() if score >= min_score)
    return sorted(phrases, key=lambda phrase: -phrase_scores[phrase])


def _build_index(path: Path, pages: Iterable[WikipediaPage]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The atomic rename ensures that no process reads a partial index.
    with tempfile.TemporaryDirectory(dir=path.parent) as temporary_directory:
        temporary_path = Path(temporary_directory) / path.name
        with closing(sqlite3.connect(temporary_path)) as connection, connection:
            connection.executescript(SCHEMA_SQL)
            for page_id, page in enumerate(pages):
                _insert_page(connection, page_id, page)
        temporary_path.replace(path)
    for stale_path in set(path.parent.glob(f"{path.name.split('.')[0]}.*")) - {path}:
        with suppress(OSError):
            stale_path.unlink()


def _insert_page(connection: sqlite3.Connection, page_id: int, page: WikipediaPage) -> None:
    row = (page_id, page.title, page.text, page.url, json.dumps(page.aliases), page.has_disambiguation_marker)
    connection.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", row)
    title_rows = [(title, page_id) for title in page.normalized_titles]
    connection.executemany("INSERT INTO names VALUES (?, ?)", title_rows)
    stems = (" ".join(extract_stems(page.title)), " ".join(extract_stems(page.text)))
    connection.execute("INSERT INTO search (rowid, title, text) VALUES (?, ?, ?)", (page_id, *stems))
