from collections import Counter

import pytest

from agent.engine.run_request import parse_columns
from agent.evaluation.dataset import Question
from agent.evaluation.report import build_report, find_baseline_index
from agent.evaluation.scoreboard import override_score
from tests.evaluation.scoreboards import (
    answer_addition,
    make_addition_questions,
    make_scoreboard,
    run_scoreboard,
)
from tests.support.scripted import ScriptedReply, make_tool_reply, reply_by_step


@pytest.fixture
def report(workspace, model):
    """Both columns answer question 0 correctly and only react question 1. Question 2 is not scored."""
    model.script = answer_addition
    return run_scoreboard(
        workspace, make_scoreboard(workspace, [*make_addition_questions(2), Question("3 + 3")])
    )


@pytest.mark.parametrize(
    ("replies", "expected_category"),
    [
        ([make_tool_reply("calculator", expression=str(index)) for index in range(3)] + ["9"], "step limit"),
        ([make_tool_reply("calculator", expression="1")] * 2 + ["9"], "repeated action"),
        ([make_tool_reply("calculator", expression="1/0"), "9"], "tool error"),
        (["9"], "wrong answer"),
        ([ScriptedReply("", finish_reason="length")], "wrong answer"),
    ],
)
def test_report_counts_wrong_answer_in_one_failure_category(workspace, model, replies, expected_category):
    model.script = reply_by_step(*replies)
    [score] = run_scoreboard(
        workspace, make_scoreboard(workspace, make_addition_questions(1), "react")
    ).scores
    assert (+Counter(score.failure_counts), score.error_count) == ({expected_category: 1}, 0)


def test_row_has_disagreement_when_verdicts_or_unscored_answers_differ(report):
    assert [row.has_disagreement for row in report.rows] == [False, True, True]


def test_report_does_not_score_question_without_accepted_answer(report):
    assert (report.scores[1].scored_count, report.scores[1].answered_count) == (2, 3)


def test_report_applies_score_override_until_cleared(workspace, report):
    scoreboard = report.scoreboard
    override_score(workspace, scoreboard, (1, 1), True)
    override_score(workspace, scoreboard, (2, 1), False)
    assert build_report(workspace, scoreboard).scores[1].exact_match.value == pytest.approx(2 / 3)
    override_score(workspace, scoreboard, (1, 1), None)
    assert build_report(workspace, scoreboard).scores[1].exact_match.value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("strategies", "expected_indexes"),
    [
        ("direct,react", [0, 0]),
        ("react,cot,rag", [1, 1, 1]),
        ("react@a,direct@a,react@b,direct@b", [1, 3, 3, 3]),
    ],
)
def test_find_baseline_index_prefers_same_model_without_tools(workspace, model, strategies, expected_indexes):
    columns = parse_columns(strategies, workspace.settings)
    assert [find_baseline_index(columns, index) for index in range(len(columns))] == expected_indexes
