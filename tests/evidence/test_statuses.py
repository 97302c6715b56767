"""Values from earlier turns, from the user's edits and in the baseline's answer."""

import copy

import pytest

from agent.evidence import Operand, check_answer, check_baseline_answer, invented_operands
from agent.evidence.earlier_turns import MAX_EARLIER_TURNS
from agent.evidence.sources import get_evidence_sources
from agent.runlog import run_log
from agent.trace import Trace
from agent.values import Exchange
from tests.evidence.runs import make_calculator_step, make_finished_trace, make_search_step

OSLO_STEP = make_search_step("Oslo has 717,710 residents and 15 boroughs.")
HISTORY = (Exchange("How large is it?", "It has 717,710 residents."),)
SOURCED_TURN = make_finished_trace(HISTORY[0].answer, OSLO_STEP)
UNSOURCED_TURN = make_finished_trace(HISTORY[0].answer)


def generate_recorded_traces(loaded_traces):
    while True:
        loaded_traces.append(UNSOURCED_TURN)
        yield UNSOURCED_TURN


@pytest.mark.parametrize(
    ("earlier_traces", "expected"),
    [
        ([SOURCED_TURN], ("earlier_turn", True, False, "found in an earlier turn")),
        ([UNSOURCED_TURN], ("not_found", False, True, "not found in any source")),
        ([], ("repeated", False, False, "repeated from an earlier answer")),
    ],
)
def test_value_from_earlier_answer_has_status_of_its_source(earlier_traces, expected):
    (claim,) = check_answer(make_finished_trace("It is 717,710.", history=HISTORY), earlier_traces)
    assert (claim.status, claim.found, claim.is_flagged, claim.verdict) == expected


def test_earlier_turn_claim_locates_its_passage():
    (claim,) = check_answer(make_finished_trace("It is 717,710."), [make_finished_trace("Hi."), SOURCED_TURN])
    assert (claim.turns_ago, claim.step, claim.quote.before) == (2, 1, "Oslo has ")


@pytest.mark.parametrize(
    ("answer", "expected"), [("It has 15 boroughs.", "earlier_turn"), ("It takes 15 minutes.", "not_found")]
)
def test_small_number_in_earlier_turn_requires_similar_context(answer, expected):
    assert [claim.status for claim in check_answer(make_finished_trace(answer), [SOURCED_TURN])] == [expected]


@pytest.mark.parametrize(
    ("earlier_turn", "expected_status", "expected_operands"),
    [(SOURCED_TURN, "found", []), (UNSOURCED_TURN, "unsourced_operand", [Operand(1, "call1", "717710")])],
)
def test_operand_from_earlier_answer_requires_source(earlier_turn, expected_status, expected_operands):
    step = make_calculator_step("717710 * 2", "1435420")
    trace = make_finished_trace("1,435,420", step, question="Double it.", history=HISTORY)
    assert [claim.status for claim in check_answer(trace, [earlier_turn])] == [expected_status]
    assert invented_operands(trace, [earlier_turn]) == expected_operands


def test_earlier_result_keeps_its_unsourced_operand():
    earlier_turn = make_finished_trace(
        "1,722", make_calculator_step("41 * 42", "1722"), question="41 times x?"
    )
    (claim,) = check_answer(make_finished_trace("It was 1,722."), [earlier_turn])
    assert claim.verdict == "calculated in an earlier turn from 42, which no source gave"


@pytest.mark.parametrize(
    ("answer", "expected_count"), [("It is 717,710.", 0), ("It is 123 or 456.", MAX_EARLIER_TURNS)]
)
def test_earlier_traces_are_loaded_lazily_and_up_to_limit(answer, expected_count):
    loaded_traces = []
    check_answer(make_finished_trace(answer, OSLO_STEP), generate_recorded_traces(loaded_traces))
    assert len(loaded_traces) == expected_count


def test_reloaded_trace_reuses_index():
    reloaded_trace = Trace(copy.deepcopy(SOURCED_TURN.events))
    assert get_evidence_sources(reloaded_trace) is get_evidence_sources(SOURCED_TURN)


@pytest.mark.parametrize(
    "step",
    [
        make_search_step("The limit is 850 euros.", edited=True),
        make_search_step("Nothing.", reply={"text": "Assume 850.", "edited": ("thought",)}),
        make_calculator_step("850 + 3", "853", reply={"edited": ("action",)}),
    ],
)
def test_value_typed_in_fork_is_edited_and_valid_operand(step):
    trace = make_finished_trace("850 gives 722,500.", step, make_calculator_step("850 * 850", "722500"))
    typed_claim, result_claim = check_answer(trace)
    assert (typed_claim.verdict, typed_claim.is_flagged) == ("from your edit in step 1", False)
    assert (typed_claim.quote.match, typed_claim.source_title) == ("850", "Your edit")
    assert (result_claim.status, invented_operands(trace)) == ("found", [])


def test_run_log_does_not_report_result_of_invented_operand_as_found():
    trace = make_finished_trace("1,722", make_calculator_step("41 * 42", "1722"), question="41 times x?")
    verdict = "calculated in step 1 from 42, which no source gave"
    assert run_log(trace)["evidence"] == [{"text": "1,722", "found": False, "step": 1, "verdict": verdict}]


def test_baseline_answer_is_checked_against_agent_sources():
    agent = make_finished_trace("Many.", OSLO_STEP, question="And in 2024?")
    baseline = make_finished_trace("In 2024, Oslo had 650,000.", strategy="direct")
    assert {claim.text: claim.status for claim in check_baseline_answer(baseline, agent)} == {
        "2024": "question",
        "Oslo": "found",
        "650,000": "not_found",
    }
