"""Distinguish English from other languages, by the frequency of English function words and suffixes."""

import re

from agent.text.tokenization import STOP_WORDS, UNSPACED_SCRIPT_RANGES

MAX_SAMPLE_CHARACTERS = 1_500
MIN_WORD_COUNT = 3
MIN_RELIABLE_WORD_COUNT = 12
MIN_ENGLISH_PROPORTION = 0.1  # English prose has about 0.4.
# Stop words that are also frequent in another European language are ignored.
_NEUTRAL_WORD_TEXT = "a also am an as by do he her i in me my no on or s so to was we will"
NEUTRAL_WORDS = frozenset(_NEUTRAL_WORD_TEXT.split())
ENGLISH_SUFFIXES = ("ed", "ing", "ly")
SAMPLE_WORD_PATTERN = re.compile(rf"[{UNSPACED_SCRIPT_RANGES}]|[^\W\d_{UNSPACED_SCRIPT_RANGES}]+")


def is_english(text: str, question: str = "") -> bool:
    """Return whether a text is English. One with too few words to classify counts as English.

    Args:
        text: Prose, of which only the start is read.
        question: The question that `text` answers, which is included if `text` is short.
    """
    words = _list_informative_words(text)
    if len(words) < MIN_RELIABLE_WORD_COUNT:
        words += _list_informative_words(question)[:MIN_RELIABLE_WORD_COUNT]
    english_count = sum(word in STOP_WORDS or word.endswith(ENGLISH_SUFFIXES) for word in words)
    return len(words) < MIN_WORD_COUNT or english_count >= MIN_ENGLISH_PROPORTION * len(words)


def _list_informative_words(text: str) -> list[str]:
    """Capitalized words are excluded, since names and titles occur in any language."""
    return [
        word
        for word in SAMPLE_WORD_PATTERN.findall(text[:MAX_SAMPLE_CHARACTERS])
        if word == word.lower() and word not in NEUTRAL_WORDS
    ]
