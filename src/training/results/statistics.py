"""Intervals and paired tests over films or videos, from each one's share in a score."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 10_000
MOST_SUMS = 2**20  # that the exact test goes through
TIE = 1e-5  # shares that differ by less are equal: they come from float32 scores, times the number of units


@dataclass(frozen=True)
class Shares:
    """A score that is `weights @ values`, with one of each for each of `units`."""

    units: list[str]
    values: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def of_runs(cls, runs: Sequence[Mapping[str, float]], parts: Sequence[float] | None = None) -> Self:
        """The shares in a mean over runs, from each run's shares and part. A unit that several tested counts once."""
        weights, totals = defaultdict[str, float](float), defaultdict[str, float](float)
        for run, part in zip(runs, parts or [1 / len(runs)] * len(runs), strict=True):
            for unit, value in run.items():
                weights[unit] += part / len(run)
                totals[unit] += part / len(run) * value
        units = sorted(weights)
        values = np.array([totals[unit] / weights[unit] for unit in units])
        return cls(units, values, np.array([weights[unit] for unit in units]))


def interval(shares: Shares) -> tuple[float, float]:
    """A bootstrap interval. Plain percentiles are too narrow for few units, so they are widened by Student's t."""
    count = len(shares.units)
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    means = np.average(shares.values[drawn], axis=1, weights=shares.weights[drawn])
    tail = stats.norm.sf(np.sqrt(count / (count - 1)) * stats.t.isf((1 - CONFIDENCE) / 2, count - 1))
    low, high = np.quantile(means, [tail, 1 - tail])
    return float(low), float(high)


def paired_p(one: Shares, other: Shares) -> float:
    """The two-sided p-value: how often swapping the two methods, unit by unit, gives so large a difference."""
    assert one.units == other.units
    weights = one.weights + other.weights
    differences, tie = weights * (one.values - other.values), TIE * weights.mean()
    sizes = np.sort(np.abs(differences[np.abs(differences) > tie]))
    # Among equal differences it matters only how many are swapped, which is binomial.
    equals = np.split(sizes, np.flatnonzero(np.diff(sizes) > tie) + 1) if len(sizes) else []
    observed = abs(differences[np.abs(differences) > tie].sum()) - tie
    if math.prod(len(each) + 1 for each in equals) > MOST_SUMS:
        signs = np.random.default_rng(0).choice([-1, 1], (RESAMPLES, len(sizes)))
        return (1 + int((np.abs(signs @ sizes) >= observed).sum())) / (1 + RESAMPLES)
    sums, chances = np.zeros(1), np.ones(1)
    for each in equals:
        swapped = np.arange(len(each) + 1)
        sums = np.add.outer(sums, (len(each) - 2 * swapped) * each.mean()).ravel()
        chances = np.outer(chances, stats.binom.pmf(swapped, len(each), 0.5)).ravel()
    return float(chances[np.abs(sums) >= observed].sum() / chances.sum())


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for the number of comparisons by Holm's method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(map(float, corrected.clip(max=1)))
