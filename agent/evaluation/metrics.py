"""Score one answer by exact match, token F1 and containment."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from agent.text.answer_normalization import normalize_answer

EXACT_MATCH_ONLY_ANSWERS = {"yes", "no", "noanswer"}  # HotpotQA gives these no partial credit.


class AnswerScore(NamedTuple):
    """The metrics of one answer. `contains` is whether it includes an accepted answer as whole tokens."""

    exact_match: bool
    f1: float
    contains: bool


def score_answer(answer: str, accepted_answers: Sequence[str]) -> AnswerScore:
    """Return the maximum of each metric over the accepted answers, after normalization.

    Args:
        answer: The model's prediction.
        accepted_answers: The references. There must be at least one.
    """
    prediction, references = normalize_answer(answer), [normalize_answer(text) for text in accepted_answers]
    return AnswerScore(
        exact_match=prediction in references,
        f1=max(_compute_f1(prediction, reference) for reference in references),
        contains=any(f" {reference} " in f" {prediction} " for reference in references),
    )


def _compute_f1(prediction: str, reference: str) -> float:
    if {prediction, reference} & EXACT_MATCH_ONLY_ANSWERS:
        return float(prediction == reference)
    prediction_tokens, reference_tokens = prediction.split(), reference.split()
    overlap_count = (Counter(prediction_tokens) & Counter(reference_tokens)).total()
    return 2 * overlap_count / (len(prediction_tokens) + len(reference_tokens))
