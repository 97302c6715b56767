"""The work of the evidence check is linear in the length of the text."""

import cProfile
import pstats

import pytest

from agent.evidence import check_answer
from agent.evidence.named_entities import find_named_entities
from agent.evidence.numeric_entities import find_numeric_entities
from tests.evidence.runs import make_finished_trace, make_search_step
from tests.support.allocations import count_allocations

MAX_GROWTH = 15  # For ten times the input: linear work grows 10 times, and quadratic work 100 times.


def collect_with_allocations(items):
    with count_allocations() as counter:
        return list(counter.count_steps(items)), counter.byte_count


@pytest.mark.parametrize("separator", [",", ", ", ";", " ", "\u00a0", "|"])
def test_find_numeric_entities_scales_linearly_on_number_list(separator):
    def measure_work(count):
        expected = [10 + index % 90 for index in range(count)]
        entities, byte_count = collect_with_allocations(
            find_numeric_entities(separator.join(map(str, expected)))
        )
        assert [entity.value for entity in entities] == expected
        return byte_count

    assert measure_work(2_000) < MAX_GROWTH * measure_work(200)


def test_find_named_entities_scales_linearly_with_sentence_count():
    def measure_work(count):
        names, byte_count = collect_with_allocations(
            find_named_entities("Milan won. " * count, lambda _: False)
        )
        assert [name.words for name in names] == [("milan",)] * count
        return byte_count

    assert measure_work(5_000) < MAX_GROWTH * measure_work(500)


def test_check_answer_scales_linearly_on_repeated_name():
    def measure_work(count):
        trace = make_finished_trace(
            "Rome " * 2 * count + "Milan", make_search_step("Rome " * count + "; Milan" * 2 * count)
        )
        with cProfile.Profile() as profile:
            last_claim = check_answer(trace)[-1]
        assert last_claim.text.endswith("Rome Rome")  # The final "Rome Milan" has no match, so is omitted.
        return pstats.Stats(profile).total_calls

    assert measure_work(600) < MAX_GROWTH * measure_work(60)
