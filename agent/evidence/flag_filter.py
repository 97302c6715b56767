"""Decide whether a value with no match in the sources deserves a flag."""

import re

from agent.evidence.context import find_unit_word
from agent.evidence.index import Mention
from agent.evidence.named_entities import NamedEntity, normalize_word
from agent.evidence.numeric_entities import NumberEntity
from agent.evidence.operands import KNOWN_CONSTANTS
from agent.evidence.restated_names import has_acronym_match, is_reworded_name
from agent.evidence.restated_numbers import has_date_in_month, is_restated_number
from agent.evidence.sources import EvidenceSources
from agent.text.numbers import CARDINAL_VALUES

MAX_COUNTING_WORD = 10
MAX_SHORT_ANSWER_CHARACTERS = 80
TALLY_PATTERN = re.compile(r"(?<![\w.,$€£¥])\d[-–]\d(?![\w%°]|[.,]\d)")
COUNT_PATTERN = re.compile(rf"(?i)(?<![\w.,-])(?:\d\d?|{'|'.join(CARDINAL_VALUES)}) \Z")
ARTICLE_PATTERN = re.compile(r"(?i)\b(?:the|an?) \Z")
# What follows the constant in "24 hours in a day" or "12 months per year".
UNIT_DEFINITION_PATTERN = re.compile(
    r"\**\s(?:second|minute|hour|day|week|month)s\**(?: in an?| per| an?|/) ?(?:minute|hour|day|week|year)\b"
)


class FlagFilter:
    """Rejects the unmatched values of one answer that are probably not factual claims."""

    def __init__(self, answer: str, sources: EvidenceSources) -> None:
        self._answer, self._sources = answer, sources
        # In a short answer, a count or a choice of words is the answer itself.
        self._is_long_answer = len(answer) > MAX_SHORT_ANSWER_CHARACTERS

    def should_flag(self, mention: Mention) -> bool:
        """Return whether to report `mention`, which neither the sources nor the questions contain."""
        if isinstance(mention, NamedEntity):
            return not (mention.is_ambiguous or self._introduces_code(mention) or self._is_restated(mention))
        if isinstance(mention, NumberEntity) and (self._is_constant(mention) or self._is_count(mention)):
            return False
        return not is_restated_number(mention, self._answer, self._sources.observation_index)

    def _is_restated(self, name: NamedEntity) -> bool:
        if has_date_in_month(name, self._sources.observation_index):
            return True
        index = self._sources.observation_index.phrase_index
        if has_acronym_match(self._answer[name.start : name.end], name.words, index):
            return True
        follows_article = bool(ARTICLE_PATTERN.search(self._answer, max(name.start - 4, 0), name.start))
        return self._is_long_answer and is_reworded_name(name.words, index, follows_article=follows_article)

    def _introduces_code(self, name: NamedEntity) -> bool:
        """Return whether `name` is one word before code or a formula, as in "Run `make`"."""
        return len(name.words) == 1 and self._answer.startswith((" `", " \\("), name.end)

    def _is_count(self, number: NumberEntity) -> bool:
        """Return whether the model counted items itself, as in "two options" or "led 2-0"."""
        if number.unit or not self._is_long_answer:
            return False
        tally = TALLY_PATTERN.search(self._answer, max(number.start - 2, 0), number.end + 4)
        if tally and tally.start() <= number.start and number.end <= tally.end():
            return True
        is_word = self._answer[number.start : number.end].isalpha()
        return is_word and number.value <= MAX_COUNTING_WORD and not self._has_other_count(number)

    def _has_other_count(self, number: NumberEntity) -> bool:
        """Return whether a source counts the same noun: "three attempts" contradicts "five attempts"."""
        noun = find_unit_word(self._answer, number.end)
        if not noun or not noun[1].endswith(("s", "people", "men", "children")):
            return False
        matches = self._sources.observation_index.find_matches(NamedEntity(0, 0, (normalize_word(noun[1]),)))
        return any(
            COUNT_PATTERN.search(match.origin.text, max(match.start - 12, 0), match.start)
            for match in matches
        )

    def _is_constant(self, number: NumberEntity) -> bool:
        return number.value in self._sources.constant_operands or (
            number.value in KNOWN_CONSTANTS and bool(UNIT_DEFINITION_PATTERN.match(self._answer, number.end))
        )
