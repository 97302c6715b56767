"""Tokenization for search: case folding, accent removal, stop words, synonyms and stemming.

Stems are stored in indexes. If a change alters them, increment TOKENIZER_VERSION in
agent/attachments/document_index.py and INDEX_FORMAT_VERSION in agent/backends/wikipedia/index.py.
"""

import re
import unicodedata
from functools import lru_cache

_STOP_WORD_TEXT = """
a about after also am an and any are as at be been before being between both but by can could
did do does during each for from had has have he her hers him his how i if in into is it its many me much
my no not of on or other our s same she should so some such tell than that the their them then there these
they this those to us was we were what when where whether which while who whom whose why will with would
you your
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())

# Questions and reference works often use different synonyms. The first of each group is canonical.
_SYNONYM_GROUPS = (
    "born birth birthplace birthday",
    "died die dies death",
    "population inhabitants residents populous",
    "founded founder founding established formed",
    "wrote written writer write author",
    "married marry wife husband spouse",
    "created creator invented inventor conceived",
    "height tall",
    "film movie movies",
)
_CANONICAL_SYNONYMS = {word: group.split()[0] for group in _SYNONYM_GROUPS for word in group.split()}

UNSPACED_SCRIPT_RANGES = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese.
_WORD_PATTERN = re.compile(
    rf"[{UNSPACED_SCRIPT_RANGES}]+|(?:[^\W_{UNSPACED_SCRIPT_RANGES}]|[\u0900-\u0963\u0966-\u0dff])+"
)
_UNSPACED_WORD_PATTERN = re.compile(rf"[{UNSPACED_SCRIPT_RANGES}]{{2}}")
_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
_SUFFIX_PATTERN = re.compile(r"(?<=[a-z]{3})(?:ies|ied|ings?|ions?|(?<=[a-z]{4})[eo]rs?|ed|es|e|y|(?<!s)s)$")


def split_words(text: str) -> list[str]:
    """Return the words of `text`, case-folded and without accents."""
    unaccented_text = text if text.isascii() else _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text))
    return _WORD_PATTERN.findall(unicodedata.normalize("NFC", unaccented_text).casefold())


def normalize_text(text: str) -> str:
    """Return `text` in a form that ignores case, accents, punctuation and spacing."""
    return " ".join(split_words(text))


def extract_stems(text: str) -> list[str]:
    """Return the stems of the words in `text`, without stop words."""
    return [stem for word in split_words(text) if word not in STOP_WORDS for stem in _stem_word(word)]


@lru_cache(maxsize=50_000)
def _stem_word(word: str) -> tuple[str, ...]:
    """Return the stem of `word`, or its character bigrams if its script has no spaces."""
    if _UNSPACED_WORD_PATTERN.match(word):
        return tuple(word[start : start + 2] for start in range(len(word) - 1))
    return (_SUFFIX_PATTERN.sub("", _CANONICAL_SYNONYMS.get(word, word)),)
