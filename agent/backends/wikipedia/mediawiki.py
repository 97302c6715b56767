"""Wikipedia or any other MediaWiki site. A search requests titles, their lead sections, and one article."""

import threading

from cachetools import TTLCache, cachedmethod

from agent.backends.wikipedia.client import MediaWikiClient
from agent.backends.wikipedia.html_parser import parse_html_page
from agent.backends.wikipedia.page import WikipediaPage
from agent.text.proper_nouns import extract_keywords, list_candidate_titles
from agent.values import Json

MAX_SEARCH_RESULTS = 7
MAX_EXTRACTS_PER_REQUEST = 20  # The API's limit.
MAX_CACHE_ENTRIES = 256
CACHE_TTL_SECONDS = 24 * 3600
ILLEGAL_TITLE_CHARACTERS = frozenset("#<>[]|{}")


class RemoteWiki:
    """An `Encyclopedia` backed by the MediaWiki API at `api_url`, with thread-safe TTL caches."""

    is_remote = True

    def __init__(self, api_url: str) -> None:
        self._client = MediaWikiClient(api_url)
        self._supports_extracts = True  # Plain text requires the TextExtracts extension.
        self._cache_lock = threading.Lock()  # Held for cache access only, not during a request.
        self._search_cache: TTLCache[object, object] = TTLCache(MAX_CACHE_ENTRIES, CACHE_TTL_SECONDS)
        self._page_cache: TTLCache[object, object] = TTLCache(MAX_CACHE_ENTRIES, CACHE_TTL_SECONDS)

    @cachedmethod(lambda self: self._search_cache, lock=lambda self: self._cache_lock)
    def search_pages(self, query: str) -> list[WikipediaPage]:
        """Return the lead sections of the matches for `query`, then of pages whose titles it contains."""
        hits = self._client.search_titles(extract_keywords(query), MAX_SEARCH_RESULTS)
        titles = list(dict.fromkeys([*hits, *list_candidate_titles(query, MAX_EXTRACTS_PER_REQUEST)]))
        return self._fetch_pages(titles[:MAX_EXTRACTS_PER_REQUEST], exintro="", exlimit="max")

    def find_mentioned_pages(self, text: str) -> list[WikipediaPage]:
        """Return no pages, because resolving the titles in `text` would need another request."""
        return []

    @cachedmethod(lambda self: self._page_cache, lock=lambda self: self._cache_lock)
    def get_page(self, title: str) -> WikipediaPage | None:
        """Return the full article for `title`, parsed from HTML if the site has no plain-text extracts."""
        if self._supports_extracts:
            pages = self._fetch_pages([title])  # Updates `_supports_extracts`.
            if self._supports_extracts or not pages:
                return next(iter(pages), None)
        article = self._client.call_api(action="parse", page=title, prop="text", redirects="")["parse"]
        return parse_html_page(article["title"], article["text"]["*"])

    def close(self) -> None:
        """Close the client's connections."""
        self._client.close()

    def _fetch_pages(self, titles: list[str], **extra_params: str) -> list[WikipediaPage]:
        titles = [title for title in titles if ILLEGAL_TITLE_CHARACTERS.isdisjoint(title)]
        if not titles:
            return []
        query_result = self._client.call_api(
            titles="|".join(titles),
            prop="extracts|info|pageprops",
            explaintext="",
            inprop="url",
            ppprop="disambiguation",
            redirects="",
            **extra_params,
        ).get("query", {})
        records = {
            record["title"]: record
            for record in query_result.get("pages", {}).values()
            if _is_existing_page(record)
        }
        if records:
            self._supports_extracts = any("extract" in record for record in records.values())
        aliases_by_title: dict[str, list[str]] = {}
        for title in titles:
            aliases_by_title.setdefault(_resolve_title(title, query_result), []).append(title)
        return [
            _build_page(records[title], aliases)
            for title, aliases in aliases_by_title.items()
            if title in records
        ]


def _is_existing_page(record: Json) -> bool:
    return not {"missing", "invalid", "special"} & record.keys()


def _resolve_title(title: str, query_result: Json) -> str:
    for mapping in (*query_result.get("normalized", ()), *query_result.get("redirects", ())):
        if mapping["from"] == title:
            title = mapping["to"]
    return title


def _build_page(record: Json, aliases: list[str]) -> WikipediaPage:
    return WikipediaPage(
        record["title"],
        record.get("extract", ""),
        record.get("fullurl", ""),
        tuple(aliases),
        has_disambiguation_marker="disambiguation" in record.get("pageprops", {}),
    )
