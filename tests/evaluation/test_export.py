import csv
import io

import pytest

from agent.evaluation.dataset import Question
from agent.evaluation.export import export_csv, export_json
from tests.evaluation.scoreboards import (
    answer_addition,
    make_addition_questions,
    make_scoreboard,
    run_scoreboard,
)


def test_export_json_reports_scores_and_comparison_with_baseline(workspace, model):
    model.script = answer_addition
    report = run_scoreboard(workspace, make_scoreboard(workspace, make_addition_questions(8)))
    react_score, direct_score = export_json(report)["scores"]
    assert [react_score[key] for key in ("n", "exact_match", "steps", "tokens")] == [8, 1, 1, 220]
    assert (direct_score["exact_match"], direct_score["versus_baseline"]) == (1 / 8, None)
    comparison = react_score["versus_baseline"]
    assert comparison["p_value"] == pytest.approx(2 / 2**7)
    assert "88 points above direct" in comparison["sentence"]
    assert "unlikely to be chance" in comparison["sentence"]


def test_export_csv_escapes_formulas_but_not_negative_numbers(workspace, model):
    model.script = lambda _: "@SUM(A1)"
    questions = [Question("=1+1", ("-2+3",)), Question("Zoë?", ("-5",))]
    report = run_scoreboard(workspace, make_scoreboard(workspace, questions, "direct"))
    rows = list(csv.DictReader(io.StringIO(export_csv(report).decode("utf-8-sig"))))
    assert [(row["question"], row["accepted"], row["answer"]) for row in rows] == [
        ("'=1+1", "'-2+3", "'@SUM(A1)"),
        ("Zoë?", "-5", "'@SUM(A1)"),
    ]
