"""Build a search result: the most relevant sentences of the top-ranked pages, within a character budget."""

from dataclasses import dataclass
from typing import NamedTuple

from agent.backends.wikipedia.page import WikipediaPage
from agent.backends.wikipedia.ranking import Ranking, ScoredPage
from agent.text.passages import (
    OMISSION_MARKER,
    has_expected_answer_type,
    join_sentences,
    score_sentences,
    select_passages,
)
from agent.text.proper_nouns import is_proper_noun, strip_title_qualifier
from agent.text.tokenization import extract_stems
from agent.text.truncation import truncate_text

DEFAULT_PAGE_LIMIT = 3
CHARACTERS_PER_PAGE = 700  # A larger budget raises the page limit.
MAX_RELATED_TITLES = 3
MAX_DISAMBIGUATION_TITLES = 8
LEAD_SENTENCE_COUNT = 12
# Below this budget, which is a small model's, sentences beyond the answer are distractors.
SMALL_BUDGET_CHARACTERS = 1_000

# Thresholds and factors for the score of a related page.
MIN_SCORE_TO_QUOTE = 1.0
MIN_SCORE_TO_LIST = 0.7
FULL_WEIGHT_SCORE = 1.3  # From this score up, its sentences have the same weight as the top page's.
OBSERVED_PAGE_FACTOR = 0.5  # For a page that an earlier observation quoted.
RANK_DECAY_FACTOR = 0.9

# Components of a sentence's score, where the best match for the question scores 1.
FIRST_SENTENCE_BONUS = 1.0
POSITION_BONUS = 0.6
LINK_BONUS = 0.5
MIN_SENTENCE_SCORE = 0.25

NO_MATCH_MESSAGE = "No article matches. Check the spelling, or try fewer or other words."


@dataclass(frozen=True)
class Excerpts:
    """The text of a search result, and the pages that it quotes."""

    text: str
    pages: list[WikipediaPage]  # The first becomes the current article for `wikipedia_lookup`.


class _ScoredSentence(NamedTuple):
    score: float
    page_index: int
    sentence_index: int
    text: str


def build_excerpts(
    ranking: Ranking, query: str, question: str, observed_text: str, max_characters: int
) -> Excerpts:
    """Return the search result that the model reads.

    Args:
        ranking: The top page and the related pages to quote from.
        query: The model's search query.
        question: The user's question, which also determines a sentence's relevance.
        observed_text: The run's earlier observations, whose sentences are not repeated.
        max_characters: The maximum length of the result's text.
    """
    if ranking.top_page.is_disambiguation:
        return _build_disambiguation_excerpts(ranking, question, max_characters)
    if ranking.missing_stems:
        return _build_mention_excerpts(ranking, query, max_characters)
    is_title_miss = not ranking.is_title_match and is_proper_noun(query)
    heading = "No article has that title. The closest:" if is_title_miss else ""
    related_pages = _demote_observed_pages(ranking.related_pages, observed_text)
    related_titles = [
        page.title for page, score in related_pages if is_title_miss or score >= MIN_SCORE_TO_LIST
    ]
    page_limit = max(DEFAULT_PAGE_LIMIT, max_characters // CHARACTERS_PER_PAGE)
    page_weights = [(ranking.top_page, 1), *_compute_page_weights(related_pages[: page_limit - 1])]
    character_budget = max_characters - len(heading) - (max_characters // 9 if related_titles else 0) - 1
    quotes = _select_quotes(page_weights, f"{question} {query}".strip(), observed_text, character_budget)
    text = "\n".join([heading, *(f"{page.title}: {quote}" for page, quote in quotes.items())]).strip()
    quoted_titles = {page.title for page in quotes}
    unquoted_titles = [title for title in related_titles if title not in quoted_titles][:MAX_RELATED_TITLES]
    footer = _format_titles("Related articles", unquoted_titles, max_characters - len(text) - 1)
    return Excerpts(f"{text}\n{footer}".strip(), list(quotes))


def _demote_observed_pages(scored_pages: list[ScoredPage], observed_text: str) -> list[ScoredPage]:
    """Drop the pages that `observed_text` quotes in full, and rank lower those that it quotes in part."""

    def compute_sort_key(scored_page: ScoredPage) -> float:
        page, score = scored_page
        return -score * (OBSERVED_PAGE_FACTOR if f"\n{page.title}: " in f"\n{observed_text}" else 1)

    remaining_pages = [
        (page, score)
        for page, score in scored_pages
        if not page.text or not all(sentence in observed_text for sentence in page.sentences)
    ]
    return sorted(remaining_pages, key=compute_sort_key)


def _compute_page_weights(scored_pages: list[ScoredPage]) -> list[ScoredPage]:
    """Return the pages that reach MIN_SCORE_TO_QUOTE, each with the multiplier for its sentence scores."""
    quotable_pages = [(page, score) for page, score in scored_pages if score >= MIN_SCORE_TO_QUOTE]
    return [
        (page, min(score / FULL_WEIGHT_SCORE, 1) * RANK_DECAY_FACTOR**rank)
        for rank, (page, score) in enumerate(quotable_pages)
    ]


def _select_quotes(
    page_weights: list[ScoredPage], query: str, observed_text: str, character_budget: int
) -> dict[WikipediaPage, str]:
    """Select sentences greedily by score within `character_budget`, and join them per page."""
    pages = [page for page, _ in page_weights]
    candidates = [
        _ScoredSentence(weight * score, page_index, sentence_index, page.sentences[sentence_index])
        for page_index, (page, weight) in enumerate(page_weights)
        for sentence_index, score in enumerate(_score_page_sentences(page, pages, query, character_budget))
    ]
    candidates.sort(key=lambda candidate: -candidate.score)
    new_candidates = [candidate for candidate in candidates if candidate.text not in observed_text]
    # The top page is always quoted, even if all its sentences are in `observed_text`.
    top_sentence = next(
        (candidate for candidate in (*new_candidates, *candidates) if candidate.page_index == 0), None
    )
    if top_sentence is None:
        return {pages[0]: "This article has no text."}
    remaining_characters = character_budget - len(pages[0].title) - 2
    if len(top_sentence.text) > remaining_characters:
        return {pages[0]: truncate_text(top_sentence.text, remaining_characters, at_word=True)}
    remaining_characters -= len(top_sentence.text)
    selected_indexes = {0: {top_sentence.sentence_index}}  # Sentence indexes, by page index.
    for score, page_index, sentence_index, text in new_candidates:
        title_length = 0 if page_index in selected_indexes else len(pages[page_index].title)
        added_length = len(text) + len(OMISSION_MARKER) + title_length
        is_selected = sentence_index in selected_indexes.get(page_index, ())
        if score >= MIN_SENTENCE_SCORE and added_length <= remaining_characters and not is_selected:
            selected_indexes.setdefault(page_index, set()).add(sentence_index)
            remaining_characters -= added_length
    return {
        pages[page_index]: join_sentences(pages[page_index].sentences, selected_indexes[page_index])
        for page_index in sorted(selected_indexes)
    }


def _score_page_sentences(
    page: WikipediaPage, quoted_pages: list[WikipediaPage], query: str, character_budget: int
) -> list[float]:
    """Score each sentence by its match with `query`, its position, and any mention of `quoted_pages`."""
    match_scores = score_sentences(page.sentences, query, subject=page.title)
    # An article's body adds stale or minor facts, unless it matches better than the lead section.
    best_lead_score = max(match_scores[:LEAD_SENTENCE_COUNT], default=0)
    match_scores[LEAD_SENTENCE_COUNT:] = [
        score if score > best_lead_score else score * 0.4 for score in match_scores[LEAD_SENTENCE_COUNT:]
    ]
    if (
        len(quoted_pages) == 1
        and character_budget < SMALL_BUDGET_CHARACTERS
        and _has_answer_sentence(page, query, match_scores)
    ):
        return [
            score if score > 0.5 else FIRST_SENTENCE_BONUS * (index == 0)
            for index, score in enumerate(match_scores)
        ]
    other_titles = [
        strip_title_qualifier(other_page.title)
        for other_page in quoted_pages
        if not other_page.normalized_titles & page.normalized_titles
    ]
    return [
        score**2 * (0.7 + 0.3 / (1 + index / 30))
        + (FIRST_SENTENCE_BONUS if index == 0 else POSITION_BONUS / (1 + index / 8))
        + LINK_BONUS * (index < LEAD_SENTENCE_COUNT and any(title in sentence for title in other_titles))
        for index, (sentence, score) in enumerate(zip(page.sentences, match_scores, strict=True))
    ]


def _has_answer_sentence(page: WikipediaPage, query: str, match_scores: list[float]) -> bool:
    query_stems = set(extract_stems(query)) - set(extract_stems(page.title))
    return bool(query_stems) and any(
        score == 1
        and query_stems <= set(extract_stems(sentence))
        and has_expected_answer_type(sentence, query)
        for sentence, score in zip(page.sentences, match_scores, strict=True)
    )


def _build_mention_excerpts(ranking: Ranking, query: str, max_characters: int) -> Excerpts:
    """Quote only sentences with all `missing_stems`, so that no other subject's facts are misattributed."""
    heading = "No article is about that. These only mention it:"
    ranked_pages = [ranking.top_page, *(page for page, _ in ranking.related_pages)]
    lines: list[str] = []
    quoted_pages: list[WikipediaPage] = []
    for page in ranked_pages:
        if len(quoted_pages) < DEFAULT_PAGE_LIMIT and ranking.missing_stems <= page.stem_counts.keys():
            matching_text = "\n".join(
                sentence
                for sentence in page.sentences
                if ranking.missing_stems <= set(extract_stems(sentence))
            )
            character_budget = (max_characters - len(heading)) // DEFAULT_PAGE_LIMIT - len(page.title) - 3
            if matching_text and character_budget > 0:
                lines.append(f"{page.title}: {select_passages(matching_text, query, character_budget)}")
                quoted_pages.append(page)
    if quoted_pages:
        return Excerpts("\n".join([heading, *lines]), quoted_pages)
    titles = [page.title for page in ranked_pages[:MAX_RELATED_TITLES]]
    footer = _format_titles("Closest titles", titles, max_characters // 3)
    return Excerpts(f"{NO_MATCH_MESSAGE}\n{footer}".strip(), [])


def _build_disambiguation_excerpts(ranking: Ranking, question: str, max_characters: int) -> Excerpts:
    page = ranking.top_page
    titles = [
        related_page.title
        for related_page, _ in ranking.related_pages
        if set(extract_stems(related_page.title)) & page.stem_counts.keys()
    ]
    heading = f"{page.title} has several meanings. Search for one of them."
    footer = _format_titles("Articles", titles[:MAX_DISAMBIGUATION_TITLES], max_characters // 3)
    entries = "\n".join(f"{line.rstrip('.')};" for line in page.sentences if not line.endswith(":"))
    selected_entries = select_passages(entries, question, max_characters - len(heading) - len(footer) - 2)
    return Excerpts("\n".join(filter(None, [heading, selected_entries, footer])), [page])


def _format_titles(label: str, titles: list[str], max_characters: int) -> str:
    """Return a line with as many of `titles` as fit in `max_characters`, or "" if none fits."""
    lines = (f"{label}: {'; '.join(titles[:title_count])}" for title_count in range(len(titles), 0, -1))
    return next((line for line in lines if len(line) <= max_characters), "")
