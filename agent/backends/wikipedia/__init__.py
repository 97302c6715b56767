"""Wikipedia from a MediaWiki API or a local file, behind the `Encyclopedia` protocol."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path

from cachetools import LRUCache

from agent.backends.wikipedia.page import Encyclopedia
from agent.errors import ToolError
from agent.settings import Settings
from agent.settings.trust import WIKIPEDIA_LANGUAGE_PATTERN

MAX_OPEN_ENCYCLOPEDIAS = 16


class EncyclopediaRegistry:
    """A thread-safe LRU cache of open sources. Eviction does not close one, since a run may be using it."""

    def __init__(self) -> None:
        self._encyclopedias: LRUCache[Hashable, Encyclopedia] = LRUCache(MAX_OPEN_ENCYCLOPEDIAS)
        self._lock = threading.Lock()

    def get_encyclopedia(self, key: Hashable, open_source: Callable[[], Encyclopedia]) -> Encyclopedia:
        """Return the cached encyclopedia, opening it on a cache miss.

        Args:
            key: The cache key, which identifies the source and its version.
            open_source: The function that opens the source, called under the lock, so that concurrent runs
                build an index only once.
        """
        with self._lock:
            if key not in self._encyclopedias:
                self._encyclopedias[key] = open_source()
            return self._encyclopedias[key]

    def close(self) -> None:
        """Close and remove every encyclopedia. A later request reopens its source."""
        with self._lock:
            while self._encyclopedias:
                _, encyclopedia = self._encyclopedias.popitem()
                encyclopedia.close()


encyclopedia_registry = EncyclopediaRegistry()


def open_encyclopedia(settings: Settings) -> Encyclopedia:
    """Return the source that `settings.wikipedia` names. All runs share it, so it has no per-run state.

    Raises:
        ToolError: The setting is invalid, or its file is missing or cannot be read or indexed.
    """
    source = settings.wikipedia.strip()
    if WIKIPEDIA_LANGUAGE_PATTERN.fullmatch(source):
        source = f"https://{source.lower()}.wikipedia.org/w/api.php"
    if source.lower().startswith(("http://", "https://")):
        return encyclopedia_registry.get_encyclopedia(source, lambda: _open_site(source))
    path = Path(source).expanduser().absolute()
    if not path.name.lower().endswith((".zim", ".jsonl", ".jsonl.gz")):
        raise ToolError(
            f"{source} is not a source of Wikipedia. Set THOUGHTLINE_WIKIPEDIA to a language code "
            "such as en, a MediaWiki API address, a .zim file or a .jsonl[.gz] file of pages."
        )
    if not path.is_file():
        raise ToolError(f"There is no file {source}. Correct THOUGHTLINE_WIKIPEDIA.")
    file_status = path.stat()
    version, index_directory = f"{file_status.st_size}-{file_status.st_mtime_ns}", settings.home / "wikipedia"
    return encyclopedia_registry.get_encyclopedia(
        (path, version, index_directory), lambda: _open_file(path, version, index_directory)
    )


def _open_site(api_url: str) -> Encyclopedia:
    from agent.backends.wikipedia.mediawiki import RemoteWiki

    return RemoteWiki(api_url)


def _open_file(path: Path, version: str, index_directory: Path) -> Encyclopedia:
    from agent.backends.wikipedia.index import PageIndex, build_index_path
    from agent.backends.wikipedia.jsonl import read_pages

    index_path = build_index_path(index_directory, path, version)
    if path.suffix.lower() == ".zim":
        from agent.backends.wikipedia.zim import open_zim

        return open_zim(path, index_path)
    return PageIndex(index_path, read_pages(path))
