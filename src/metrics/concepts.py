"""Concept detection scores, on videos."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric, Rows
from .ranking import Scores, average_precision, defined_mean, f1_score


def per_concept(videos: Rows) -> list[dict[str, float]]:
    """Each concept's F1, accuracy and AP: taken within each fold, since their models differ, and then averaged.

    A fold with no positive video does not count, so a concept with none at all has NaN.
    """
    table = []
    columns = (videos[name].T for name in ("scores", "found", "labels", "folds"))
    for scores, found, labels, folds in zip(*columns, strict=True):
        parts = [folds == fold for fold in np.unique(folds[labels])]
        table.append(
            {
                "F1": defined_mean([f1_score(found[part], labels[part]) for part in parts]),
                "accuracy": defined_mean([float(np.mean(found[part] == labels[part])) for part in parts]),
                "AP": defined_mean([average_precision(scores[part], labels[part]) for part in parts]),
            }
        )
    return table


class ConceptMetrics(KeyedMetric):
    """The means of `per_concept`, over videos that arrive in any batches and order, on any ranks."""

    def __init__(self, concepts: int) -> None:
        kinds: dict[str, type] = {"scores": float, "found": bool, "labels": bool, "folds": int}
        super().__init__([("video", int)], [(name, kind, (concepts,)) for name, kind in kinds.items()])

    def update(self, video: Tensor, scores: Tensor, found: Tensor, labels: Tensor, folds: Tensor) -> None:
        """Add videos. `video` is (videos,), the others (videos, concepts). `folds` says which model scored each."""
        self.add(video=video, scores=scores, found=found, labels=labels, folds=folds)

    def score(self, rows: Rows) -> dict[str, float]:
        table = per_concept(rows)
        return {name.replace("AP", "mAP"): defined_mean([row[name] for row in table]) for name in table[0]}

    def preds_and_target(self, rows: Rows) -> tuple[Scores, NDArray[np.integer]]:
        return rows["scores"], rows["labels"].astype(np.int64)
