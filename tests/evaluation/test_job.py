import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import pytest

from agent.engine.run_request import Options
from agent.errors import StateError
from agent.evaluation.job import MAX_CONSECUTIVE_ERRORS, EvaluationRegistry, start_evaluation
from agent.evaluation.report import build_report
from agent.evaluation.scoreboard import load_result_trace
from tests.evaluation.scoreboards import (
    answer_addition,
    get_question_text,
    make_addition_questions,
    make_scoreboard,
    run_scoreboard,
)
from tests.support.http import Response
from tests.support.scripted import make_tool_reply, reply_by_step

UNAUTHORIZED_RESPONSE = Response({"error": {"message": "Incorrect API key"}}, 401)


@pytest.fixture
def registry():
    with closing(EvaluationRegistry()) as registry:
        yield registry


@pytest.fixture
def reply_allowed():
    """The event that unblocks the model of `blocked_job`."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def blocked_job(workspace, model, registry, reply_allowed):
    """A job that has answered two of five questions, and is blocked on the final reply to the third."""
    request_received = threading.Event()

    def block_on_third_answer(request):
        if get_question_text(request) == "2 + 2" and request["messages"][-1]["role"] == "tool":
            request_received.set()
            reply_allowed.wait(30)
        return answer_addition(request)

    model.script = block_on_third_answer
    scoreboard = make_scoreboard(workspace, make_addition_questions(5), "react")
    job = registry.start_job(workspace, scoreboard, concurrency=1)
    assert request_received.wait(30)
    return job


def test_job_sends_answer_form_in_every_request(workspace, model):
    model.script = answer_addition
    run_scoreboard(workspace, make_scoreboard(workspace, make_addition_questions(1)))
    assert ["Be brief." in request["messages"][0]["content"] for request in model.requests] == [True] * 3


def test_job_never_sends_same_question_consecutively(workspace, model):
    """A prompt cache hit would bias the latency of the second request."""
    model.script = lambda _: "0"
    questions = make_addition_questions(4)
    run_scoreboard(workspace, make_scoreboard(workspace, questions, "direct,cot,react"), concurrency=1)
    question_texts = [get_question_text(request) for request in model.requests]
    assert Counter(question_texts) == {question.text: 3 for question in questions}
    assert all(first != second for first, second in pairwise(question_texts))


def test_resumed_job_repeats_only_interrupted_request(workspace, model, blocked_job, reply_allowed):
    blocked_job.stop()
    assert blocked_job.finished_event.wait(5)
    assert build_report(workspace, blocked_job.scoreboard).pending_count == 3
    reply_allowed.set()
    assert run_scoreboard(workspace, blocked_job.scoreboard).scores[0].exact_match.value == 1
    expected_counts = {question.text: 2 for question in make_addition_questions(5)} | {"2 + 2": 3}
    assert Counter(map(get_question_text, model.requests)) == expected_counts


def test_service_errors_are_unscored_and_retried_on_resume(workspace, model):
    model.script = lambda request: (
        UNAUTHORIZED_RESPONSE if get_question_text(request) == "1 + 1" else answer_addition(request)
    )
    scoreboard = make_scoreboard(workspace, make_addition_questions(3), "react")
    [score] = run_scoreboard(workspace, scoreboard).scores
    assert (score.error_count, score.scored_count, score.exact_match.value) == (1, 2, 1)
    model.script, model.requests = answer_addition, []
    [score] = run_scoreboard(workspace, scoreboard).scores
    assert (score.error_count, score.scored_count) == (0, 3)
    assert set(map(get_question_text, model.requests)) == {"1 + 1"}


def test_job_aborts_after_max_consecutive_errors(workspace, model):
    model.script = lambda _: UNAUTHORIZED_RESPONSE
    job = start_evaluation(workspace, make_scoreboard(workspace, make_addition_questions(200), "direct"))
    assert job.finished_event.wait(30)
    assert f"{MAX_CONSECUTIVE_ERRORS} consecutive errors" in job.error_message
    assert len(model.requests) <= MAX_CONSECUTIVE_ERRORS + 8


@pytest.mark.parametrize(("is_shared", "expected_concurrency"), [(False, 8), (True, 2)])
def test_job_limits_concurrent_runs(workspace, model, is_shared, expected_concurrency):
    barrier = threading.Barrier(expected_concurrency, timeout=30)
    active_questions, concurrency_samples = set(), []

    def record_concurrency(request):
        active_questions.add(get_question_text(request))
        barrier.wait()
        concurrency_samples.append(len(active_questions))
        barrier.wait()
        active_questions.remove(get_question_text(request))
        return "0"

    model.script = record_concurrency
    workspace = replace(workspace, settings=workspace.settings.model_copy(update={"shared": is_shared}))
    scoreboard = make_scoreboard(workspace, make_addition_questions(16), "direct", Options(1))
    assert run_scoreboard(workspace, scoreboard).scores[0].answered_count == 16
    assert max(concurrency_samples) == expected_concurrency


def test_job_denies_action_that_needs_approval(workspace, model):
    model.script = reply_by_step(make_tool_reply("read_page", url="https://example.invalid/"), "0")
    scoreboard = make_scoreboard(workspace, make_addition_questions(1), "react", Options(3, ("read_page",)))
    trace = load_result_trace(workspace, run_scoreboard(workspace, scoreboard).rows[0].entries[0].result)
    assert "denied" in trace.steps[0].observations[0].content


def test_registry_returns_running_job_instead_of_starting_another(workspace, registry, blocked_job):
    assert registry.start_job(workspace, blocked_job.scoreboard) is blocked_job
    assert registry.get_latest_job(blocked_job.scoreboard) is blocked_job


def test_registry_replaces_finished_job(workspace, registry, blocked_job, reply_allowed):
    reply_allowed.set()
    assert blocked_job.finished_event.wait(30)
    assert registry.get_latest_job(blocked_job.scoreboard) is blocked_job
    assert registry.start_job(workspace, blocked_job.scoreboard) is not blocked_job


def test_lease_rejects_job_from_another_registry(workspace, blocked_job):
    with pytest.raises(StateError, match="already being scored"):
        EvaluationRegistry().start_job(workspace, blocked_job.scoreboard)


def test_registry_close_stops_jobs_and_releases_leases(workspace, registry, blocked_job, reply_allowed):
    registry.close()
    assert blocked_job.finished_event.is_set() and blocked_job.completed_count == 2
    assert registry.get_latest_job(blocked_job.scoreboard) is None
    reply_allowed.set()
    assert run_scoreboard(workspace, blocked_job.scoreboard).pending_count == 0
