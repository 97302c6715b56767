"""Write HotpotQA pages to a ZIM file with a full-text index."""

import os
from concurrent.futures import ProcessPoolExecutor
from html import escape
from multiprocessing import get_context
from pathlib import Path

from agent.values import Json


def write_zim_file(path: Path, pages: list[Json]) -> None:
    """Write `pages` to `path` in a child process, since libzim logs its progress to standard output."""
    with ProcessPoolExecutor(1, get_context("spawn"), _discard_stdout) as executor:
        executor.submit(_write_articles, path, pages).result()


def _discard_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _write_articles(path: Path, pages: list[Json]) -> None:
    from libzim.writer import Creator, Hint, Item, StringProvider

    class ArticleItem(Item):  # type: ignore[misc]
        def __init__(self, page: Json) -> None:
            html = f"<html><body><p>{escape(''.join(page['sentences']))}</p></body></html>"
            self.get_path = self.get_title = lambda: page["title"]
            self.get_mimetype = lambda: "text/html"
            self.get_contentprovider = lambda: StringProvider(html)
            self.get_hints = lambda: {Hint.FRONT_ARTICLE: True}

    with Creator(path).config_indexing(True, "eng") as creator:
        for page in pages:
            creator.add_item(ArticleItem(page))
