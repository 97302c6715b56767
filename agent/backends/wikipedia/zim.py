"""Read pages from a Kiwix .zim archive."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cachetools import LRUCache, cachedmethod

from agent.backends.wikipedia.html_parser import parse_html_page
from agent.backends.wikipedia.index import PageIndex
from agent.backends.wikipedia.page import Encyclopedia, WikipediaPage
from agent.errors import ToolError
from agent.text.proper_nouns import extract_keywords, list_candidate_titles, score_phrases

MAX_SEARCH_RESULTS = 10
MAX_TITLE_MATCHES = 6
MAX_CACHED_PAGES = 128
MAX_INDEXED_ARTICLES = 2_000  # Up to this size, building a missing full-text index takes only seconds.


def open_zim(path: Path, index_path: Path) -> Encyclopedia:
    """Open an archive, and build a `PageIndex` for a small one that has no full-text index.

    Args:
        path: The .zim file.
        index_path: The path of the `PageIndex`, if one is needed.

    Raises:
        ToolError: libzim is not installed, the file is corrupt, or the index could not be written.
    """
    try:
        from libzim.reader import Archive
    except ImportError:
        raise ToolError(
            "Reading a .zim file needs libzim, which has no build for Python 3.15 yet. "
            "On Python 3.14, install it with: pip install libzim"
        ) from None
    try:
        archive = Archive(path)
    except RuntimeError as error:
        raise ToolError(f"Could not read {path.name} ({error}). Download it again.") from None
    if archive.has_fulltext_index or archive.article_count > MAX_INDEXED_ARTICLES:
        return ZimFile(archive)
    return PageIndex(index_path, _read_all_pages(archive))


class ZimFile:
    """An `Encyclopedia` backed by the indexes of a libzim `archive`, with a thread-safe page cache."""

    is_remote = False

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self._search_lock = threading.Lock()  # libzim's searches are not thread-safe.
        self._cache_lock = threading.Lock()
        self._page_cache: LRUCache[object, object] = LRUCache(MAX_CACHED_PAGES)

    def search_pages(self, query: str) -> list[WikipediaPage]:
        """Return title suggestions and full-text matches for `query`, then pages whose titles it contains."""
        with self._search_lock:
            paths = self._search_titles(query)[: MAX_SEARCH_RESULTS // 2]
            # The index requires every term, so each proper noun is also searched for separately.
            for subquery in dict.fromkeys([extract_keywords(query), *list(score_phrases(query))[:3]]):
                paths += self._search_full_text(subquery)
        paths = list(dict.fromkeys(paths))
        hits = self._load_pages(map(self._archive.get_entry_by_path, paths[:MAX_SEARCH_RESULTS]))
        return [*hits, *self._find_pages_by_title(list_candidate_titles(query, 100))]

    def find_mentioned_pages(self, text: str) -> list[WikipediaPage]:
        """Return the pages whose titles occur in `text` as proper nouns."""
        phrases = (phrase for phrase, score in score_phrases(text).items() if score == 1)
        return self._find_pages_by_title(phrases)

    def get_page(self, title: str) -> WikipediaPage | None:
        """Return the page for `title` unchanged, capitalized or in title case."""
        title_variants = [title, title[:1].upper() + title[1:], title.title()]
        return next(iter(self._find_pages_by_title(title_variants)), None)

    def close(self) -> None:
        """Clear the page cache. libzim closes the file when the archive is garbage-collected."""
        with self._cache_lock:
            self._page_cache.clear()

    def _search_full_text(self, query: str) -> list[str]:
        from libzim.search import Query, Searcher

        if not self._archive.has_fulltext_index:
            return self._search_titles(query)
        search = Searcher(self._archive).search(Query().set_query(query))
        return list(search.getResults(0, MAX_SEARCH_RESULTS))

    def _search_titles(self, query: str) -> list[str]:
        from libzim.suggestion import SuggestionSearcher

        return list(SuggestionSearcher(self._archive).suggest(query).getResults(0, MAX_SEARCH_RESULTS))

    def _find_pages_by_title(self, titles: Iterable[str]) -> list[WikipediaPage]:
        existing_titles = [title for title in titles if self._archive.has_entry_by_title(title)]
        return self._load_pages(map(self._archive.get_entry_by_title, existing_titles[:MAX_TITLE_MATCHES]))

    def _load_pages(self, entries: Iterable[Any]) -> list[WikipediaPage]:
        return [
            replace(page, aliases=(entry.title,)) if entry.is_redirect else page
            for entry in entries
            if (page := self._load_page(entry.get_item().path))
        ]

    @cachedmethod(lambda self: self._page_cache, lock=lambda self: self._cache_lock)
    def _load_page(self, entry_path: str) -> WikipediaPage | None:
        return _parse_entry(self._archive.get_entry_by_path(entry_path))


def _parse_entry(entry: Any) -> WikipediaPage | None:
    item = entry.get_item()
    if not item.mimetype.startswith("text/html"):
        return None
    return parse_html_page(item.title, bytes(item.content).decode(errors="replace"))


def _read_all_pages(archive: Any) -> Iterator[WikipediaPage]:
    entries = [archive._get_entry_by_id(entry_id) for entry_id in range(archive.entry_count)]
    aliases_by_path = defaultdict(list)
    for entry in entries:
        if entry.is_redirect:
            aliases_by_path[entry.get_item().path].append(entry.title)
    for entry in entries:
        if not entry.is_redirect and (page := _parse_entry(entry)):
            yield replace(page, aliases=tuple(aliases_by_path[entry.path]))
