"""95% confidence intervals, and the significance test for a difference between two strategies."""

from collections.abc import Sequence
from math import exp, lgamma, log, sqrt
from statistics import NormalDist, fmean, pvariance
from typing import NamedTuple

SIGNIFICANCE_LEVEL = 0.05
Z_CRITICAL = NormalDist().inv_cdf(1 - SIGNIFICANCE_LEVEL / 2)


class Estimate(NamedTuple):
    """A point estimate with the bounds of its confidence interval."""

    value: float
    low: float
    high: float


def compute_confidence_interval(scores: Sequence[float]) -> Estimate:
    """Return the mean of `scores`, each from 0 to 1, with the Wilson score interval.

    The interval uses the observed variance, so it is narrower for fractional scores than for binary ones.
    """
    count, mean, variance = len(scores), fmean(scores), pvariance(list(map(float, scores)))
    center = (count * mean + Z_CRITICAL**2 / 2) / (count + Z_CRITICAL**2)
    margin = Z_CRITICAL * sqrt(count * variance + Z_CRITICAL**2 / 4) / (count + Z_CRITICAL**2)
    return Estimate(mean, max(0.0, min(mean, center - margin)), min(1.0, max(mean, center + margin)))


def compute_paired_difference(wins: int, losses: int, pair_count: int) -> Estimate:
    """Return the difference in accuracy from a baseline, with Bonett and Price's adjusted Wald interval.

    On small samples that interval is less conservative than the exact test, so it is widened to include 0
    whenever the test is not significant.

    Args:
        wins: The number of questions on which only the strategy is correct.
        losses: The number of questions on which only the baseline is correct.
        pair_count: The number of questions scored for both, including ties.
    """
    win_rate, loss_rate = (wins + 1) / (pair_count + 2), (losses + 1) / (pair_count + 2)
    center = win_rate - loss_rate
    margin = Z_CRITICAL * sqrt((win_rate + loss_rate - center**2) / (pair_count + 2))
    difference = (wins - losses) / pair_count
    included_values = [difference, center - margin, center + margin]
    if compute_sign_test_p_value(wins, losses) >= SIGNIFICANCE_LEVEL:
        included_values.append(0)
    return Estimate(difference, max(-1.0, min(included_values)), min(1.0, max(included_values)))


def compute_sign_test_p_value(wins: int, losses: int) -> float:
    """Return the two-sided p-value of McNemar's exact test, whose null hypothesis is equal accuracy.

    Args:
        wins: The number of questions on which only the strategy is correct.
        losses: The number of questions on which only the baseline is correct.
    """
    trial_count = wins + losses
    log_coefficients = (
        lgamma(trial_count + 1) - lgamma(success_count + 1) - lgamma(trial_count - success_count + 1)
        for success_count in range(min(wins, losses) + 1)
    )
    tail_probability = sum(
        exp(log_coefficient - trial_count * log(2)) for log_coefficient in log_coefficients
    )
    return min(1.0, 2 * tail_probability)
