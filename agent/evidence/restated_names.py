"""Recognize a name that the sources contain in another form."""

from itertools import dropwhile, product

from agent.evidence.numeric_entities import MONTH_NAMES
from agent.evidence.phrase_index import ALIASES_BY_NAME, PhraseIndex
from agent.evidence.word_lists import ACRONYM_OMITTED_WORDS, JOB_TITLES, LEGAL_FORMS, PLACE_FORMS

MODIFIER_WORDS = frozenset([*PLACE_FORMS, *MONTH_NAMES.lower().split()])
# Unlike another modifier, a direction makes a different place: "South Korea".
DIRECTIONS = frozenset(form for word in ("north", "south", "east", "west") for form in PLACE_FORMS[word])


def has_acronym_match(text: str, words: tuple[str, ...], index: PhraseIndex) -> bool:
    """Return whether the sources contain the acronym of a name, or the expansion of an acronym.

    Args:
        text: The name as the answer writes it.
        words: Its normalized words.
        index: The sources.
    """
    if text.isupper() and index.has_initials(text.replace(".", "")):
        return True
    acronym = "".join(word[:1] for word in words if word not in ACRONYM_OMITTED_WORDS).upper()
    return len(acronym) > 1 and index.has_exact_word(acronym)


def is_reworded_name(words: tuple[str, ...], index: PhraseIndex, *, follows_article: bool) -> bool:
    """Return whether a name only inflects, combines or adds a title to the words of the sources.

    Args:
        words: The name's normalized words.
        index: The sources.
        follows_article: Whether an article precedes the name, so that a final "s" is not part of a surname.
    """
    words = min(ALIASES_BY_NAME.get(words, [words]), key=len)
    bare_words = tuple(dropwhile(JOB_TITLES.__contains__, words[:-1] if words[-1] in LEGAL_FORMS else words))
    # The remainder must be a proper noun, unlike that of "Prime Shipping" or "Director of Support".
    if bare_words and not index.has_common_word(bare_words[0]) and index.find_phrase(bare_words):
        return True
    content_words = [word for word in words if word not in ACRONYM_OMITTED_WORDS] or words
    forms = [_list_word_forms(word, allow_plural=follows_article) for word in content_words]
    if not all(any(index.find_phrase((form,)) for form in word_forms) for word_forms in forms):
        return False
    if len(content_words) != 2:
        return True
    first, second = content_words
    phrases = [*product(*forms), (second, first) if "of" in words else (second, "of", first)]
    # Two proper nouns, as in "Ray Jones" from Ray Charles and Quincy Jones, form a new name.
    return any(map(index.find_phrase, phrases)) or (
        first not in DIRECTIONS
        and any(word in MODIFIER_WORDS or index.has_common_word(word) for word in content_words)
    )


def _list_word_forms(word: str, *, allow_plural: bool) -> list[str]:
    return PLACE_FORMS.get(word) or ([word, f"{word}s", word.removesuffix("s")] if allow_plural else [word])
