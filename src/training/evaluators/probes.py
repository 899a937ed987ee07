"""Linear probes on a clip's frozen features: the simplest classifiers that a net has to beat."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import RidgeClassifier
from torch import Tensor

from ...core.vectors import Values
from ...metrics.ranking import Scores
from ...metrics.topics import ACCURACIES, accuracies
from ...nets.clip_net import Shapes, mean_over_views
from ...nets.clip_streams import by_stretch, centred, maps_by_stretch, signed_root, steps

PENALTIES = (1.0, 0.3, 3.0, 0.1, 10.0)  # for rows of about unit length; of equally good ones, the first
SPREAD_SHRINKAGE = 0.5  # this share of a block's mean spread is added to each column's
PROBE_SHARPNESS = 5  # makes logits of a ridge's scores, which aim at -1 and 1
NEVER = -100.0  # a logit

Blocks = list[Values]  # each (clips, width)


def mean_blocks(features: Tensor, maps: Tensor | None = None) -> list[Tensor]:
    return [signed_root(features).mean(1)]


def ordered_blocks(features: Tensor, maps: Tensor | None = None) -> list[Tensor]:
    """How much the features change and, in each stretch, how they and the maps differ from the clip's mean."""
    blocks = [signed_root(steps(features).abs().mean(1)), by_stretch(centred(features))]
    return blocks if maps is None else blocks + maps_by_stretch(maps)


PROBES = {"linear probe: mean": mean_blocks, "linear probe: in order": ordered_blocks}


def blocks_of(probe: str, batch: Mapping[str, Any], shapes: Shapes) -> Blocks:
    """What a probe reads of a batch."""
    inputs = {name: torch.as_tensor(batch[name]).float() for name in ("features", "maps") if name in batch}
    return [block.numpy() for block in mean_over_views(PROBES[probe], inputs, shapes)]


def joined(parts: Iterable[Blocks]) -> Blocks:
    return [np.concatenate(block) for block in zip(*parts, strict=True)]


class RidgeProbe:
    """A class-balanced ridge classifier on standardised blocks that weigh the same. Validation sets its penalty."""

    def __init__(
        self,
        train: tuple[Blocks, NDArray[np.integer]],
        val: tuple[Blocks, NDArray[np.integer]],
        classes: int,
    ) -> None:
        blocks, topics = train
        self.classes = classes
        self.means = [block.mean(0) for block in blocks]
        self.scales = [_scale(block) / len(blocks) ** 0.5 for block in blocks]
        rows, val_rows = self._rows(blocks), self._rows(val[0])

        def validated(ridge: RidgeClassifier) -> float:
            known = val[1] < classes
            return accuracies(self._logits(ridge, val_rows[known]), val[1][known])[ACCURACIES[-1]]

        fits = (RidgeClassifier(each, class_weight="balanced").fit(rows, topics) for each in PENALTIES)
        self.ridge = max(fits, key=validated) if (val[1] < classes).any() else next(fits)

    def _rows(self, blocks: Blocks) -> Values:
        parts = zip(blocks, self.means, self.scales, strict=True)
        return np.hstack([(block - mean) * scale for block, mean, scale in parts])

    def _logits(self, ridge: RidgeClassifier, rows: Values) -> Scores:
        scores = ridge.decision_function(rows)
        logits = np.full((len(rows), self.classes), NEVER)
        by_class = scores if scores.ndim == 2 else np.outer(scores, [-1, 1])
        logits[:, ridge.classes_] = PROBE_SHARPNESS * by_class
        return logits

    def logits(self, blocks: Blocks) -> Scores:
        return self._logits(self.ridge, self._rows(blocks))


def _scale(block: Values) -> Values:
    """Each column's factor, with which the centred rows have unit length on average."""
    spread = block.std(0)
    factors = 1 / (spread + SPREAD_SHRINKAGE * spread.mean() + 1e-8)
    return np.asarray(factors / max(float(np.linalg.norm(spread * factors)), 1e-8), np.float32)
