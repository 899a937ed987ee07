"""How well copied ranges are located. A box is a's start and end, then b's, in seconds."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric, Rows, runs_of
from .ranking import defined_mean, ratio

Boxes = NDArray[np.float64]  # (count, 4)
BOX = ("a_start_s", "a_end_s", "b_start_s", "b_end_s")


def segment_scores(pairs: Iterable[tuple[Boxes, Boxes]]) -> dict[str, float]:
    """Scores over pairs of videos, each with its true boxes and its found ones.

    VCDB (Jiang et al., 2014) counts a box as hit by any overlap on both sides. VCSL (He et al., 2022)
    takes the product of the covered shares of the two time axes: its precision is averaged over the
    pairs with a found box, and its recall over those with a true one.
    """
    hits, shares = np.zeros(4), []
    for true, found in pairs:
        low = np.maximum(true[:, None, ::2], found[:, ::2])
        high = np.minimum(true[:, None, 1::2], found[:, 1::2])
        meets = np.asarray((low < high).all(2))
        hits += int(meets.any(0).sum()), len(found), int(meets.any(1).sum()), len(true)
        shares.append((_covered(found, low.swapaxes(0, 1), high.swapaxes(0, 1)), _covered(true, low, high)))
    vcdb = ratio(*hits[:2]), ratio(*hits[2:])
    vcsl = defined_mean([share[0] for share in shares]), defined_mean([share[1] for share in shares])
    scores: dict[str, float] = {}
    for name, (precision, recall) in {"VCDB": vcdb, "VCSL": vcsl}.items():
        f1 = 0.0 if 0 in (precision, recall) else 2 * precision * recall / (precision + recall)
        scores |= {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_F1": f1}
    return scores


def _covered(boxes: Boxes, low: Boxes, high: Boxes) -> float:
    """The product of both axes' covered shares. `low` and `high`, (boxes, others, 2), are each overlap's corners."""
    covered = np.zeros(2)
    for starts, ends in zip(low, high, strict=True):
        real = (starts < ends).all(1)
        covered += [_union_length(starts[real, axis], ends[real, axis]) for axis in (0, 1)]
    return ratio(covered.prod(), (boxes[:, 1::2] - boxes[:, ::2]).sum(0).prod())


def _union_length(starts: Boxes, ends: Boxes) -> float:
    order = starts.argsort()
    reached = np.maximum.accumulate(np.append(-np.inf, ends[order]))[:-1]
    return float((ends[order] - np.maximum(starts[order], reached)).clip(min=0).sum())


class SegmentMetrics(KeyedMetric):
    """`segment_scores` over boxes that arrive in any batches, on any ranks. A repeated box counts once."""

    def __init__(self) -> None:
        super().__init__([("pair", int), ("true", bool), *((side, float) for side in BOX)])

    def update(self, pair: Tensor, boxes: Tensor, true: bool) -> None:
        """Add true or found boxes. `pair` is (n,), the number of each box's pair of videos, and `boxes` is (n, 4)."""
        self.add(pair=pair, true=torch.full_like(pair, true), **dict(zip(BOX, boxes.T, strict=True)))

    def score(self, rows: Rows) -> dict[str, float]:
        def boxes(chosen: Rows) -> Boxes:
            return np.column_stack([chosen[side] for side in BOX])

        pairs = runs_of(rows, "pair")
        return segment_scores((boxes(pair[pair["true"]]), boxes(pair[~pair["true"]])) for pair in pairs)
