"""Scores of predicted importance ranks."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric, Rows
from .ranking import Scores, defined_mean


def kendall_tau(order: Scores, true: NDArray[np.number]) -> float:
    """Kendall's tau-b. NaN if the true ranks are all the same, and 0 if only the predicted ones are."""
    ours, theirs = (np.sign(np.subtract.outer(values, values)) for values in (order, true))
    if not theirs.any():
        return float("nan")
    return float((ours * theirs).sum() / np.sqrt(max(np.abs(ours).sum(), 1) * np.abs(theirs).sum()))


def rank_scores(
    video: NDArray[np.number], true: NDArray[np.number], predicted: NDArray[np.number], order: Scores
) -> dict[str, float]:
    """Accuracy and rank error over all keyframes, and tau per video, averaged. `order` is lower for better ranks."""
    taus = [kendall_tau(order[video == each], true[video == each]) for each in np.unique(video)]
    return {
        "kendall_tau": defined_mean(taus),
        "accuracy": float(np.mean(predicted == true)),
        "rank_MAE": float(np.abs(predicted - true).mean()),
    }


class RankMetrics(KeyedMetric):
    """`rank_scores` over keyframes that arrive in any batches and order, on any ranks."""

    def __init__(self) -> None:
        values = [("video", int), ("true", int), ("predicted", int), ("order", float)]
        super().__init__([("keyframe", int)], values)

    def update(self, keyframe: Tensor, video: Tensor, true: Tensor, predicted: Tensor, order: Tensor) -> None:
        """Add keyframes. All five arguments are (keyframes,)."""
        self.add(keyframe=keyframe, video=video, true=true, predicted=predicted, order=order)

    def score(self, rows: Rows) -> dict[str, float]:
        return rank_scores(rows["video"], rows["true"], rows["predicted"], rows["order"])

    def preds_and_target(self, rows: Rows) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        return rows["predicted"], rows["true"]
