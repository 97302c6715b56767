"""The answer format instruction that every strategy receives, so that exact match favors none of them."""

import re
from collections import Counter
from collections.abc import Sequence

from agent.evaluation.dataset import Question
from agent.text.answer_normalization import normalize_answer

SHORT_ANSWER_INSTRUCTION = "Give only the answer, in as few words as possible, with no sentence around it."
NUMERIC_ANSWER_INSTRUCTION = "Give only a number as the answer, with no unit and no sentence around it."
NUMBER_PATTERN = re.compile(r"-?\d+([.,]\d+)*")
MAX_LABELS = 6
MIN_LABEL_OCCURRENCES = 3  # Below this count, listing the labels would leak answers.


def infer_answer_form(questions: Sequence[Question]) -> str:
    """Return the instruction for numeric, label or short answers, or "" if there are no accepted answers.

    `questions` must be the whole dataset, so that every slice of it receives the same instruction.
    """
    answers = [question.accepted_answers[0] for question in questions if question.accepted_answers]
    if not answers:
        return ""
    if all(map(NUMBER_PATTERN.fullmatch, answers)):
        return NUMERIC_ANSWER_INSTRUCTION
    answer_counts = Counter(map(normalize_answer, answers))
    if 2 <= len(answer_counts) <= MAX_LABELS and min(answer_counts.values()) >= MIN_LABEL_OCCURRENCES:
        labels = {normalize_answer(answer): answer for answer in reversed(answers)}
        return f"Give only one of these labels as the answer: {', '.join(sorted(labels.values()))}."
    return SHORT_ANSWER_INSTRUCTION
