import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent import events as ev
from agent.errors import ToolError
from agent.toolbox.builtin.wikipedia import wikipedia_lookup
from agent.toolbox.tool import ToolContext
from tests.support.mediawiki import serve_mediawiki
from tests.support.searching import WikipediaSession
from tests.support.shared import require_shared_path

HISTORY_SECTION = " ".join(f"Its wall was mended in {year}." for year in range(1500, 1700))
PAGES = [
    {
        "title": "Arden",
        "text": f"Arden is a port.\n== Past ==\n{HISTORY_SECTION} It has 48,210 inhabitants. Oslo is far.",
    },
    {"title": "Arden Harbour", "text": "Arden Harbour is in Arden. Arden ships leave Arden daily."},
    {"title": "Salt Roads", "text": "Salt Roads is a film directed by Mira Voss. It won a prize."},
    {"title": "Mira Voss", "text": "Mira Voss is a director. She studied at Tarn College."},
    {"title": "Kite", "text": "Kite may refer to:\nKite (bird), a hawk\nKite (toy), flown on a string"},
    {"title": "Kite (bird)", "text": "The kite is a hawk."},
    {"title": "Kite (toy)", "text": "A kite is flown on a string."},
]


@pytest.fixture(params=["file", "site"])
def source(request, tmp_path):
    if request.param == "file":
        (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, PAGES)))
        yield tmp_path / "pages.jsonl"
    else:
        with serve_mediawiki(PAGES) as server:
            yield server.api


@pytest.mark.parametrize("query", ["Arden", "arden", "ARDEN", '"Arden"'])
def test_search_ranks_exact_title_first(source, query):
    result = WikipediaSession(source).search_pages(query)
    assert result.text.startswith("Arden: Arden is a port.")
    assert result.sources[0].title == "Arden"


@pytest.mark.parametrize(
    "query", ["Arden", "population of arden", "What is 7 times the population of Arden?"]
)
def test_search_selects_sentence_relevant_to_question(source, query):
    assert (
        "48,210"
        in WikipediaSession(source, "What is 7 times the population of Arden?").search_pages(query).text
    )


def test_search_lists_disambiguation_entries(source):
    text = WikipediaSession(source).search_pages("Kite").text
    assert "several meanings" in text
    assert "Kite (bird)" in text
    assert "Kite (toy)" in text


def test_search_reports_title_miss_with_candidates(source):
    text = WikipediaSession(source).search_pages("Arden Ships").text
    assert text.startswith("No article has that title.")
    assert "Arden Harbour" in text


@pytest.mark.parametrize("query", ["Oslo", "population of Oslo"])
def test_search_omits_facts_about_other_subjects(source, query):
    text = WikipediaSession(source, "What is the population of Oslo?").search_pages(query).text
    assert text.startswith("No article")
    assert "48,210" not in text


def test_search_without_match_does_not_echo_query(source):
    result = WikipediaSession(source).search_pages("zzyzx")
    assert result.text.startswith("No article matches.")
    assert "zzyzx" not in result.text
    assert result.sources == ()


@pytest.mark.parametrize("source", ["file"], indirect=True)
def test_search_includes_page_mentioned_by_top_page(source):
    result = WikipediaSession(source, "Where did the director of Salt Roads study?").search_pages(
        "Salt Roads"
    )
    assert "Tarn College" in result.text
    assert [page.title for page in result.sources] == ["Salt Roads", "Mira Voss"]


@pytest.mark.parametrize("source", ["file"], indirect=True)
def test_search_uses_question_terms_missing_from_query(source):
    result = WikipediaSession(source, "Which toy is flown on a string in Arden Harbour?").search_pages(
        "Arden Harbour"
    )
    assert "Kite (toy)" in [page.title for page in result.sources]


def test_search_omits_observed_sentences_until_trimmed(source):
    session = WikipediaSession(source, character_budget=200)
    first_text = session.search_pages("Arden").text
    assert "is a port" not in session.search_pages("Arden").text
    session.trace.add_event(ev.Trimmed(steps=2, characters=10))
    assert session.search_pages("Arden").text == first_text


def test_lookup_iterates_matches_and_resets_after_search(source):
    session = WikipediaSession(source)
    session.search_pages("Arden Harbour")
    assert session.lookup_keyword("arden").text == "Arden Harbour (match 1 of 2): Arden Harbour is in Arden."
    assert "match 1 of 1" in session.lookup_keyword("ship").text
    assert "match 2 of 2" in session.lookup_keyword("Arden").text
    assert "no more matches" in session.lookup_keyword("Arden").text
    assert "no match" in session.lookup_keyword("zebra").text
    session.search_pages("Arden Harbour")
    assert "match 1 of 2" in session.lookup_keyword("Arden").text


def test_lookup_position_is_inherited_only_by_fork(source):
    session = WikipediaSession(source)
    session.search_pages("Arden")
    session.lookup_keyword("wall")
    forked_session = WikipediaSession(source, events=session.trace.events)
    assert "1501" in session.lookup_keyword("wall").text
    assert "1501" in forked_session.lookup_keyword("wall").text
    with pytest.raises(ToolError, match="wikipedia_search first"):
        WikipediaSession(source).lookup_keyword("wall")


def test_lookup_without_trace_uses_title(source):
    manual_context = ToolContext(WikipediaSession(source).context.workspace)
    assert "48,210" in wikipedia_lookup.call({"keyword": "population", "title": "arden"}, manual_context).text
    with pytest.raises(ToolError, match="No article has that title"):
        wikipedia_lookup.call({"keyword": "wall", "title": "Nowhere"}, manual_context)


def test_tools_reject_empty_input(source):
    with pytest.raises(ToolError, match="query is empty"):
        WikipediaSession(source).search_pages("  ")
    with pytest.raises(ToolError, match="keyword is empty"):
        WikipediaSession(source).lookup_keyword(" ")


QUERY_TOKENS = [
    "Arden",
    "Kite",
    "Oslo",
    "Voss",
    "wall",
    "the",
    "OR",
    '"',
    "(",
    "*",
    "|",
    "-",
    "'s",
    "東京",
    "?",
]


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(QUERY_TOKENS), min_size=1, max_size=6), st.integers(200, 1_000))
def test_search_result_fits_character_budget(source, tokens, budget):
    assert (
        0
        < len(WikipediaSession(source, character_budget=budget).search_pages(" ".join(tokens)).text)
        <= budget
    )


@pytest.mark.slow
def test_search_finds_population_in_real_articles():
    path = require_shared_path("data/wikipedia_articles.jsonl.gz")
    with serve_mediawiki(path) as server:
        for source in (path, server.api):
            for city, population in [
                ("Paris", "2,102,650"),
                ("Berlin", "3.85 million"),
                ("Boston", "675,647"),
            ]:
                question = f"What is 7 times the population of {city}?"
                for query in (city, question, f"population of {city.lower()}"):
                    result = WikipediaSession(source, question).search_pages(query)
                    assert population in result.text
                    assert [page.title for page in result.sources] == [city]
