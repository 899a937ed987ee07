"""Shot boundary scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric
from .ranking import ratio

SLACK_FRAMES = 2
Counts = NDArray[np.floating]  # found, cuts hit, cuts, gradual transitions hit, gradual transitions


def count_hits(starts: Sequence[int], labels: NDArray[np.integer]) -> Counts:
    """Match shot starts to true transitions, one each, give or take `SLACK_FRAMES`.

    Args:
        labels: (frames,): 1 on the frame after a cut, 2 within a gradual transition, else 0.
    """
    unused, counts = list(starts), np.array([len(starts), 0, 0, 0, 0], dtype=np.float64)
    for first, end in np.flatnonzero(np.diff(np.pad(labels > 0, 1))).reshape(-1, 2):
        inside = [start for start in unused if first - SLACK_FRAMES <= start < end + SLACK_FRAMES]
        column = 2 * labels[first]
        counts[column - 1 : column + 1] += bool(inside), 1
        if inside:
            unused.remove(inside[0])
    return counts


def shot_scores(counts: Counts) -> dict[str, float]:
    found, cuts_hit, cuts, gradual_hit, gradual = counts
    return {
        "F1": ratio(2 * (cuts_hit + gradual_hit), found + cuts + gradual),
        "precision": ratio(cuts_hit + gradual_hit, found),
        "recall_cuts": ratio(cuts_hit, cuts),
        "recall_gradual": ratio(gradual_hit, gradual),
    }


class ShotMetrics(KeyedMetric):
    """`shot_scores` over reels."""

    def __init__(self) -> None:
        super().__init__(key_columns=1, columns=6)

    def update(self, reel: Tensor, counts: Tensor) -> None:
        """`reel` is (n,), and `counts` is (n, 5) from `count_hits`."""
        self.add(reel, counts)

    def compute(self) -> dict[str, float]:
        return shot_scores(self.unique_rows()[:, 1:].sum(0))
