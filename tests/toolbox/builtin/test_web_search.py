import pytest
from ddgs.engines import ENGINES
from ddgs.engines.duckduckgo import Duckduckgo

from agent.errors import ToolError
from agent.settings import load_settings
from agent.toolbox.builtin.web_search import web_search
from agent.toolbox.tool import ToolContext
from agent.values import Source
from agent.workspace import Workspace
from tests.support.http import Response, serve_http

# Both responses are synthetic, in the formats that Tavily documents and that ddgs parses.
TAVILY_RESULTS = [
    {
        "title": f"Otters {index}",
        "url": f"https://example.org/{index}",
        "content": "Rivers flow. " * 90 + "Otters nap.",
    }
    for index in range(5)
]
DUCKDUCKGO_HTML = (
    '<div class="body"><h2>Sea otters</h2><a href="https://example.org/sea">Otters hold hands.</a></div>'
)


@pytest.fixture
def tavily_server(monkeypatch):
    with serve_http(lambda _: server.response) as server:
        monkeypatch.setenv("TAVILY_API_KEY", "tvly-test-key")
        context = ToolContext(Workspace(load_settings(tavily_url=server.url)), max_characters=1000)
        server.search = lambda query: web_search.call({"query": query}, context)
        yield server


@pytest.fixture
def engine_server(monkeypatch):
    """A mock DuckDuckGo on loopback, configured as the only engine of ddgs."""
    with serve_http(lambda _: server.response) as server:
        monkeypatch.setattr(Duckduckgo, "search_url", server.url)
        monkeypatch.setitem(ENGINES, "text", {"duckduckgo": Duckduckgo})
        yield server


def test_web_search_uses_tavily_and_fits_character_budget(tavily_server):
    tavily_server.response = Response({"results": TAVILY_RESULTS})
    result = tavily_server.search(" do otters\nnap ")
    assert tavily_server.received[0].json == {"query": "do otters nap", "max_results": 5}
    assert tavily_server.received[0].headers["Authorization"] == "Bearer tvly-test-key"
    assert result.sources == tuple(Source(hit["title"], hit["url"]) for hit in TAVILY_RESULTS)
    assert result.text.count("Otters nap.") == 5
    assert len(result.text) <= 1000


def test_web_search_omits_non_http_url(tavily_server):
    tavily_server.response = Response({"results": [{"title": None, "url": "javascript:void(0)"}]})
    assert tavily_server.search("otters").text.startswith("No results")


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (Response(status=401), "Check TAVILY_API_KEY"),
        (Response(status=429), "too many searches"),
        (Response(status=432), "plan's limit"),
        (Response(status=503), "HTTP 503"),
        (Response("<html>"), "no search results"),
        (Response({"results": [1]}), "no search results"),
    ],
)
def test_tavily_error_names_next_step(tavily_server, response, expected_message):
    tavily_server.response = response
    with pytest.raises(ToolError, match=expected_message):
        tavily_server.search("otters")


@pytest.mark.parametrize("query", [" ", "otter " * 100])
def test_web_search_rejects_empty_or_oversized_query(tavily_server, query):
    with pytest.raises(ToolError, match="keywords"):
        tavily_server.search(query)
    assert not tavily_server.received


def test_web_search_uses_public_engine_without_api_key(engine_server, context):
    engine_server.response = Response(DUCKDUCKGO_HTML)
    result = web_search.call({"query": "otters"}, context)
    assert engine_server.received[0].query["q"] == "otters"
    assert result.text == "1. Sea otters\nhttps://example.org/sea\nOtters hold hands."


def test_public_engine_rejection_raises_instead_of_returning_no_results(engine_server, context):
    engine_server.response = Response(status=403)
    with pytest.raises(ToolError, match=r"turned the search away.*TAVILY_API_KEY"):
        web_search.call({"query": "otters"}, context)
