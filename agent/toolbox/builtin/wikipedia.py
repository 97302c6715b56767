"""The wikipedia_search and wikipedia_lookup tools: the Search and Lookup actions of the ReAct paper."""

from agent.backends.wikipedia import open_encyclopedia
from agent.backends.wikipedia.excerpts import NO_MATCH_MESSAGE, build_excerpts
from agent.backends.wikipedia.page import Encyclopedia
from agent.backends.wikipedia.ranking import rank_pages
from agent.backends.wikipedia.search_history import build_search_history
from agent.errors import ToolError
from agent.text.tokenization import normalize_text
from agent.toolbox.privacy import check_outbound_query
from agent.toolbox.tool import ToolContext, ToolResult, tool

MAX_QUERY_CHARACTERS = 300  # Wikipedia's own limit.
MAX_QUESTION_CHARACTERS = 1_000  # Taken from the end, where a long message usually has its question.


@tool()
def wikipedia_search(query: str, context: ToolContext) -> ToolResult:
    """Search Wikipedia for facts, and open the best article.

    Args:
        query: An article's title, or a few words.
    """
    full_query = _normalize_whitespace(query)
    if not (query := full_query[:MAX_QUERY_CHARACTERS]):
        raise ToolError("The query is empty. Give an article's title or a few words.")
    history = build_search_history(context.trace)
    question = _normalize_whitespace(history.question)[-MAX_QUESTION_CHARACTERS:]
    ranking = rank_pages(_open_checked_encyclopedia(context, full_query), query, question)
    if ranking is None:
        return ToolResult(NO_MATCH_MESSAGE)
    excerpts = build_excerpts(ranking, query, question, history.observed_text, context.max_characters)
    return ToolResult(excerpts.text, tuple(page.source for page in excerpts.pages))


@tool()
def wikipedia_lookup(keyword: str, context: ToolContext, title: str = "") -> ToolResult:
    """Read the next sentence that holds a keyword in the open Wikipedia article.

    Args:
        keyword: A word or short phrase.
        title: Another article to look in.
    """
    if not normalize_text(keyword):
        raise ToolError("The keyword is empty. Give a word to look for.")
    history = build_search_history(context.trace)
    requested_title = title.strip()
    title = requested_title or history.current_title
    if not title:
        raise ToolError("No article is open. Use wikipedia_search first, or give a title.")
    page = _open_checked_encyclopedia(context, requested_title).get_page(
        title
    )  # The keyword is matched locally.
    if page is None:
        raise ToolError("No article has that title. Find it with wikipedia_search.")
    matches = page.find_sentences(keyword)
    match_index = history.lookups.count((page.title, normalize_text(keyword)))
    if match_index < len(matches):
        text = f"{page.title} (match {match_index + 1} of {len(matches)}): {matches[match_index]}"
    else:
        text = f"{page.title} has no {'more matches' if matches else 'match'}. Try another word or search."
    return ToolResult(text, (page.source,))


def _open_checked_encyclopedia(context: ToolContext, query: str) -> Encyclopedia:
    """Open the configured source. If it is remote, first check `query` for private data."""
    encyclopedia = open_encyclopedia(context.workspace.settings)
    if encyclopedia.is_remote:
        check_outbound_query(context, "Wikipedia", query)
    return encyclopedia


def _normalize_whitespace(text: str) -> str:
    return " ".join(text.replace("_", " ").split())
