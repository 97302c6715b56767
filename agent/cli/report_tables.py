"""Print an evaluation report as terminal tables."""

from agent.cli.terminal import print_note, print_result, print_table
from agent.evaluation.report import ColumnScore, Report
from agent.evaluation.scoreboard import format_column_labels
from agent.evaluation.statistics import Estimate
from agent.providers import get_custom_base_url
from agent.text.formatting import format_cost


def print_report(report: Report) -> None:
    """Print the accuracy, usage and failures of each column, or its answers if `report` has no scores."""
    labels = format_column_labels(report.scoreboard.columns)
    has_scores = any(score.scored_count for score in report.scores)
    if has_scores:
        _print_strategy_table(labels, [_format_accuracy_row(score) for score in report.scores])
    else:
        _print_answers(report, labels)
    _print_strategy_table(labels, [_format_usage_row(score) for score in report.scores])
    if has_scores:
        _print_strategy_table(labels, [_format_failure_row(score) for score in report.scores])
    for label, score in zip(labels, report.scores, strict=True):
        if comparison := score.comparison:
            print_result(comparison.format_summary(label, labels[comparison.baseline_index]))
    base_urls = dict.fromkeys(get_custom_base_url(column.model) for column in report.scoreboard.columns)
    for base_url in filter(None, base_urls):
        print_note(f"Asked via {base_url}")


def _format_accuracy_row(score: ColumnScore) -> dict[str, str]:
    return {
        "n": f"{score.scored_count:,}",
        "Exact match (95%)": _format_estimate(score.exact_match),
        "F1": _format_estimate(score.f1),
        "Contains": _format_estimate(score.contains),
    }


def _format_usage_row(score: ColumnScore) -> dict[str, str]:
    return {
        "Seconds each": f"{score.mean_seconds:,.1f}",
        "Steps each": f"{score.mean_steps:.1f}",
        "Tokens each": f"{score.mean_tokens:,.0f}",
        "Total cost": "unknown" if score.usage.cost is None else format_cost(score.usage.cost),
        "Service errors": f"{score.error_count:,}",
    }


def _format_failure_row(score: ColumnScore) -> dict[str, str]:
    return {category.capitalize(): str(count) for category, count in score.failure_counts.items()}


def _format_estimate(estimate: Estimate | None) -> str:
    return f"{estimate.value:.1%} ({estimate.low * 100:.0f}–{estimate.high * 100:.0f})" if estimate else "–"


def _print_strategy_table(labels: list[str], rows: list[dict[str, str]]) -> None:
    labeled_rows = [[label, *row.values()] for label, row in zip(labels, rows, strict=True)]
    print_table(["Strategy", *rows[0]], labeled_rows, align_right=True)
    print_result("")


def _print_answers(report: Report, labels: list[str]) -> None:
    print_note('No question has an accepted answer (a column named "answer"), so nothing is scored.')
    for row in report.rows:
        answer_lines = [
            f"  {label}: {entry.result.answer or entry.verdict}"
            for label, entry in zip(labels, row.entries, strict=True)
            if entry
        ]
        print_result("\n".join([f"{row.number}. {row.question.text}", *answer_lines, ""]))
