"""Export a report as JSON, or as CSV that is safe from formula injection."""

import csv
import io
import re
from dataclasses import asdict

from agent.evaluation.dataset import ANSWER_SEPARATOR
from agent.evaluation.report import ColumnScore, Comparison, Report, ScoredResult
from agent.evaluation.scoreboard import format_column_labels
from agent.evaluation.statistics import Estimate
from agent.values import Json

FORMULA_PREFIX_PATTERN = re.compile(r"[\t\r]|\s*[-=+@－＝＋＠]")
NEGATIVE_NUMBER_PATTERN = re.compile(r"-\d+(\.\d+)?")


def export_json(report: Report) -> Json:
    """Return `report` in the format of `thoughtline eval --json`."""
    scoreboard, labels = report.scoreboard, format_column_labels(report.scoreboard.columns)
    return {
        "scores": [
            {"strategy": column.strategy, "provider": column.model.provider, "model": column.model.model}
            | {"assistant": column.assistant and column.assistant.name}
            | _serialize_score(score, label, labels)
            for column, score, label in zip(scoreboard.columns, report.scores, labels, strict=True)
        ],
        "complete": not report.pending_count and not report.errors,
        "answer_form": scoreboard.options.answer_form,
        "questions": [
            {
                "question": row.question.text,
                "accepted": row.question.accepted_answers,
                "results": [entry and _serialize_entry(entry) for entry in row.entries],
            }
            for row in report.rows
        ],
    }


def export_csv(report: Report) -> bytes:
    """Return one CSV record for each result in `report`. The byte order mark makes Excel decode UTF-8."""
    has_assistants = any(column.assistant for column in report.scoreboard.columns)
    records = [
        {"number": row.number, "question": row.question.text}
        | {"accepted": f" {ANSWER_SEPARATOR} ".join(row.question.accepted_answers)}
        | {"strategy": column.strategy, "model": column.model.model}
        | _serialize_entry(entry)
        | ({"assistant": column.assistant_name} if has_assistants else {})
        for row in report.rows
        for column, entry in zip(report.scoreboard.columns, row.entries, strict=True)
        if entry
    ]
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    if records:
        writer.writerow(records[0].keys())
    writer.writerows(
        [escape_csv_formula(value) if isinstance(value, str) else value for value in record.values()]
        for record in records
    )
    return buffer.getvalue().encode("utf-8-sig")


def escape_csv_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would otherwise evaluate it as a formula."""
    is_formula = FORMULA_PREFIX_PATTERN.match(text) and not NEGATIVE_NUMBER_PATTERN.fullmatch(text)
    return f"'{text}" if is_formula else text


def _serialize_entry(entry: ScoredResult) -> Json:
    result, score = entry.result, entry.score
    return {
        "answer": result.answer,
        "exact_match": score and int(score.exact_match),
        "f1": score and round(score.f1, 4),
        "contains": score and int(score.contains),
        "overruled": entry.is_overridden,
        "failure": entry.failure_category or None,
        "error": result.error or None,
        "seconds": round(result.seconds, 3),
        "steps": result.steps,
        "tokens": result.usage.tokens,
        "cost": result.usage.cost,
        "run": result.run_id,
    }


def _serialize_score(score: ColumnScore, label: str, all_labels: list[str]) -> Json:
    comparison = score.comparison
    return {
        "n": score.scored_count,
        "answered": score.answered_count,
        "errors": score.error_count,
        **_serialize_estimate("exact_match", score.exact_match),
        **_serialize_estimate("f1", score.f1),
        **_serialize_estimate("contains", score.contains),
        "seconds": round(score.mean_seconds, 3),
        "steps": score.mean_steps,
        "tokens": score.mean_tokens,
        "usage": asdict(score.usage),
        "cost": score.usage.cost,
        "failures": score.failure_counts,
        "versus_baseline": comparison
        and _serialize_comparison(comparison, label, all_labels[comparison.baseline_index]),
    }


def _serialize_comparison(comparison: Comparison, label: str, baseline_label: str) -> Json:
    return {
        "baseline": baseline_label,
        "n": comparison.pair_count,
        "wins": comparison.wins,
        "losses": comparison.losses,
        **_serialize_estimate("difference", comparison.difference),
        "p_value": comparison.p_value,
        "sentence": comparison.format_summary(label, baseline_label),
    }


def _serialize_estimate(key: str, estimate: Estimate | None) -> Json:
    return {key: estimate and estimate.value, f"{key}_interval": estimate and [estimate.low, estimate.high]}
