"""An inverted index for finding names in a sequence of texts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice

from agent.evidence.named_entities import WORD_PATTERN, normalize_word
from agent.evidence.word_lists import ACRONYM_OMITTED_WORDS, NAME_ALIAS_GROUPS

MAX_MATCHES = 12  # Bounds the cost of ranking the occurrences of a frequent value.
MAX_MIDDLE_NAMES = 2
NAME_GAP_PATTERN = re.compile(r"""\.?[ "“”'‘’-]{1,3}|\.""")
ALIASES_BY_NAME: dict[tuple[str, ...], Sequence[tuple[str, ...]]] = {
    name: names for names in NAME_ALIAS_GROUPS for name in names
}
PhraseLocation = tuple[int, int, int]  # The text's index, and the start and end offsets in it.


@dataclass(frozen=True)
class _TokenizedText:
    raw_words: list[str]
    normalized_words: list[str]
    gaps: list[str]  # The characters before each word.
    offsets: list[int]  # The start and end of each word, interleaved.
    echoed_words: set[str]

    @cached_property
    def initials(self) -> str:
        """The first letter of each word except particles, with a space wherever a name cannot continue."""
        return "".join(
            word[0] if gap in (" ", "-") else f" {word[0]}"
            for word, gap in zip(self.raw_words, self.gaps, strict=False)
            if word not in ACRONYM_OMITTED_WORDS
        )

    def find_phrase_end(self, words: tuple[str, ...], first_index: int) -> int | None:
        """Return the index of the phrase's last word, or None if it does not match.

        Args:
            words: The normalized phrase. The text may insert middle names or expand initials.
            first_index: The index of the word at which the match must start.
        """
        if self.normalized_words[first_index] != words[0]:
            return None
        position, matched_count, skipped_count = first_index, 1, 0
        while matched_count < len(words):
            position += 1
            if position == len(self.normalized_words) or self._is_phrase_boundary(position):
                return None
            word, expected_word = self.normalized_words[position], words[matched_count]
            is_initial = (
                matched_count < len(words) - 1
                and expected_word == word[:1]
                and self.raw_words[position].istitle()
            )
            if skipped_count and not NAME_GAP_PATTERN.fullmatch(self.gaps[position]):
                return None
            if word == expected_word or is_initial:
                matched_count += 1
            elif skipped_count < MAX_MIDDLE_NAMES and self._can_be_middle_name(position):
                skipped_count += 1
            else:
                return None
        return None if self.echoed_words.issuperset(words) else position

    def _is_phrase_boundary(self, position: int) -> bool:
        gap = self.gaps[position]
        return "\n" in gap or ";" in gap or ("." in gap and len(self.raw_words[position - 1]) > 2)

    def _can_be_middle_name(self, position: int) -> bool:
        return self.raw_words[position][0].isupper() and bool(NAME_GAP_PATTERN.fullmatch(self.gaps[position]))


class PhraseIndex:
    """Tokenizes its texts lazily, on the first lookup, since many answers contain no name."""

    def __init__(self) -> None:
        self._pending_texts: list[tuple[str, str]] = []
        self._texts: list[_TokenizedText] = []
        # For each normalized word: the index of each text, and the word's position in it.
        self._postings: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._vocabulary: set[str] = set()
        self._mixed_case_vocabulary: set[str] = set()
        self._locations_by_phrase: dict[tuple[str, ...], list[PhraseLocation]] = {}

    def add_text(self, text: str, echoed_text: str) -> None:
        """Queue a text for indexing.

        Args:
            text: The content that location offsets refer to.
            echoed_text: A phrase does not match if all its words occur in this text.
        """
        self._pending_texts.append((text, echoed_text))

    def has_exact_word(self, word: str) -> bool:
        """Return whether any text contains `word` with the same case and accents."""
        self._index_pending_texts()
        return word in self._vocabulary

    def has_common_word(self, normalized_word: str) -> bool:
        """Return whether `normalized_word` is in lower case in a text that capitalizes its names."""
        self._index_pending_texts()
        return normalized_word in self._mixed_case_vocabulary

    def has_initials(self, acronym: str) -> bool:
        """Return whether `acronym` consists of the initials of consecutive capitalized words."""
        self._index_pending_texts()
        return any(acronym in text.initials for text in self._texts)

    def find_phrase(self, words: tuple[str, ...]) -> list[PhraseLocation]:
        """Return up to MAX_MATCHES locations of the normalized `words` or an alias, most recent first."""
        self._index_pending_texts()
        if words not in self._locations_by_phrase:
            aliases = ALIASES_BY_NAME.get(words, [words])
            locations = (location for alias in aliases for location in self._search_postings(alias))
            self._locations_by_phrase[words] = list(islice(locations, MAX_MATCHES))
        return self._locations_by_phrase[words]

    def _search_postings(self, words: tuple[str, ...]) -> Iterator[PhraseLocation]:
        full_words = [
            (index, word) for index, word in enumerate(words) if len(word) > 1 or index in (0, len(words) - 1)
        ]
        rarest_index, rarest_word = min(full_words, key=lambda entry: len(self._postings.get(entry[1], ())))
        for text_index, position in reversed(self._postings.get(rarest_word, ())):
            text = self._texts[text_index]
            for first_index in range(
                position - rarest_index, max(position - rarest_index - MAX_MIDDLE_NAMES, 0) - 1, -1
            ):
                last_index = text.find_phrase_end(words, first_index)
                if last_index is not None and (words != ("us",) or text.raw_words[first_index] == "US"):
                    yield text_index, text.offsets[2 * first_index], text.offsets[2 * last_index + 1]
                    break

    def _index_pending_texts(self) -> None:
        for text, echoed_text in self._pending_texts:
            parts, text_index = WORD_PATTERN.split(text), len(self._texts)
            raw_words, echoed_words = parts[1::2], set(map(normalize_word, WORD_PATTERN.findall(echoed_text)))
            normalized_words = list(map(normalize_word, raw_words))
            self._texts.append(
                _TokenizedText(
                    raw_words, normalized_words, parts[::2], list(accumulate(map(len, parts))), echoed_words
                )
            )
            self._vocabulary.update(raw_words)
            if not text.islower():
                self._mixed_case_vocabulary.update(raw_words)
            # In reverse, so that a backward scan finds the most recent text's first occurrence.
            for position in range(len(normalized_words) - 1, -1, -1):
                self._postings[normalized_words[position]].append((text_index, position))
            self._locations_by_phrase.clear()
        self._pending_texts.clear()
