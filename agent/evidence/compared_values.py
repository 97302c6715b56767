"""The features of a claim that determine whether it conflicts with a claim in another answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from agent.evidence.claims import Claim
from agent.evidence.context import (
    MAX_CONTEXT_CHARACTERS,
    SENTENCE_END_PATTERN,
    UNIT_SYMBOL_PATTERN,
    build_text_context,
    find_sentence_span,
    find_unit_word,
)
from agent.evidence.language import is_english
from agent.evidence.named_entities import NamedEntity
from agent.evidence.numeric_entities import CodeEntity, DateEntity, NumberEntity, PartialDate
from agent.evidence.phrase_index import ALIASES_BY_NAME
from agent.evidence.rounding import HEDGE_PATTERN, compute_rounding_range
from agent.evidence.units import SYMBOL_UNITS
from agent.text.tokenization import STOP_WORDS, extract_stems, split_words

MAX_BARE_ANSWER_STEMS = 1  # "The answer is 5." has one stem besides its value.
MAX_APPROXIMATION_ERROR = Decimal("0.1")
NAME_PREFIX_LENGTH = 4  # "Italy" and "Italian" are not different answers.
RANGE_START_PATTERN = re.compile(r" ?(?:[-–—~]|to|or|and|bis) ?[$€£¥]?\d")
RANGE_END_PATTERN = re.compile(r"(?:\d[%*]* ?(?:[-–—~]|to|or|and|bis)|\b(?:up to|not|than)) ?\**\Z")
YEAR_PATTERN = re.compile(r"(?<!\d)(?:1\d|20)\d\d(?!\d)")
CAPITALIZED_WORD_PATTERN = re.compile(r"(?<=[\w,] )\**([A-Z]\w+)")


@dataclass(frozen=True, eq=False)
class ComparedValue:
    """A claim with its context.

    Attributes:
        claim: The claim.
        text: The value and its unit, for display.
        kind: That of `claim`, except that a year is a date.
        unit: A symbol, the stem of the following word, or "".
        bounds: The interval of numbers that agree with a number.
        stems: The stems of the sentence, without numbers and `unit`.
        qualifiers: The other names and years in the sentence, which identify its subject.
        answer_words: The words of the whole answer.
        preceding_words: The two words before the value.
        in_first_sentence: Whether the value is in the answer's first sentence.
        is_bare: Whether the answer has almost no other content.
        is_exact: False for a lower or upper bound, either end of a range, or a negated value.
        is_english: Whether the answer is English.
    """

    claim: Claim
    text: str
    kind: str
    unit: str
    bounds: tuple[Decimal, Decimal] | None
    stems: frozenset[str]
    qualifiers: frozenset[str]
    answer_words: frozenset[str]
    preceding_words: tuple[str, ...]
    in_first_sentence: bool
    is_bare: bool
    is_exact: bool
    is_english: bool

    @property
    def is_new(self) -> bool:
        """Whether the value is an answer. One from the question is, if it is the whole answer."""
        return not self.claim.matches_question or self.is_bare


def build_compared_values(claims: Sequence[Claim], answer: str) -> list[ComparedValue]:
    """Return the features of each claim.

    Args:
        claims: The claims, in order.
        answer: The text that `claims` refer to.
    """
    first_boundary = SENTENCE_END_PATTERN.search(answer, len(answer) - len(answer.lstrip()))
    first_sentence_end = first_boundary.end() if first_boundary else len(answer)
    answer_words, is_english_answer = frozenset(split_words(answer)), is_english(answer)
    answer_stem_count = len(extract_stems(answer))
    values = []
    for claim in claims:
        start, end, mention = claim.start, claim.end, claim.mention
        low, high = find_sentence_span(answer, start, end, MAX_CONTEXT_CHARACTERS)
        before, after = answer[low:start], answer[end:high]
        is_year = isinstance(mention, NumberEntity) and mention.may_be_year
        text, unit = (claim.text, "") if is_year else _find_unit(claim, answer)
        context = build_text_context(answer, start, end)
        hedge = HEDGE_PATTERN.search(before)
        is_bound = bool(hedge and (hedge["over"] or hedge["under"]))
        values.append(
            ComparedValue(
                claim=claim,
                text=text,
                kind="date" if is_year else claim.kind,
                unit=unit,
                bounds=_compute_bounds(claim, answer, is_approximate=bool(hedge)),
                stems=frozenset(stem for stem in context.stems - context.units if not stem[:1].isdigit()),
                qualifiers=_find_qualifiers(f"{before}\0{after}", has_names=is_english_answer),
                answer_words=answer_words,
                preceding_words=tuple(split_words(before)[-2:]),
                in_first_sentence=start < first_sentence_end,
                is_bare=answer_stem_count - len(extract_stems(text)) <= MAX_BARE_ANSWER_STEMS,
                is_exact=not (
                    is_bound or RANGE_END_PATTERN.search(before) or RANGE_START_PATTERN.match(after)
                ),
                is_english=is_english_answer,
            )
        )
    return values


def are_compatible(first: ComparedValue, second: ComparedValue) -> bool:
    """Return whether two values may be the same one, written with different precision.

    Args:
        first: A value of one answer.
        second: A value of the other answer.
    """
    if first.kind == second.kind == "date":
        return any(
            all(None in fields or fields[0] == fields[1] for fields in zip(date, other_date, strict=True))
            for date in _list_dates(first)
            for other_date in _list_dates(second)
        )
    match first.claim.mention, second.claim.mention:
        case NamedEntity(words=words), NamedEntity(words=other_words):
            return not _build_name_keys(words).isdisjoint(_build_name_keys(other_words))
        case CodeEntity(parts=parts), CodeEntity(parts=other_parts):
            return parts == other_parts
        case NumberEntity() as number, NumberEntity() as other_number if first.bounds and second.bounds:
            return (
                first.bounds[0] <= other_number.value <= first.bounds[1]
                or second.bounds[0] <= number.value <= second.bounds[1]
                or other_number.value == number.alternative_value
                or number.value == other_number.alternative_value
            )
    return first.kind == second.kind  # A time or a decade cannot be compared with a number.


def _find_unit(claim: Claim, answer: str) -> tuple[str, str]:
    """Return the claim's text with its unit, and the normalized unit."""
    if not isinstance(claim.mention, NumberEntity):
        return claim.text, ""
    if claim.mention.unit in SYMBOL_UNITS:
        return claim.text, f"°{claim.mention.unit}".replace("°%", "%")
    if symbol := UNIT_SYMBOL_PATTERN.search(claim.text):
        return claim.text, symbol[0]
    if not (word := find_unit_word(answer, claim.end)):
        return claim.text, ""
    # Removing a plural ending makes "day" equal "days", and "Tage" equal "Tagen".
    return claim.text + re.sub(r"[*_]", "", word[0]), re.sub(r"(?<=\w{3})(?:e?[sn]|e)\Z", "", word[1].lower())


def _find_qualifiers(sentence: str, *, has_names: bool) -> frozenset[str]:
    names = CAPITALIZED_WORD_PATTERN.findall(sentence) if has_names else []
    return frozenset(split_words(" ".join([*names, *YEAR_PATTERN.findall(sentence)]))) - STOP_WORDS


def _compute_bounds(claim: Claim, answer: str, *, is_approximate: bool) -> tuple[Decimal, Decimal] | None:
    if not isinstance(claim.mention, NumberEntity):
        return None
    value = claim.mention.value
    low, high = compute_rounding_range(claim.mention, answer) or (value, value)
    tolerance = abs(value) * MAX_APPROXIMATION_ERROR if is_approximate else 0
    return (min(low, value - tolerance), max(high, value + tolerance)) if tolerance else (low, high)


def _list_dates(value: ComparedValue) -> tuple[PartialDate, ...]:
    mention = value.claim.mention
    if isinstance(mention, NumberEntity):
        return ((int(mention.value), None, None),)
    return mention.interpretations if isinstance(mention, DateEntity) else ()


def _build_name_keys(words: tuple[str, ...]) -> set[str]:
    """Return the word prefixes and the acronym of a name and of its aliases."""
    keys = set()
    for alias in ALIASES_BY_NAME.get(words, [words]):
        content_words = [word for word in alias if word not in STOP_WORDS] or alias
        keys |= {word[:NAME_PREFIX_LENGTH] for word in content_words}
        if len(content_words) > 1:
            keys.add("".join(word[:1] for word in content_words)[:NAME_PREFIX_LENGTH])
    return keys
