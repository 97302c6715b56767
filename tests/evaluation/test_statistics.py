from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.evaluation.statistics import (
    compute_confidence_interval,
    compute_paired_difference,
    compute_sign_test_p_value,
)


@pytest.mark.parametrize(
    ("correct_count", "total_count", "expected_low", "expected_high"),
    [(0, 10, 0, 0.2775), (5, 10, 0.2366, 0.7634), (10, 10, 0.7225, 1)],
)
def test_confidence_interval_of_binary_scores_is_wilson_interval(
    correct_count, total_count, expected_low, expected_high
):
    scores = [True] * correct_count + [False] * (total_count - correct_count)
    expected = (correct_count / total_count, expected_low, expected_high)
    assert compute_confidence_interval(scores) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 300), st.integers(0, 300))
def test_sign_test_p_value_equals_two_sided_binomial_tail(wins, losses):
    trial_count = wins + losses
    tail_count = sum(comb(trial_count, success_count) for success_count in range(min(wins, losses) + 1))
    assert compute_sign_test_p_value(wins, losses) == pytest.approx(min(1, 2 * tail_count / 2**trial_count))


def test_paired_difference_interval_includes_zero_exactly_when_not_significant():
    for wins in range(40):
        for losses in range(40):
            for ties in (1, 10, 1000):
                difference = compute_paired_difference(wins, losses, wins + losses + ties)
                assert -1 <= difference.low <= difference.value <= difference.high <= 1
                assert (difference.low <= 0 <= difference.high) == (
                    compute_sign_test_p_value(wins, losses) >= 0.05
                )
