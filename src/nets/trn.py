"""The multi-scale Temporal Relation Network (Zhou et al., ECCV 2018)."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .clip_net import ClipNet


def draw_tuples(frames: int, size: int, count: int, generator: torch.Generator | None = None) -> Tensor:
    """(count, size): frame numbers in time order, each tuple uniform over all, without listing them."""
    return torch.rand(count, frames, generator=generator, device="cpu").topk(size).indices.sort().values


class TRN(ClipNet):
    """An MLP per scale reads tuples of frames in time order, and all their outputs are summed.

    Tuples are drawn anew in training and are fixed in evaluation.

    Args:
        shapes: `features` is (frames, width).
        scales: the sizes of the tuples.
        tuples: how many of each size.
        backbone: `source` and `size` of a backbone to hold and to train; None reads features.
    """

    fixed: Tensor

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        classes: int,
        scales: Sequence[int] = (2, 3, 4, 5, 6, 7, 8),
        tuples: int = 3,
        hidden: int = 256,
        dropout: float = 0.6,
        backbone: Mapping[str, Any] | None = None,
    ) -> None:
        self.frames, width = shapes["features"]
        super().__init__(self.frames, scales, backbone)
        self.scales, self.tuples, self.hidden = list(scales), tuples, hidden
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, hidden), nn.ReLU())
        self.relations = nn.ModuleList(
            nn.Sequential(nn.Linear(size * hidden, hidden), nn.ReLU()) for size in scales
        )
        self.classifiers = nn.ModuleList(nn.Linear(hidden, classes) for _ in scales)
        self.register_buffer("fixed", self._draw(torch.Generator().manual_seed(0)))

    def _draw(self, generator: torch.Generator | None = None) -> Tensor:
        by_scale = [draw_tuples(self.frames, size, self.tuples, generator) for size in self.scales]
        return torch.cat(by_scale, dim=1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, frames, width) -> logits (batch, classes), and the summed relations (batch, hidden)."""
        frames = self.project(features)
        tuples = (self._draw() if self.training else self.fixed).split(self.scales, dim=1)
        by_scale = zip(self.relations, tuples, strict=True)
        relations = [read(frames[:, chosen].flatten(2)) for read, chosen in by_scale]
        logits = [classify(relation) for classify, relation in zip(self.classifiers, relations, strict=True)]
        return torch.stack(logits).sum((0, 2)), torch.stack(relations).sum((0, 2))
