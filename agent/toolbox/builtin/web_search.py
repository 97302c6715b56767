"""The web_search tool. It uses Tavily if TAVILY_API_KEY is set, and otherwise public search engines."""

from typing import NamedTuple

from agent.errors import ToolError
from agent.text.passages import select_passages
from agent.toolbox.privacy import check_outbound_query
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.values import Source

MAX_RESULTS = 5
MAX_QUERY_CHARACTERS = 400
PUBLIC_ENGINE_TIMEOUT_SECONDS = 5
TAVILY_TIMEOUT_SECONDS = 15
TAVILY_HINTS_BY_STATUS = {
    401: "Check TAVILY_API_KEY.",
    429: "There were too many searches. Try again in a minute.",
    **dict.fromkeys((432, 433), "The plan's limit is reached. Raise it, or remove TAVILY_API_KEY."),
}


class WebSearchResult(NamedTuple):
    """One search result, in the same form for every search provider."""

    title: str
    url: str
    snippet: str


@tool(is_advanced=True)
def web_search(query: str, context: ToolContext) -> ToolResult:
    """Search the web. Gives titles, addresses and short extracts.

    Args:
        query: A few keywords.
    """
    query = " ".join(query.split())
    if not 0 < len(query) <= MAX_QUERY_CHARACTERS:
        raise ToolError(f"Give a few keywords to search for, in up to {MAX_QUERY_CHARACTERS} characters.")
    check_outbound_query(context, "a web search engine", query)
    settings = context.workspace.settings
    api_key = settings.keys.get("TAVILY_API_KEY")
    results = (
        _search_tavily(query, settings.tavily_url, api_key.get_secret_value())
        if api_key
        else _search_public_engines(query)
    )
    hits = [hit for hit in results if hit.url.startswith(("https://", "http://"))][:MAX_RESULTS]
    if not hits:
        return ToolResult(f"No results for {query!r}. Try fewer or other keywords.")
    character_budget = context.max_characters // len(hits)
    text = "\n\n".join(_format_result(rank, hit, query, character_budget) for rank, hit in enumerate(hits, 1))
    return ToolResult(text, tuple(Source(hit.title or hit.url, hit.url) for hit in hits))


def _format_result(rank: int, hit: WebSearchResult, query: str, character_budget: int) -> str:
    heading = f"{rank}. {hit.title[:150]}\n{hit.url}\n"
    return heading + select_passages(hit.snippet, query, max(character_budget - len(heading) - 2, 60))


def _search_tavily(query: str, url: str, api_key: str) -> list[WebSearchResult]:
    import httpx2

    try:
        response = httpx2.post(
            url,
            json={"query": query, "max_results": MAX_RESULTS},
            headers={"Authorization": f"Bearer {api_key}"},
            timeout=TAVILY_TIMEOUT_SECONDS,
        )
    except httpx2.HTTPError, httpx2.InvalidURL, UnicodeError:
        raise ToolError("Could not reach Tavily. Check the connection, the key and tavily_url.") from None
    if response.status_code != 200:
        hint = TAVILY_HINTS_BY_STATUS.get(response.status_code, "Try again later.")
        raise ToolError(f"Tavily answered with HTTP {response.status_code}. {hint}")
    try:
        results = response.json()["results"]
        return [
            WebSearchResult(hit.get("title") or "", hit.get("url") or "", hit.get("content") or "")
            for hit in results
        ]
    except ValueError, LookupError, TypeError, AttributeError:
        raise ToolError("Tavily's reply holds no search results. Check the setting tavily_url.") from None


def _search_public_engines(query: str) -> list[WebSearchResult]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        results = DDGS(timeout=PUBLIC_ENGINE_TIMEOUT_SECONDS).text(query, max_results=MAX_RESULTS)
    except DDGSException as error:
        # ddgs also reports "No results found." when every engine rejected the request.
        cause = "found nothing, or turned the search away" if "No results" in str(error) else "did not answer"
        raise ToolError(
            f"The public search engines {cause}. "
            "Try other keywords, check the connection, or set TAVILY_API_KEY."
        ) from None
    return [WebSearchResult(hit["title"], hit["href"], hit["body"]) for hit in results]
