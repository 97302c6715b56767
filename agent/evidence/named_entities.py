"""Rule-based named entity recognition: sequences of words capitalized other than by sentence position."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from agent.evidence.word_lists import (
    COMMON_WORDS,
    HONORIFICS,
    IRREGULAR_VERBS,
    NAME_PARTICLES,
    NON_ENTITY_WORDS,
    SENTENCE_INITIAL_WORDS,
)
from agent.text.tokenization import normalize_text

# A longer sequence is split, since matching costs O(length) at every word of a source.
MAX_NAME_WORDS = 32
WORD_PATTERN = re.compile(r"([^\W_]++(?:[\u0300-\u036f][^\W_]*+)*+)")
NAME_SEPARATOR_PATTERN = re.compile(r"[ \u00a0'’-]| & ")
ABBREVIATION_PATTERN = re.compile(r"[A-Z]|St|Mt|Ft|Dr|Mrs?|Ms|Prof")
SENTENCE_BOUNDARY_PATTERN = re.compile(r"[.!?:|\n]|\s[-–—]\s")
# A heading, a table's header row, a bold line before more text, or a bold label such as "**Late Fee:**".
HEADING_PATTERN = re.compile(
    r"^#{1,6} .*|^\|.*\n(?=\|[ :|-]+$)|^\*\*[^*\n]++\*\*(?=\n++.)"
    r"|^[ >*+\0.)-]{0,12}\*\*[^*\n]++(?:(?<=:)\*\*|\*\*(?=:| [-–—] ))",
    re.MULTILINE,
)
# Ends where the text of a list item or a table cell starts.
ITEM_START_PATTERN = re.compile(r"(?:^[ >]*+(?:[-*+•]|\0{1,3}[.)]) |\|)[ \0*_]{0,8}", re.MULTILINE)
LABEL_END_PATTERN = re.compile(r"[*_]{0,2}:")
INFLECTED_WORD_PATTERN = re.compile(r"\w{3,}(?:ly|ing|ed)\b(?!\W*$|\W*\n|['’.]| (?:is|was|has|had|and)\b)")
COMMON_SUFFIX_PATTERN = re.compile(
    r"\w{3,}(?:(?:[st]ion|ment)s?|ness|[ai]ble|ous|ful|less|(?:[eo]r|ist|[ae]nt|ial|itie|ee|ing)s)(?= [a-z])"
    r"|\w+n(?=['’]t\b)"
)
PARTICIPLE_PATTERN = re.compile(r"\w{4,}ed")
VERB_PATTERN = (
    rf"\w{{2,}}ed\b|(?:{'|'.join(sorted(IRREGULAR_VERBS))})\b|[a-z]+[^\Wsu]s\b(?!,| (?:are|were|have|of)\b)"
)
ADVERB_PATTERN = r"also|then|later|first|never|still|now|\w+ly"
# What follows a name: punctuation, 's, "and" with another name, or a verb. "Hard to say" has none of these.
NAME_CONTEXT_PATTERN = re.compile(
    rf"""[*_"”]*+(?:[ \0]*(?:$|[^\w\s\0-])| -| (?:and|or|vs\.?|versus) [*_"“]*[^\Wa-z]"""
    rf"""|[ \0]+(?:(?:{ADVERB_PATTERN}) )?(?:{VERB_PATTERN}))""",
    re.MULTILINE,
)

normalize_word = lru_cache(maxsize=20_000)(normalize_text)


@dataclass(frozen=True, slots=True)
class NamedEntity:
    """A name's offsets in its text, and its normalized words."""

    start: int
    end: int
    words: tuple[str, ...]
    # A heading, a label or a first word is capitalized whether or not it is a name.
    is_ambiguous: bool = False
    # The alternative if the first word may only start the sentence, as in "Visit Rome".
    without_first_word: NamedEntity | None = None


def find_named_entities(text: str, is_common_word: Callable[[str], bool]) -> Iterator[NamedEntity]:
    """Yield the names in `text`, in order.

    Args:
        text: Markdown, with numbers and URLs masked.
        is_common_word: A predicate, which returns whether a capitalized word occurs only in lower case in the
            run's texts.
    """
    heading_offsets = {
        offset for heading in HEADING_PATTERN.finditer(text) for offset in range(*heading.span())
    }
    item_offsets = {item.end() for item in ITEM_START_PATTERN.finditer(text)}
    stripped_length = len(text.strip("*_. \n"))
    for sequence, starts_sentence in _iter_capitalized_sequences(text):
        first_word = sequence[0]
        if starts_sentence and _is_capitalized_by_position(text, stripped_length, sequence, is_common_word):
            sequence = sequence[1:]
        while sequence and (
            not _is_capitalized(sequence[0][0])
            or (len(sequence) > 1 and normalize_word(sequence[0][0]) in HONORIFICS)
        ):
            sequence = sequence[1:]
        words = tuple(normalize_word(word[0]) for word in sequence)
        is_common = len(sequence) == 1 and words[0] in COMMON_WORDS and sequence[0][0].istitle()
        if len("".join(words)) > 1 and not is_common and not NON_ENTITY_WORDS.issuperset(words):
            start, end = sequence[0].start(), sequence[-1].end()
            is_label = (
                starts_sentence
                and LABEL_END_PATTERN.match(text, end)
                and (len(sequence) == 1 or COMMON_WORDS.issuperset(words[-1:]))
            )
            is_ambiguous, without_first_word = bool(is_label) or first_word.start() in heading_offsets, None
            if starts_sentence and sequence[0] is first_word and first_word[0].istitle():
                if len(sequence) == 1:
                    has_name_context = NAME_CONTEXT_PATTERN.match(text, end)
                    is_ambiguous |= _is_likely_common_word(text, first_word) or not has_name_context
                    is_ambiguous |= start in item_offsets
                elif _is_capitalized(sequence[1][0]) and (
                    len(sequence) > 2  # A description before a full name, as in "Striker Ada Rossi".
                    or _is_likely_common_word(text, first_word)
                    or PARTICIPLE_PATTERN.fullmatch(first_word[0])
                ):
                    without_first_word = NamedEntity(sequence[1].start(), end, words[1:])
            is_ambiguous |= text.startswith("](", end)  # The label of a link is a title.
            yield NamedEntity(start, end, words, is_ambiguous, without_first_word)


def _is_likely_common_word(text: str, word: re.Match[str]) -> bool:
    suffix_match, normalized_word = COMMON_SUFFIX_PATTERN.match(text, word.start()), normalize_word(word[0])
    return (
        normalized_word in SENTENCE_INITIAL_WORDS
        or normalized_word.removesuffix("s") in SENTENCE_INITIAL_WORDS
        or bool(suffix_match and suffix_match.end() == word.end())
    )


def _is_capitalized_by_position(
    text: str, stripped_length: int, sequence: list[re.Match[str]], is_common_word: Callable[[str], bool]
) -> bool:
    word = sequence[0][0]
    if len(word) > 1 and word.isupper():
        return normalize_word(word) in ("yes", "no", "ok")
    if normalize_word(word) in COMMON_WORDS:
        return text[sequence[0].end() : sequence[0].end() + 1] != "." or len(sequence) == 1
    if len(sequence) > 1:
        return word.endswith("ing") and len(word) > 7
    is_whole_answer = stripped_length == len(word)
    return not is_whole_answer and (
        bool(INFLECTED_WORD_PATTERN.match(text, sequence[0].start())) or is_common_word(word)
    )


def _iter_capitalized_sequences(text: str) -> Iterator[tuple[list[re.Match[str]], bool]]:
    """Yield each sequence, including particles such as "van", and whether it starts a sentence."""
    sequence: list[re.Match[str]] = []
    particles: list[re.Match[str]] = []
    starts_sentence, previous_word = True, None
    for word in WORD_PATTERN.finditer(text):
        if not sequence and word[0].islower():  # The most frequent case, which needs no gap.
            previous_word = word
            continue
        gap = text[previous_word.end() if previous_word else 0 : word.start()]
        is_adjacent = (
            previous_word
            and len(sequence) + len(particles) < MAX_NAME_WORDS
            and (
                NAME_SEPARATOR_PATTERN.fullmatch(gap)
                or (gap in (".", ". ") and _is_abbreviation_in_name(previous_word[0], word[0]))
            )
        )
        is_capitalized = _is_capitalized(word[0])
        if sequence and is_adjacent and is_capitalized:
            sequence += [*particles, word]
            particles = []
        elif sequence and is_adjacent and (word[0] in NAME_PARTICLES or (word[0] == "the" and particles)):
            particles.append(word)
        else:
            if sequence:
                yield sequence, starts_sentence
            sequence, particles = [word] if is_capitalized else [], []
            starts_sentence = previous_word is None or SENTENCE_BOUNDARY_PATTERN.search(gap) is not None
        previous_word = word
    if sequence:
        yield sequence, starts_sentence


def _is_abbreviation_in_name(abbreviation: str, next_word: str) -> bool:
    """Return whether the period between the words is inside a name: "J. Smith", but not "the U.S. He"."""
    return bool(ABBREVIATION_PATTERN.fullmatch(abbreviation)) and (
        len(next_word) == 1 or normalize_word(next_word) not in COMMON_WORDS
    )


def _is_capitalized(word: str) -> bool:
    return word != word.lower() and not word[0].isdigit()
