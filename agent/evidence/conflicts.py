"""Find where two answers give different values for the same thing. The rules favour precision over recall."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.evidence.claims import Claim
from agent.evidence.compared_values import ComparedValue, are_compatible, build_compared_values
from agent.text.tokenization import split_words

MAX_CONFLICTS = 3
MAX_VALUES_PER_UNIT = 12  # Bounds the pairwise comparison. More values than this form a table or a list.
MIN_SIMILARITY = 0.5
MIN_SIMILARITY_WITH_UNIT_WORD = 0.3  # A shared noun, such as "days", is itself evidence of a shared subject.
YES_NO_PATTERN = re.compile(r"\W*(yes|no)(?=\W*$|\**[.,!:;])", re.IGNORECASE)

ValuePair = tuple[ComparedValue, ComparedValue]


@dataclass(frozen=True)
class Conflict:
    """Two different values for the same thing, each with its unit. The claims are None for yes against no."""

    agent_text: str
    baseline_text: str
    agent_claim: Claim | None = None
    baseline_claim: Claim | None = None


def find_conflicts(
    agent_claims: Sequence[Claim], baseline_claims: Sequence[Claim], agent_answer: str, baseline_answer: str
) -> list[Conflict]:
    """Return up to three conflicts between two answers to one question, in the order of the agent's answer.

    Args:
        agent_claims: The result of `check_answer`.
        baseline_claims: The result of `check_baseline_answer`.
        agent_answer: The text that `agent_claims` refer to.
        baseline_answer: The text that `baseline_claims` refer to.
    """
    conflicts = {}
    agent_match, baseline_match = YES_NO_PATTERN.match(agent_answer), YES_NO_PATTERN.match(baseline_answer)
    if agent_match and baseline_match and agent_match[1].lower() != baseline_match[1].lower():
        conflicts[agent_match[1], baseline_match[1]] = Conflict(agent_match[1], baseline_match[1])
    agent_values = build_compared_values(agent_claims, agent_answer)
    baseline_values = build_compared_values(baseline_claims, baseline_answer)
    pairs = [
        *_pair_direct_answers(agent_values, baseline_values),
        *_pair_by_context(agent_values, baseline_values),
    ]
    for agent, baseline in sorted(pairs, key=lambda pair: pair[0].claim.start):
        if (
            agent.is_exact
            and baseline.is_exact
            and not (agent.qualifiers - baseline.answer_words and baseline.qualifiers - agent.answer_words)
            and not any(are_compatible(agent, other) for other in baseline_values)
            and not any(are_compatible(other, baseline) for other in agent_values)
        ):
            conflict = Conflict(agent.text, baseline.text, agent.claim, baseline.claim)
            conflicts.setdefault((agent.text, baseline.text), conflict)
    return list(conflicts.values())[:MAX_CONFLICTS]


def _pair_direct_answers(
    agent_values: list[ComparedValue], baseline_values: list[ComparedValue]
) -> Iterator[ValuePair]:
    """Pair the only new value of a kind in each answer's first sentence, which answers the question."""
    has_numbers = False
    for kind in ("number", "date", "name"):
        agent_candidates, baseline_candidates = (
            [value for value in values if value.kind == kind and value.in_first_sentence and value.is_new]
            for values in (agent_values, baseline_values)
        )
        if kind == "number":
            has_numbers = bool(agent_candidates and baseline_candidates)
        elif has_numbers:
            return  # A date or a name beside a number, as in "12% in 2019", only qualifies it.
        if kind == "name" and max(len(agent_candidates), len(baseline_candidates)) <= MAX_VALUES_PER_UNIT:
            # "Albany, Georgia" and "Atlanta, Georgia" differ in one name.
            agent_candidates, baseline_candidates = (
                _filter_unshared_values(agent_candidates, baseline_candidates),
                _filter_unshared_values(baseline_candidates, agent_candidates),
            )
        if len(agent_candidates) == len(baseline_candidates) == 1:
            agent, baseline = agent_candidates[0], baseline_candidates[0]
            if _are_parallel_answers(agent, baseline):
                yield agent, baseline


def _filter_unshared_values(values: list[ComparedValue], others: list[ComparedValue]) -> list[ComparedValue]:
    return [value for value in values if not any(are_compatible(value, other) for other in others)]


def _are_parallel_answers(agent: ComparedValue, baseline: ComparedValue) -> bool:
    has_bare_answer = agent.is_bare or baseline.is_bare
    if agent.kind == "name":
        # A source sentence with both names, as in "born in Albany, Georgia", suggests that both are right.
        if agent.claim.quote and baseline.claim.text in "".join(agent.claim.quote):
            return False
        if _contains_name(agent, baseline) or _contains_name(baseline, agent):
            return False
        return has_bare_answer or agent.preceding_words == baseline.preceding_words != ()
    if agent.unit != baseline.unit:
        if agent.unit and baseline.unit:
            return False
        # A calculator's result has no currency sign, so an answer that copies it may have none.
        has_currency = "Sc" in map(unicodedata.category, agent.unit + baseline.unit)
        return has_bare_answer or (has_currency and _compute_similarity(agent, baseline) >= MIN_SIMILARITY)
    # Stems are English, so they miss the shared words of another language.
    lacks_stems = bool(agent.unit) and not (agent.is_english and baseline.is_english)
    return has_bare_answer or lacks_stems or _compute_similarity(agent, baseline) >= MIN_SIMILARITY


def _contains_name(value: ComparedValue, name: ComparedValue) -> bool:
    """Return whether the answer of `value` has the words of `name`, which it may write in lower case."""
    return value.answer_words.issuperset(split_words(name.claim.text))


def _pair_by_context(
    agent_values: list[ComparedValue], baseline_values: list[ComparedValue]
) -> Iterator[ValuePair]:
    """Pair a sourced and an unsourced number with the same unit, if each is the other's only best match."""
    groups: defaultdict[str, tuple[list[ComparedValue], list[ComparedValue]]] = defaultdict(lambda: ([], []))
    for side, values in enumerate((agent_values, baseline_values)):
        for value in values:
            if value.kind == "number" and value.unit and value.is_new:
                groups[value.unit][side].append(value)
    for unit, (agent_group, baseline_group) in groups.items():
        if max(len(agent_group), len(baseline_group)) > MAX_VALUES_PER_UNIT:
            continue
        threshold = MIN_SIMILARITY_WITH_UNIT_WORD if unit.isalpha() else MIN_SIMILARITY
        for agent in agent_group:
            baseline = _find_most_similar(agent, baseline_group)
            if (
                baseline
                and _find_most_similar(baseline, agent_group) is agent
                and _compute_similarity(agent, baseline) >= threshold
                and not agent.claim.is_flagged
                and baseline.claim.is_flagged
            ):
                yield agent, baseline


def _find_most_similar(value: ComparedValue, others: list[ComparedValue]) -> ComparedValue | None:
    """Return the best match for `value`, or None if different values tie."""
    scores = [_compute_similarity(value, other) for other in others]
    best_matches = [other for other, score in zip(others, scores, strict=True) if score == max(scores)]
    return best_matches[0] if len({match.text for match in best_matches}) == 1 else None


def _compute_similarity(first: ComparedValue, second: ComparedValue) -> float:
    """Return the overlap coefficient of the two values' context stems."""
    return len(first.stems & second.stems) / max(min(len(first.stems), len(second.stems)), 1)
