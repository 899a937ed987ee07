"""Shot boundary scores."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric, Rows, runs_of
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
    """`shot_scores` over reels that arrive in any order, on any ranks."""

    def __init__(self) -> None:
        super().__init__([("reel", int), ("frame", int)], [("starts", bool), ("labels", int)])

    def update(self, reel: int, starts: Tensor, labels: Tensor) -> None:
        """Add a reel. `starts` (frames,) is true where a shot was found to start. See `count_hits`."""
        frames = torch.arange(len(labels))
        self.add(reel=torch.full_like(labels, reel), frame=frames, starts=starts, labels=labels)

    def score(self, rows: Rows) -> dict[str, float]:
        reels = runs_of(rows, "reel")
        counts = [count_hits(np.flatnonzero(reel["starts"]).tolist(), reel["labels"]) for reel in reels]
        return shot_scores(np.sum(counts, axis=0))

    def preds_and_target(self, rows: Rows) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        return rows["starts"].astype(np.int64), (rows["labels"] > 0).astype(np.int64)
