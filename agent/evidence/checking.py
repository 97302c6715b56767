"""Match each value in an answer to the source passage that contains it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from agent.evidence.claims import Claim, ClaimStatus
from agent.evidence.context import build_text_context, score_context_match
from agent.evidence.earlier_turns import EarlierTurns
from agent.evidence.flag_filter import FlagFilter
from agent.evidence.index import EvidenceMatch, Mention
from agent.evidence.language import is_english
from agent.evidence.mentions import find_mentions, mask_skipped_text
from agent.evidence.named_entities import WORD_PATTERN, NamedEntity
from agent.evidence.numeric_entities import NumberEntity
from agent.evidence.operands import Operand
from agent.evidence.origins import EvidenceOrigin
from agent.evidence.rounding import compute_rounding_range
from agent.evidence.sources import EvidenceSources, get_evidence_sources
from agent.trace import Trace

SMALL_NUMBER_LIMIT = 100  # A smaller number occurs in any long text by chance.

SourceMatch = EvidenceMatch[EvidenceOrigin]


def check_answer(trace: Trace, earlier_traces: Iterable[Trace] = ()) -> list[Claim]:
    """Return a claim for each number, date and name in a run's answer, in order.

    Args:
        trace: The run to check.
        earlier_traces: The runs for the chat's earlier questions, newest first. It is consumed only for a
            value that is otherwise not found, and for at most 20 runs.
    """
    if not trace.answer:
        return []
    return _AnswerChecker(trace.answer, trace, earlier_traces, shares_history=True).check_mentions()


def check_baseline_answer(baseline: Trace, agent: Trace, earlier_traces: Iterable[Trace] = ()) -> list[Claim]:
    """Return a claim for each value in one run's answer, checked against another run's sources.

    Args:
        baseline: The run whose answer is checked, usually the model without tools.
        agent: The run whose observations are the sources.
        earlier_traces: The agent's earlier runs, as for `check_answer`.
    """
    if not baseline.answer:
        return []
    return _AnswerChecker(baseline.answer, agent, earlier_traces, shares_history=False).check_mentions()


def invented_operands(trace: Trace, earlier_traces: Iterable[Trace] = ()) -> list[Operand]:
    """Return the calculator operands that come from neither the user nor a source, and are not constants.

    Args:
        trace: The run to check.
        earlier_traces: As for `check_answer`. An operand from an answer whose run is absent is accepted.
    """
    sources = get_evidence_sources(trace)
    earlier_turns = EarlierTurns(sources, earlier_traces)
    return [
        operand
        for operand, dependency in sources.unsourced_operands
        if earlier_turns.list_unsourced_operands([dependency])
    ]


class _AnswerChecker:
    """Checks `answer` against the sources of `trace`. With `shares_history`, its author saw that history."""

    def __init__(
        self, answer: str, trace: Trace, earlier_traces: Iterable[Trace], *, shares_history: bool
    ) -> None:
        self._answer, self._shares_history = answer, shares_history
        self._sources = get_evidence_sources(trace)
        self._earlier_turns = EarlierTurns(self._sources, earlier_traces)
        self._masked_answer = mask_skipped_text(answer)
        self._is_english = is_english(self._masked_answer, trace.started.question)
        self._flag_filter = FlagFilter(answer, self._sources)

    def check_mentions(self) -> list[Claim]:
        mentions = find_mentions(self._masked_answer, self._is_common_word, is_english=self._is_english)
        return [claim for mention in mentions if (claim := self._check_mention(mention))]

    @cached_property
    def _answer_words(self) -> set[str]:
        return set(WORD_PATTERN.findall(self._answer))

    def _is_common_word(self, word: str) -> bool:
        indexes = (self._sources.user_text_index.phrase_index, self._sources.observation_index.phrase_index)
        if any(index.has_exact_word(word) for index in indexes):
            return False
        lowercase_word = word.lower()
        return lowercase_word in self._answer_words or any(
            index.has_exact_word(lowercase_word) for index in indexes
        )

    def _check_mention(self, mention: Mention) -> Claim | None:
        variants = [mention]
        if isinstance(mention, NamedEntity) and mention.without_first_word:
            variants.append(mention.without_first_word)
        if claim := next(filter(None, map(self._check_current_turn, variants)), None):
            return claim
        if not self._flag_filter.should_flag(mention):
            return None
        return next(filter(None, map(self._check_earlier_turns, variants)), self._build_claim(mention))

    def _check_current_turn(self, mention: Mention) -> Claim | None:
        matches = self._find_matches(mention, self._sources)
        if not self._sources.user_text_index.find_matches(mention):
            if matches:
                return self._build_sourced_claim(mention, matches, 0)
            is_instructed = self._sources.instructions_index.find_matches(mention)
            return self._build_claim(mention, "instructions") if is_instructed else None
        matches = [
            match
            for match in matches
            if match.origin.observation
            and not match.rounded
            and not (_is_small_number(mention) and match.origin.is_retrieved)
        ]
        claim = (
            self._build_sourced_claim(mention, matches, 0)
            if matches
            else self._build_claim(mention, "question")
        )
        return replace(claim, matches_question=True)

    def _check_earlier_turns(self, mention: Mention) -> Claim | None:
        answer_turns = self._sources.find_earlier_answers(lambda index: index.find_matches(mention))
        for turns_ago, sources in self._earlier_turns.iter_sources():
            matches = self._find_matches(mention, sources)
            if matches and _is_small_number(mention):
                context = build_text_context(self._answer, mention.start, mention.end)
                matches = [
                    match
                    for match in matches
                    if score_context_match(context, match.origin, match.start, match.end)
                    or turns_ago in answer_turns
                ]
            if matches:
                return self._build_sourced_claim(mention, matches, turns_ago)
        if self._shares_history and self._earlier_turns.has_unavailable_turn(answer_turns):
            return self._build_claim(mention, "repeated")
        return None

    def _find_matches(self, mention: Mention, sources: EvidenceSources) -> list[SourceMatch]:
        index = sources.observation_index
        if not isinstance(mention, NumberEntity):
            return index.find_matches(mention)
        matches = index.find_matches(mention, compute_rounding_range(mention, self._answer))
        # Only English month names are parsed, so the day of "9. März 1847" is a separate number.
        if matches or self._is_english or mention.unit:
            return matches
        return index.find_components(mention.value)

    def _build_claim(self, mention: Mention, status: ClaimStatus = "not_found") -> Claim:
        return Claim(self._answer[mention.start : mention.end], mention, status)

    def _build_sourced_claim(self, mention: Mention, matches: list[SourceMatch], turns_ago: int) -> Claim:
        match = self._select_best_match(mention, matches)
        operands = self._earlier_turns.list_unsourced_operands(match.origin.dependencies, turns_ago)
        status: ClaimStatus = "earlier_turn" if turns_ago else "found"
        if operands or match.origin.is_edited:
            status = "unsourced_operand" if operands else "edited"
        return Claim(
            self._answer[mention.start : mention.end],
            mention,
            status,
            match.origin,
            (match.start, match.end),
            turns_ago,
            match.rounded,
            unsourced_operands=operands,
        )

    def _select_best_match(self, mention: Mention, matches: list[SourceMatch]) -> SourceMatch:
        """Prefer a genuine source, then the most similar context, then the most recent text."""
        if len(matches) == 1:
            return matches[0]
        context = build_text_context(self._answer, mention.start, mention.end)
        return max(
            matches,
            key=lambda match: (
                not match.origin.dependencies,
                not match.origin.is_edited,
                score_context_match(context, match.origin, match.start, match.end),
            ),
        )


def _is_small_number(mention: Mention) -> bool:
    return isinstance(mention, NumberEntity) and mention.value.copy_abs() < SMALL_NUMBER_LIMIT
