"""Concept detection scores, on videos."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .ranking import Flags, Scores, average_precision, defined_mean, f1_score


@dataclass(frozen=True)
class VideoDecisions:
    """All four are (videos, concepts). `folds` says which model scored the video."""

    scores: Scores
    found: Flags
    labels: Flags
    folds: NDArray[np.int64]


def per_concept(decisions: VideoDecisions) -> list[dict[str, float]]:
    """Each score is taken within a fold, since folds have different models, and averaged over the folds.

    A fold with no positive video does not count, so a concept with none at all has NaN.
    """
    rows = []
    for scores, found, labels, folds in zip(*(table.T for table in vars(decisions).values()), strict=True):
        parts = [folds == fold for fold in np.unique(folds[labels])]
        rows.append(
            {
                "F1": defined_mean([f1_score(found[part], labels[part]) for part in parts]),
                "accuracy": defined_mean([float(np.mean(found[part] == labels[part])) for part in parts]),
                "AP": defined_mean([average_precision(scores[part], labels[part]) for part in parts]),
            }
        )
    return rows


def concept_scores(decisions: VideoDecisions) -> dict[str, float]:
    """The means of `per_concept` over the concepts that have a positive video."""
    rows = per_concept(decisions)
    return {name.replace("AP", "mAP"): defined_mean([row[name] for row in rows]) for name in rows[0]}
