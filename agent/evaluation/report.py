"""Score a scoreboard's results, and aggregate them by column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from agent.engine.run_request import Column
from agent.evaluation.dataset import Question
from agent.evaluation.metrics import AnswerScore, score_answer
from agent.evaluation.scoreboard import Result, Scoreboard, load_questions, load_results, load_score_overrides
from agent.evaluation.statistics import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    compute_confidence_interval,
    compute_paired_difference,
    compute_sign_test_p_value,
)
from agent.text.answer_normalization import normalize_answer
from agent.text.formatting import format_count
from agent.values import Usage
from agent.workspace import Workspace

FAILURE_CATEGORIES = ("step limit", "repeated action", "tool error", "wrong answer")


@dataclass(frozen=True)
class ScoredResult:
    """The result of one cell with its score."""

    result: Result
    score: AnswerScore | None  # None after a service error, or with no accepted answer and no override.
    is_overridden: bool
    automatic_exact_match: bool | None  # The exact match metric, regardless of any override.

    @property
    def verdict(self) -> str:
        """One of "right", "wrong" and "service error", or "" if the answer is not scored."""
        if self.result.error:
            return "service error"
        return "" if self.score is None else "right" if self.score.exact_match else "wrong"

    @property
    def failure_category(self) -> str:
        """The first of FAILURE_CATEGORIES that applies to a wrong answer, or "" for any other verdict."""
        result = self.result
        conditions = (result.hit_step_limit, result.repeated_action, result.tool_error, True)
        return FAILURE_CATEGORIES[conditions.index(True)] if self.verdict == "wrong" else ""


@dataclass(frozen=True)
class ReportRow:
    """One question with the result of each column."""

    number: int  # One-based.
    question: Question
    entries: tuple[ScoredResult | None, ...]  # By column index; None if the run has not ended.

    @property
    def has_disagreement(self) -> bool:
        """Whether the verdicts differ or, if an answer is not scored, the normalized answers differ."""
        answered_entries = [entry for entry in self.entries if entry and not entry.result.error]
        if all(entry.score for entry in answered_entries):
            return len({entry.verdict for entry in answered_entries}) > 1
        return len({normalize_answer(entry.result.answer) for entry in answered_entries}) > 1


@dataclass(frozen=True)
class Comparison:
    """A paired comparison of exact match with the baseline, on the questions that are scored for both."""

    baseline_index: int
    pair_count: int
    wins: int
    losses: int
    difference: Estimate
    p_value: float

    def format_summary(self, label: str, baseline_label: str) -> str:
        """Return the difference, its significance and its confidence interval as sentences for the user.

        Args:
            label: The display name of the compared column.
            baseline_label: The display name of the column at `baseline_index`.
        """
        sample_size = format_count(self.pair_count, "question")
        if self.wins == self.losses:
            return (
                f"{label} and {baseline_label} were right equally often on {sample_size}: "
                "no sign that either is better."
            )
        signed_difference, low, high = map(_format_percentage_points, self.difference)
        direction = "above" if self.wins > self.losses else "below"
        significance = "is unlikely to be chance" if self.p_value < SIGNIFICANCE_LEVEL else "could be chance"
        return (
            f"{label} scored {signed_difference[1:]} points {direction} {baseline_label} on {sample_size} "
            f"(better on {self.wins:,}, worse on {self.losses:,}). That {significance}: "
            f"the true difference is likely between {low} and {high} points."
        )


def _format_percentage_points(fraction: float) -> str:
    return "0" if fraction == 0 else format(fraction * 100, "+.0f" if abs(fraction) >= 0.1 else "+.2g")


@dataclass(frozen=True)
class ColumnScore:
    """The aggregate metrics of one column. The `mean_*` fields exclude results with a service error."""

    answered_count: int
    error_count: int
    scored_count: int
    exact_match: Estimate | None
    f1: Estimate | None
    contains: Estimate | None
    mean_seconds: float
    mean_steps: float
    mean_tokens: float
    usage: Usage  # The total, including results with a service error.
    failure_counts: dict[str, int]
    comparison: Comparison | None


@dataclass(frozen=True)
class Report:
    """A snapshot of a scoreboard's scored results."""

    scoreboard: Scoreboard
    rows: list[ReportRow]
    scores: list[ColumnScore]  # By column index.

    @property
    def pending_count(self) -> int:
        """The number of cells that have no result."""
        return sum(entry is None for row in self.rows for entry in row.entries)

    @property
    def errors(self) -> list[str]:
        """The message of each service error, in question order."""
        return [
            entry.result.error for row in self.rows for entry in row.entries if entry and entry.result.error
        ]


def build_report(workspace: Workspace, scoreboard: Scoreboard) -> Report:
    """Score the stored results, applying the user's overrides.

    Args:
        workspace: The workspace that stores `scoreboard`.
        scoreboard: The evaluation, which may still be running.
    """
    results, overrides = load_results(workspace, scoreboard), load_score_overrides(workspace, scoreboard)
    column_indexes = range(len(scoreboard.columns))
    rows = []
    for question_index, question in enumerate(load_questions(workspace, scoreboard)):
        cells = ((question_index, column_index) for column_index in column_indexes)
        entries = (_score_result(question, results.get(cell), overrides.get(cell)) for cell in cells)
        rows.append(ReportRow(question_index + 1, question, tuple(entries)))
    scores = [
        _score_column(rows, column_index, find_baseline_index(scoreboard.columns, column_index))
        for column_index in column_indexes
    ]
    return Report(scoreboard, rows, scores)


def find_baseline_index(columns: Sequence[Column], column_index: int) -> int:
    """Return the index of the column to compare with, which is `column_index` itself if there is none.

    In order of preference: the baseline strategy with the same model and assistant, with the same model, or
    with any; a strategy without tools, and the last column.

    Args:
        columns: All columns of the comparison or scoreboard.
        column_index: The column that needs a baseline.
    """

    column = columns[column_index]

    def rank_candidate(candidate_index: int) -> tuple[bool, bool, bool, bool, int]:
        candidate = columns[candidate_index]
        strategy = candidate.strategy_info
        has_same_model = not column.strategy_info.is_baseline and candidate.model == column.model
        return (
            strategy.is_baseline and has_same_model and candidate.assistant == column.assistant,
            strategy.is_baseline and has_same_model,
            strategy.is_baseline,
            not strategy.has_tools,
            candidate_index,
        )

    return max(range(len(columns)), key=rank_candidate)


def _score_result(question: Question, result: Result | None, override: bool | None) -> ScoredResult | None:
    if result is None:
        return None
    automatic_score = (
        score_answer(result.answer, question.accepted_answers)
        if question.accepted_answers and not result.error
        else None
    )
    manual_score = (
        None if override is None or result.error else AnswerScore(override, float(override), override)
    )
    return ScoredResult(
        result,
        score=manual_score or automatic_score,
        is_overridden=manual_score is not None,
        automatic_exact_match=automatic_score.exact_match if automatic_score else None,
    )


def _score_column(rows: Sequence[ReportRow], column_index: int, baseline_index: int) -> ColumnScore:
    entries = [entry for row in rows if (entry := row.entries[column_index])]
    answered_results = [entry.result for entry in entries if not entry.result.error]
    scores = [entry.score for entry in entries if entry.score]
    category_counts = Counter(entry.failure_category for entry in entries)
    return ColumnScore(
        answered_count=len(answered_results),
        error_count=len(entries) - len(answered_results),
        scored_count=len(scores),
        exact_match=compute_confidence_interval([score.exact_match for score in scores]) if scores else None,
        f1=compute_confidence_interval([score.f1 for score in scores]) if scores else None,
        contains=compute_confidence_interval([score.contains for score in scores]) if scores else None,
        mean_seconds=fmean([result.seconds for result in answered_results] or [0]),
        mean_steps=fmean([result.steps for result in answered_results] or [0]),
        mean_tokens=fmean([result.usage.tokens for result in answered_results] or [0]),
        usage=sum((entry.result.usage for entry in entries), Usage()),
        failure_counts={category: category_counts[category] for category in FAILURE_CATEGORIES},
        comparison=None
        if column_index == baseline_index
        else _compare_columns(rows, column_index, baseline_index),
    )


def _compare_columns(rows: Sequence[ReportRow], column_index: int, baseline_index: int) -> Comparison | None:
    entry_pairs = ((row.entries[column_index], row.entries[baseline_index]) for row in rows)
    difference_counts = Counter(
        entry.score.exact_match - baseline_entry.score.exact_match
        for entry, baseline_entry in entry_pairs
        if entry and baseline_entry and entry.score and baseline_entry.score
    )
    if not difference_counts:
        return None
    wins, losses, pair_count = difference_counts[1], difference_counts[-1], difference_counts.total()
    return Comparison(
        baseline_index,
        pair_count,
        wins,
        losses,
        compute_paired_difference(wins, losses, pair_count),
        compute_sign_test_p_value(wins, losses),
    )
