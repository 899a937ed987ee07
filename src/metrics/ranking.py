"""Scores of a ranking. Scores may be any real numbers; equal ones are taken together."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]
Flags = NDArray[np.bool_]


def precision_recall(scores: Scores, relevant: Flags) -> tuple[Scores, Scores, Scores]:
    """Precision, recall and threshold at each distinct score, from the highest down."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = relevant[order].cumsum()[ends]
    return hits / (ends + 1), hits / max(int(relevant.sum()), 1), scores[order][ends]


def average_precision(scores: Scores, relevant: Flags) -> float:
    """AP as scikit-learn defines it, or NaN if nothing is relevant."""
    if not relevant.any():
        return float("nan")
    precision, recall, _ = precision_recall(scores, relevant)
    return float(precision @ np.diff(recall, prepend=0))


def f1_score(found: Flags, relevant: Flags) -> float:
    """F1, or NaN if nothing is found and nothing is relevant."""
    return ratio(2 * int((found & relevant).sum()), int(found.sum() + relevant.sum()))


def best_threshold(scores: Scores, relevant: Flags) -> float:
    """The threshold with the highest F1, halfway between the last score taken and the first left."""
    precision, recall, levels = precision_recall(scores, relevant)
    best = int(np.argmax(precision * recall / np.maximum(precision + recall, 1e-12)))
    return float(levels[best : best + 2].mean())


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")


def defined_mean(values: list[float]) -> float:
    """The mean of the values that are not NaN: a group with no positives does not count."""
    defined = [value for value in values if not np.isnan(value)]
    return ratio(sum(defined), len(defined))
