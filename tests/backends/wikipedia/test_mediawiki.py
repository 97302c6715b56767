"""The MediaWiki API client and its caches, against mock servers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest

from agent.backends.wikipedia import client, mediawiki
from agent.backends.wikipedia.mediawiki import RemoteWiki
from agent.errors import ToolError
from tests.support.http import Response, serve_http
from tests.support.mediawiki import serve_mediawiki
from tests.support.searching import WikipediaSession
from tests.support.shared import read_shared_rows

PAGES = [
    {"title": "Arden", "text": "Arden is a port.\n== Past ==\nIts wall fell."},
    {"title": "Port Arden", "redirect": "Arden"},
]


def load_recorded_response(**params):
    rows = read_shared_rows("data/mediawiki_responses.jsonl")
    return next(row["response"] for row in rows if params.items() <= row["params"].items())


@pytest.mark.parametrize("supports_extracts", [True, False])
def test_search_reuses_connection_and_caches_responses(supports_extracts):
    with serve_mediawiki(PAGES, supports_extracts) as server:
        session = WikipediaSession(server.api)
        assert session.search_pages("Port Arden").text.startswith("Arden: Arden is a port.")
        assert "Its wall fell." in session.lookup_keyword("wall").text
        WikipediaSession(server.api).search_pages("Port Arden")
    assert len(server.received) == 3
    assert len({request.client_port for request in server.received}) == 1
    assert server.received[0].headers["User-Agent"].startswith("Thoughtline/")


def test_get_page_evicts_least_recently_used_entry(monkeypatch):
    monkeypatch.setattr(mediawiki, "MAX_CACHE_ENTRIES", 2)
    with serve_mediawiki(PAGES) as server:
        site = RemoteWiki(server.api)
        for title in ("A", "B", "C", "C", "A"):
            site.get_page(title)
    assert [request.query["titles"] for request in server.received] == ["A", "B", "C", "A"]


def test_get_page_refetches_expired_entry(monkeypatch):
    monkeypatch.setattr(mediawiki, "CACHE_TTL_SECONDS", 0)
    with serve_mediawiki(PAGES) as server:
        site = RemoteWiki(server.api)
        assert site.get_page("Arden") == site.get_page("Arden")
    assert len(server.received) == 2


def test_concurrent_requests_use_their_own_api_url():
    pages = [
        [{"title": f"P{index}", "text": site_name} for index in range(20)] for site_name in ("left", "right")
    ]
    with (
        serve_mediawiki(pages[0]) as left_server,
        serve_mediawiki(pages[1]) as right_server,
        ThreadPoolExecutor(8) as pool,
    ):
        sites = [RemoteWiki(left_server.api), RemoteWiki(right_server.api)]
        texts = list(pool.map(lambda index: sites[index % 2].get_page(f"P{index // 2}").text, range(40)))
    assert texts == ["left", "right"] * 20


@pytest.mark.parametrize(
    ("requested_title", "expected_title", "is_disambiguation"),
    [
        ("Menlo Park, New Jersey", "Edison, New Jersey", False),
        ("communist Party", "Communist party", False),
        ("castor", "Castor", True),
        ("Celtuce", "Celtuce", False),
    ],
)
def test_get_page_parses_recorded_response(requested_title, expected_title, is_disambiguation):
    body = deepcopy(load_recorded_response(titles=requested_title))
    for record in body["query"]["pages"].values():
        record.setdefault("extract", "")  # The recorded requests did not ask for extracts.
    with serve_http(lambda _: Response(body)) as server:
        page = RemoteWiki(server.url).get_page(requested_title)
    assert (page.title, page.aliases, page.is_disambiguation) == (
        expected_title,
        (requested_title,),
        is_disambiguation,
    )


def test_get_page_returns_none_for_recorded_missing_page():
    body = load_recorded_response(titles="purpleberry")
    with serve_http(lambda _: Response(body)) as server:
        assert RemoteWiki(server.url).get_page("purpleberry") is None


@pytest.mark.parametrize(
    ("query", "expected_last_titles"),
    [("butteryfly", ["butterfly"]), ("gobbilygook", []), ("chess set", ["Chess equipment"])],
)
def test_search_titles_parses_recorded_response(query, expected_last_titles):
    body = load_recorded_response(srsearch=query)
    with serve_http(lambda _: Response(body)) as server:
        assert client.MediaWikiClient(server.url).search_titles(query, 10)[-1:] == expected_last_titles


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (Response("<html>", 403), r"refused the request \(403\)"),
        (Response("<html>", 429), "Try again shortly"),
        (Response("<html>", 503), "status 503"),
        (Response("<html>"), "api.php"),
        (Response("[1]"), "api.php"),
        (Response({"error": {"code": "busy", "info": "Search is too busy."}}), "too busy"),
    ],
)
def test_search_error_is_reported_and_not_cached(response, expected_message):
    with serve_mediawiki(PAGES) as server:
        original_handler, server.respond = server.respond, lambda _: response
        with pytest.raises(ToolError, match=expected_message):
            RemoteWiki(server.api).search_pages("Arden")
        with pytest.raises(ToolError):
            WikipediaSession(server.api).search_pages("Arden")
        server.respond = original_handler
        assert "a port" in WikipediaSession(server.api).search_pages("Arden").text


def test_search_pages_honors_retry_after():
    with serve_http(lambda _: Response("<html>", 429, {"Retry-After": "90"})) as server:
        site = RemoteWiki(server.url)
        for _ in range(2):
            with pytest.raises(ToolError, match=r"429.*in \d+ seconds"):
                site.search_pages("Arden")
    assert len(server.received) == 1


def test_search_pages_times_out(monkeypatch):
    monkeypatch.setattr(client, "REQUEST_TIMEOUT_SECONDS", 0.1)
    release_event = threading.Event()
    with serve_http(lambda _: release_event.wait(5) and Response()) as server:
        with pytest.raises(ToolError, match="did not answer within"):
            RemoteWiki(server.url).search_pages("Arden")
        release_event.set()
