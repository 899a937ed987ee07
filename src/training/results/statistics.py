"""Intervals and paired tests over films or videos, from each one's share in a score."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 10_000


@dataclass(frozen=True)
class Shares:
    """A score that is `weights @ values`, with one of each for each of `units`."""

    units: list[str]
    values: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def of_runs(cls, runs: Sequence[Mapping[str, float]]) -> Self:
        """For the mean over runs, each of which gives a share by unit. A unit that several tested counts once."""
        weights, totals = defaultdict[str, float](float), defaultdict[str, float](float)
        for run in runs:
            for unit, value in run.items():
                weights[unit] += 1 / (len(runs) * len(run))
                totals[unit] += value / (len(runs) * len(run))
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
    """Two-sided: how often swapping the two methods, unit by unit, gives so large a difference."""
    assert one.units == other.units
    differences = (one.weights + other.weights) * (one.values - other.values)
    result = stats.permutation_test(
        (differences,), np.sum, permutation_type="samples", n_resamples=RESAMPLES, random_state=0
    )
    return float(result.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for the number of comparisons."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return list(map(float, corrected.clip(max=1)))
