"""A MediaWiki API on loopback, over a .jsonl[.gz] of pages, with Wikipedia's response formats.

    with serve_mediawiki("pages.jsonl.gz") as server:
        settings = load_settings(wikipedia=server.api)

Besides a title and text, a row may have "redirect" (a title) or "disambiguation" (true).
"""

import gzip
import json
import re
from collections import Counter
from contextlib import contextmanager
from html import escape
from urllib.parse import quote

from tests.support.http import Response, serve_http


class MediaWiki:
    """A `serve_http` callback. It can simulate a wiki without the TextExtracts extension."""

    def __init__(self, rows, has_extracts=True):
        self.has_extracts = has_extracts
        self.pages = {}
        for page_id, row in enumerate(rows, 1):
            text = row.get("text") or "".join(row.get("sentences", ()))
            word_counts = Counter(_split_words(text) + 20 * _split_words(row["title"]))
            self.pages[row["title"]] = row | {"pageid": page_id, "text": text, "words": word_counts}

    def __call__(self, request):
        parameters = request.query
        if parameters.get("action") == "parse":
            return Response(self.parse_page(parameters["page"]))
        query = (
            self.search_pages(parameters)
            if parameters.get("list") == "search"
            else self.query_titles(parameters)
        )
        return Response({"batchcomplete": "", "query": query})

    def search_pages(self, parameters):
        """Return the pages that contain every term of `srsearch`, as Wikipedia does."""
        search_terms = _split_words(parameters["srsearch"])
        hits = [
            page
            for page in self.pages.values()
            if search_terms and "redirect" not in page and all(word in page["words"] for word in search_terms)
        ]
        hits.sort(
            key=lambda page: -sum(page["words"][word] / (page["words"][word] + 5) for word in search_terms)
        )
        return {"search": [{"ns": 0, "title": page["title"]} for page in hits[: int(parameters["srlimit"])]]}

    def query_titles(self, parameters):
        result = {"pages": {}}
        for index, requested_title in enumerate(parameters["titles"].split("|")):
            title = (requested_title[:1].upper() + requested_title[1:]).replace("_", " ")
            if title != requested_title:
                result.setdefault("normalized", []).append({"from": requested_title, "to": title})
            if "redirects" in parameters and (redirect_target := self.pages.get(title, {}).get("redirect")):
                result.setdefault("redirects", []).append({"from": title, "to": redirect_target})
                title = redirect_target
            if page := self.pages.get(title):
                result["pages"][str(page["pageid"])] = self.describe_page(page, parameters)
            else:
                result["pages"][str(-1 - index)] = {"ns": 0, "title": title, "missing": ""}
        pages_with_extract = [page for page in result["pages"].values() if "extract" in page]
        for page in pages_with_extract[20 if "exintro" in parameters else 1 :]:
            del page["extract"]
        return result

    def describe_page(self, page, parameters):
        page_info = {"pageid": page["pageid"], "ns": 0, "title": page["title"]}
        if "info" in parameters["prop"]:
            page_info["fullurl"] = f"https://en.wikipedia.org/wiki/{quote(page['title'].replace(' ', '_'))}"
        if "pageprops" in parameters["prop"] and page.get("disambiguation"):
            page_info["pageprops"] = {"disambiguation": ""}
        if "extracts" in parameters["prop"] and self.has_extracts:
            text = page["text"]
            page_info["extract"] = text.split("\n==")[0].strip() if "exintro" in parameters else text
        return page_info

    def parse_page(self, title):
        if title not in self.pages:
            return {"error": {"code": "missingtitle", "info": "The page you specified doesn't exist."}}
        html = "".join(f"<p>{escape(line)}</p>" for line in self.pages[title]["text"].splitlines())
        return {"parse": {"title": title, "pageid": self.pages[title]["pageid"], "text": {"*": html}}}


def _split_words(text):
    return re.findall(r"\w+", text.lower())


@contextmanager
def serve_mediawiki(pages, has_extracts=True):
    """Yield a server whose `.api` is the endpoint's URL. `pages` is a file path or a list of rows."""
    if not isinstance(pages, list):
        with (gzip.open if str(pages).endswith(".gz") else open)(pages, "rt", encoding="utf-8") as lines:
            pages = [json.loads(line) for line in lines]
    with serve_http(MediaWiki(pages, has_extracts)) as server:
        server.api = f"{server.url}/w/api.php"
        yield server
