"""Rerank search results: the best match first, then the pages that cover the terms it lacks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from agent.backends.wikipedia.page import Encyclopedia, WikipediaPage
from agent.text.passages import compute_idf_weights, sum_term_weights
from agent.text.proper_nouns import extract_proper_nouns, score_normalized_phrases, strip_title_qualifier
from agent.text.tokenization import extract_stems, normalize_text

LEAD_CHARACTERS = 1_500  # The prefix of a page in which mentions of other pages are scored.

# Feature weights for the top page.
SEARCH_RANK_WEIGHT = 0.6
TITLE_MENTION_WEIGHT = 0.6
TITLE_OVERLAP_WEIGHT = 0.5
FUZZY_TITLE_WEIGHT = 1.0
QUESTION_WEIGHT = 0.5

# Feature weights for related pages.
UNCOVERED_TERMS_WEIGHT = 2.5
RELATED_SEARCH_RANK_WEIGHT = 0.2
RELATED_COVERAGE_WEIGHT = 0.8
RELATED_TITLE_OVERLAP_WEIGHT = 0.8
QUERY_MENTION_WEIGHT = 0.8
QUESTION_MENTION_WEIGHT = 0.8
LEAD_MENTION_WEIGHT = 1.5
BACKLINK_WEIGHT = 0.5
FULL_COVERAGE_FACTOR = 0.25  # If the top page covers every term, related pages are mostly distractors.

type ScoredPage = tuple[WikipediaPage, float]


@dataclass(frozen=True)
class Ranking:
    """The pages for one query, in order of relevance."""

    top_page: WikipediaPage
    related_pages: list[ScoredPage]  # In descending order of marginal relevance, given `top_page`.
    is_title_match: bool  # Whether the query is the title or an alias of `top_page`.
    missing_stems: set[str]  # The stems of the query's subject, if no page is about that subject.


def rank_pages(encyclopedia: Encyclopedia, query: str, question: str) -> Ranking | None:
    """Search for pages and rerank them. Return None if no page matches.

    Args:
        encyclopedia: The page source, which supplies the candidates and the full text of the top page.
        query: The model's search query. A page with exactly this title ranks first.
        question: The user's question, which adds terms that the query omits. It may be empty.

    Raises:
        ToolError: The encyclopedia could not be read.
    """
    pages = _deduplicate_pages(encyclopedia.search_pages(query))
    exact_match = _find_exact_match(pages, query)
    pages = [page for page in pages if page is exact_match or not page.is_disambiguation]
    if not pages:
        return None
    rank_scores = {page.title: 1 / (1 + rank / 2) for rank, page in enumerate(pages)}
    mention_scores = _score_title_mentions(query, pages)
    fuzzy_titles = get_close_matches(query.title(), [page.title for page in pages], n=1, cutoff=0.9)
    query_weights = _compute_term_weights(query, pages)
    question_weights = _compute_term_weights(question, pages)

    def score_page(page: WikipediaPage) -> float:
        return (
            sum_term_weights(page.stem_counts, query_weights)
            + QUESTION_WEIGHT * sum_term_weights(page.stem_counts, question_weights)
            + TITLE_OVERLAP_WEIGHT * _score_title_overlap(page, query_weights)
            + SEARCH_RANK_WEIGHT * rank_scores[page.title]
            + TITLE_MENTION_WEIGHT * mention_scores[page.title]
            + FUZZY_TITLE_WEIGHT * (page.title in fuzzy_titles)
        )

    top_page = exact_match or max(pages, key=score_page)
    if full_page := encyclopedia.get_page(top_page.title):
        top_page = replace(top_page, text=full_page.text)
    is_named_by_query = exact_match is not None or mention_scores[top_page.title] >= 0.3
    return Ranking(
        top_page,
        _rank_related_pages(encyclopedia, top_page, pages, rank_scores, query, question),
        is_title_match=normalize_text(query) in top_page.normalized_titles,
        missing_stems=set() if is_named_by_query else _find_missing_stems(top_page, query),
    )


def _find_missing_stems(page: WikipediaPage, query: str) -> set[str]:
    """Return the stems of the subject of `query` if `page` has another subject, or else an empty set."""
    shared_stems = (stem for stem in extract_stems(query) if stem in page.stem_counts)
    rarest_stems = sorted(shared_stems, key=page.stem_counts.__getitem__)[:1]
    query_subject_stems = set(extract_stems(extract_proper_nouns(query)) or rarest_stems)
    page_subject_stems = (
        page.stem_counts
        if len(page.text) <= LEAD_CHARACTERS
        else extract_stems(" ".join([page.title, *page.sentences[:1]]))
    )
    return query_subject_stems if query_subject_stems.isdisjoint(page_subject_stems) else set()


def _rank_related_pages(
    encyclopedia: Encyclopedia,
    top_page: WikipediaPage,
    search_results: list[WikipediaPage],
    rank_scores: dict[str, float],
    query: str,
    question: str,
) -> list[ScoredPage]:
    lead_text = top_page.text[:LEAD_CHARACTERS]
    # In a multi-hop question, terms that the query omits may be the only link to the next page.
    question_results = (
        [] if encyclopedia.is_remote or question in ("", query) else encyclopedia.search_pages(question)
    )
    pages = _deduplicate_pages(
        [
            *search_results,
            *encyclopedia.find_mentioned_pages(lead_text),
            *encyclopedia.find_mentioned_pages(question),
            *question_results,
        ]
    )
    term_weights = _compute_term_weights(f"{query} {question}", pages)
    uncovered_weights = {
        term: weight for term, weight in term_weights.items() if term not in top_page.stem_counts
    }
    query_mentions, question_mentions, lead_mentions = (
        _score_title_mentions(text, pages) for text in (query, question, lead_text)
    )

    def score_page(page: WikipediaPage) -> float:
        has_backlink = any(
            f" {title} " in f" {normalize_text(page.text[:LEAD_CHARACTERS])} "
            for title in top_page.normalized_titles
        )
        mention_score = max(
            QUERY_MENTION_WEIGHT * query_mentions[page.title],
            QUESTION_MENTION_WEIGHT * question_mentions[page.title],
        )
        link_score = (
            RELATED_TITLE_OVERLAP_WEIGHT * _score_title_overlap(page, term_weights)
            + LEAD_MENTION_WEIGHT * lead_mentions[page.title]
            + BACKLINK_WEIGHT * has_backlink
        )
        if page.normalized_titles & top_page.normalized_titles:  # A shared title refers to the top page.
            mention_score = link_score = 0
        coverage_score = UNCOVERED_TERMS_WEIGHT * sum_term_weights(page.stem_counts, uncovered_weights)
        coverage_score += RELATED_COVERAGE_WEIGHT * sum_term_weights(page.stem_counts, term_weights)
        rank_score = RELATED_SEARCH_RANK_WEIGHT * rank_scores.get(page.title, 0)
        coverage_factor = 1 if uncovered_weights else FULL_COVERAGE_FACTOR
        return mention_score + (link_score + coverage_score + rank_score) * coverage_factor

    scored_pages = [
        (page, score_page(page))
        for page in pages
        if page.title != top_page.title and not page.is_disambiguation
    ]
    return sorted(scored_pages, key=lambda scored_page: -scored_page[1])


def _deduplicate_pages(pages: Iterable[WikipediaPage]) -> list[WikipediaPage]:
    """Keep the first page with each title, and merge the aliases of its duplicates into it."""
    pages_by_title: dict[str, WikipediaPage] = {}
    for page in pages:
        existing_page = pages_by_title.setdefault(page.title, page)
        if not set(page.aliases) <= set(existing_page.aliases):
            pages_by_title[page.title] = replace(existing_page, aliases=existing_page.aliases + page.aliases)
    return list(pages_by_title.values())


def _find_exact_match(pages: list[WikipediaPage], query: str) -> WikipediaPage | None:
    """Prefer a title identical to `query` to one that differs in case, accents or punctuation."""
    for normalizer in (str, str.casefold, normalize_text):
        for page in pages:
            if normalizer(query) and normalizer(query) in map(normalizer, (page.title, *page.aliases)):
                return page
    return None


def _compute_term_weights(text: str, pages: list[WikipediaPage]) -> dict[str, float]:
    """Return the IDF weight over `pages` of each stem in `text`, normalized by the total weight."""
    weights = compute_idf_weights(set(extract_stems(text)), [page.stem_counts for page in pages])
    total_weight = sum_term_weights(weights, weights)
    return {term: weight / total_weight for term, weight in weights.items()}


def _score_title_overlap(page: WikipediaPage, term_weights: dict[str, float]) -> float:
    """Return the weight of the terms in the title, times the fraction of title stems that match."""
    title_stems = set(extract_stems(strip_title_qualifier(page.title)))
    match_count = len(title_stems & term_weights.keys())
    return sum_term_weights(title_stems, term_weights) * match_count / (len(title_stems) or 1)


def _score_title_mentions(text: str, pages: list[WikipediaPage]) -> dict[str, float]:
    """Return, by title, the confidence from 0 to 1 that `text` mentions each page."""
    phrase_scores = score_normalized_phrases(text) | {normalize_text(text): 1.0}
    mentioned_titles = {title for page in pages for title in page.normalized_titles if title in phrase_scores}

    def score_mention(title: str) -> float:
        is_nested = any(  # Such as "York" in "New York".
            title != other_title and f" {title} " in f" {other_title} " for other_title in mentioned_titles
        )
        return phrase_scores[title] * (0.3 if is_nested else 1)

    # Of pages that share a name, the one without a qualifier is the primary topic.
    primary_titles = {normalize_text(page.title) for page in pages} & mentioned_titles

    def is_secondary_topic(page: WikipediaPage) -> bool:
        has_shared_title = bool(page.normalized_titles & primary_titles)
        return has_shared_title and normalize_text(page.title) not in primary_titles

    return {
        page.title: max(map(score_mention, page.normalized_titles & mentioned_titles), default=0)
        * (0.5 if is_secondary_topic(page) else 1)
        for page in pages
    }
