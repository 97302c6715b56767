"""Find proper nouns and other phrases that could be page titles."""

import re
from typing import NamedTuple

from agent.text.tokenization import STOP_WORDS, normalize_text

MAX_PHRASE_WORDS = 9
_QUALIFIER_PATTERN = re.compile(r"\s*\([^()]*\)$")
_POSSESSIVE_PATTERN = re.compile(r"['’]s$")
_PUNCTUATION = "\"'“”‘’.,;:!?()[]¿¡"


def strip_title_qualifier(title: str) -> str:
    """Return `title` without its disambiguation suffix: "Mercury (planet)" becomes "Mercury"."""
    return _QUALIFIER_PATTERN.sub("", title)


def extract_keywords(query: str) -> str:
    """Return `query` without stop words or operators, for search engines that require every term."""
    words = re.findall(r"[^\s\"“”?!*~:;,()\[\]{}|\\]+", query)
    stripped_words = (_POSSESSIVE_PATTERN.sub("", word).strip("-.") for word in words)
    return " ".join(word for word in stripped_words if word.lower() not in STOP_WORDS) or query


class _Token(NamedTuple):
    raw_text: str
    word: str
    is_stop_word: bool
    is_capitalized: bool

    @property
    def is_proper_noun(self) -> bool:
        return self.is_capitalized and not self.is_stop_word and not self.word.isdigit()


def score_phrases(text: str) -> dict[str, float]:
    """Return the n-grams of `text`, each with its score as a proper noun (0 to 1), highest first."""
    tokens = _split_tokens(text)
    is_caseless = not any(token.is_proper_noun for token in tokens[1:])
    scores: dict[str, float] = {}
    for start, first_token in enumerate(tokens):
        for end, last_token in enumerate(tokens[start : start + MAX_PHRASE_WORDS], start + 1):
            if any(
                token.is_stop_word and (not token.is_capitalized or first_token is last_token)
                for token in (first_token, last_token)
            ):
                continue
            score = _score_phrase(tokens, start, end, is_caseless)
            phrase = " ".join(token.raw_text for token in tokens[start:end]).strip(_PUNCTUATION)
            for variant in (_POSSESSIVE_PATTERN.sub("", phrase), phrase):
                scores[variant] = max(scores.get(variant, 0), score)
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def is_proper_noun(text: str) -> bool:
    """Return whether `text` has only capitalized words and stop words, and is not a question."""
    return all(
        token.is_capitalized or token.is_stop_word for token in _split_tokens(text)
    ) and not text.endswith("?")


def extract_proper_nouns(text: str) -> str:
    """Return the capitalized words of `text`, except the first of several, which starts the sentence."""
    tokens = _split_tokens(text)
    return " ".join(token.word for token in tokens[1:] or tokens if token.is_proper_noun)


def _split_tokens(text: str) -> list[_Token]:
    pairs = ((raw_text, raw_text.strip(_PUNCTUATION)) for raw_text in text.split())
    return [
        _Token(
            raw_text,
            word,
            word.lower() in STOP_WORDS or not word,
            word[:1].isalnum() and not word[0].islower(),
        )
        for raw_text, word in pairs
    ]


def _score_phrase(tokens: list[_Token], start: int, end: int, is_caseless: bool) -> float:
    first_token, last_token, is_multiword = tokens[start], tokens[end - 1], end - start > 1
    if not is_multiword and not first_token.is_proper_noun:
        score = 0.3 if is_caseless else 0.1
    elif all(token.is_capitalized or token.is_stop_word for token in tokens[start:end]):
        score = 1 if is_multiword or start else 0.6
    else:
        score = 0.7 if is_caseless else 0.5 if first_token.is_capitalized else 0.2
    starts_inside_name = (
        start > 0 and tokens[start - 1].is_proper_noun and tokens[start - 1].raw_text[-1].isalnum()
    )
    has_end_boundary = last_token.raw_text != last_token.word or _POSSESSIVE_PATTERN.search(last_token.word)
    ends_inside_name = end < len(tokens) and tokens[end].is_proper_noun and not has_end_boundary
    return score * (1 if not (starts_inside_name or ends_inside_name) else 0.7 if is_multiword else 0.3)


def score_normalized_phrases(text: str) -> dict[str, float]:
    """Like `score_phrases`, keyed by the normalized phrases of `text`. Each keeps its highest score."""
    return {normalize_text(phrase): score for phrase, score in reversed(score_phrases(text).items())}


def list_candidate_titles(query: str, limit: int) -> list[str]:
    """Return titles to look up in a case-sensitive source, most probable first.

    Args:
        query: The first candidate. Its phrases are the others.
        limit: The maximum number of titles.
    """
    names = [query, *score_phrases(query)]
    variants = (variant for name in names for variant in ([name, name.title()] if name.islower() else [name]))
    return list(dict.fromkeys(name[:1].upper() + name[1:] for name in variants if name))[:limit]
