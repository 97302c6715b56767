"""Split text into sentences, and select the most relevant within a character budget."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from agent.text.tokenization import extract_stems
from agent.text.truncation import truncate_text

OMISSION_MARKER = " … "
MAX_SENTENCE_CHARACTERS = 600

_HEADING_PATTERN = re.compile(r"=+ .* =+")
_SENTENCE_END_PATTERN = re.compile(
    r"""[.!?]["”’')\]]*\s+(?=["“‘'(\[]?(\w))|(?<=[a-z\d)]{2})\.(?=[A-Z][a-z])|[。！？।]\s*"""
)
_ABBREVIATION_PATTERN = re.compile(
    r"\b(?:[^\W\d]|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Col|Lt|Sgt|Capt|Rev|Hon|Gov|Sen|No|Vol|Op|Co|Bros"
    r"|vs|ca|approx|est|lit|feat|pp?|Fig|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.$"
)
# Pairs of patterns: a question type, and a sentence that contains an answer of that type.
_ANSWER_TYPE_PATTERNS = (
    (
        re.compile(r"\bhow (many|much|long|tall|high|big|large|far)\b|\b(population|area|height)\b", re.I),
        re.compile(r"\d[,.]\d|\d (million|billion)|\b\d{1,3}\b"),
    ),
    (re.compile(r"\bwhen\b|\b(year|date)\b", re.I), re.compile(r"\b(1\d|20)\d\d\b")),
    (re.compile(r"^who\b", re.I), re.compile(r"\bby [A-Z]|\w [A-Z]\w+ [A-Z]")),
    (re.compile(r"\bwhere\b|birthplace", re.I), re.compile(r"\b(in|at|near) [A-Z]|[a-z], (?![JS]r\b)[A-Z]")),
)


def split_sentences(text: str) -> list[str]:
    """Split `text` at sentence ends and line breaks. Headings are dropped, and overlong sentences split."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    sentences = (
        sentence for line in lines if not _HEADING_PATTERN.fullmatch(line) for sentence in _split_line(line)
    )
    return [chunk for sentence in sentences for chunk in _split_long_sentence(sentence)]


def select_passages(text: str, query: str, max_characters: int) -> str:
    """Return the sentences that best match `query`, in document order.

    Args:
        text: Plain text, with any headings in wiki markup.
        query: The search terms. If none matches, the first sentences are returned.
        max_characters: The maximum length of the result, including omission markers.
    """
    sentences = split_sentences(text)
    scores = score_sentences(sentences, query)
    # The sentence after a match often completes it, so it inherits part of the score.
    scores = [
        score + 0.3 * previous_score for score, previous_score in zip(scores, [0.0, *scores], strict=False)
    ]
    selected_indexes: list[int] = []
    remaining_characters = max_characters + len(OMISSION_MARKER)
    for index in sorted(range(len(sentences)), key=lambda index: -scores[index]):
        if len(sentences[index]) + len(OMISSION_MARKER) <= remaining_characters:
            selected_indexes.append(index)
            remaining_characters -= len(sentences[index]) + len(OMISSION_MARKER)
        elif not selected_indexes:
            return truncate_text(sentences[index], max_characters, at_word=True)
        elif not scores[index]:
            break
    return join_sentences(sentences, selected_indexes)


def score_sentences(sentences: Sequence[str], query: str, subject: str = "") -> list[float]:
    """Return each sentence's relevance to `query`, from 0 to 1.

    Args:
        sentences: The candidates, which are also the corpus for the IDF weights.
        query: A question or keywords.
        subject: Text that all the sentences are about, such as a title. Its terms are ignored.
    """
    stem_sets = [set(extract_stems(sentence)) for sentence in sentences]
    weights = compute_idf_weights(set(extract_stems(query)) - set(extract_stems(subject)), stem_sets)
    answer_patterns = _find_answer_patterns(query)
    scores = [
        sum_term_weights(stems, weights)
        * (1.5 if any(pattern.search(sentence) for pattern in answer_patterns) else 1)
        for sentence, stems in zip(sentences, stem_sets, strict=True)
    ]
    max_score = max(scores, default=0) or 1
    return [score / max_score for score in scores]


def has_expected_answer_type(sentence: str, query: str) -> bool:
    """Return whether `sentence` contains the type of answer that `query` asks for.

    Args:
        sentence: A candidate, searched for a number, a year, a person or a location.
        query: A question, whose interrogative determines the type.
    """
    return any(pattern.search(sentence) for pattern in _find_answer_patterns(query))


def compute_idf_weights(terms: set[str], documents: Sequence[Collection[str]]) -> dict[str, float]:
    """Return the inverse document frequency (IDF) of each term: a rarer term has a higher weight.

    Args:
        terms: The stems of the query.
        documents: The stems of each document in the corpus.
    """
    document_counts = Counter(term for document in documents for term in terms if term in document)
    weights = {term: math.log(1 + (len(documents) + 1) / (document_counts[term] + 1)) for term in terms}
    # A small number in a question is more often an operand than a search term.
    return weights | {term: weights[term] / 4 for term in terms if term.isdigit() and len(term) < 3}


def sum_term_weights(terms: Collection[str], weights: Mapping[str, float]) -> float:
    """Return the total weight of the query terms that occur in a document.

    Args:
        terms: The stems of the document.
        weights: The weight of each query term, from `compute_idf_weights`.
    """
    # fsum is independent of set order, so ties are broken identically in every process.
    return math.fsum(weight for term, weight in weights.items() if term in terms)


def join_sentences(sentences: Sequence[str], indexes: Iterable[int]) -> str:
    """Join the selected sentences in document order, with OMISSION_MARKER at each gap.

    Args:
        sentences: All the sentences of the document.
        indexes: The indexes of the sentences to include, in any order.
    """
    sorted_indexes = sorted(indexes)
    return "".join(
        ("" if position == 0 else " " if sorted_indexes[position - 1] == index - 1 else OMISSION_MARKER)
        + sentences[index]
        for position, index in enumerate(sorted_indexes)
    )


def _find_answer_patterns(query: str) -> list[re.Pattern[str]]:
    return [
        answer_pattern
        for question_pattern, answer_pattern in _ANSWER_TYPE_PATTERNS
        if question_pattern.search(query)
    ]


def _split_line(line: str) -> Iterable[str]:
    start = 0
    for boundary in _SENTENCE_END_PATTERN.finditer(line):
        is_continued = (boundary[1] or "").islower()
        if not is_continued and not _ABBREVIATION_PATTERN.search(
            line, max(boundary.start() - 8, 0), boundary.start() + 1
        ):
            yield line[start : boundary.end()].strip()
            start = boundary.end()
    yield line[start:]


def _split_long_sentence(sentence: str) -> Iterable[str]:
    start = 0
    while start < len(sentence):
        end = start + MAX_SENTENCE_CHARACTERS
        if end < len(sentence):
            end = sentence.rfind(" ", start, end) + 1 or end
        if chunk := sentence[start:end].strip():
            yield chunk
        start = end
