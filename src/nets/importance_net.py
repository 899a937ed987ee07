"""The keyframe importance MLP."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from ..formats.rank_labels import RANKS


class ImportanceNet(nn.Module):
    """Features (keyframes, width) -> logits of the ranks (keyframes, 4). Rank 0 is the highest.

    Args:
        shapes: one entry, with the features' width.
        hidden: 0 makes it linear.
        ordered: give one score, from which all four logits follow, so that the ranks keep their order.
    """

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        hidden: int = 16,
        dropout: float = 0.2,
        ordered: bool = False,
    ) -> None:
        super().__init__()
        ((width,),) = shapes.values()
        first = [nn.Linear(width, hidden), nn.ReLU()] if hidden else []
        last = nn.Linear(hidden or width, 1 if ordered else RANKS)
        self.layers = nn.Sequential(*first, nn.Dropout(dropout), last)
        self.offsets = nn.Parameter(torch.zeros(RANKS)) if ordered else None
        if ordered:
            nn.init.zeros_(last.weight)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.layers(features)
        if self.offsets is None:
            return outputs
        return outputs * torch.linspace(1, -1, RANKS, device=outputs.device) + self.offsets


def expected_rank(logits: Tensor) -> Tensor:
    """(keyframes,): the mean rank under these logits. Lower is more important."""
    return logits.float().softmax(1) @ torch.arange(RANKS, device=logits.device).float()
