"""What every scene boundary net has in common."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class BoundaryNet(nn.Module):
    """Maps `{name: (batch, boundaries + margin, ...)}` to logits (batch, boundaries).

    Attributes:
        sequence: the number of boundaries in a window.
        margin: how many more rows than boundaries a window has.
        threshold: the score from which a boundary counts as found, set on validation data.
    """

    sequence: int
    margin: int
    threshold: Tensor

    def __init__(self, sequence: int, margin: int) -> None:
        super().__init__()
        self.sequence, self.margin = sequence, margin
        self.register_buffer("threshold", torch.tensor(0.5))

    def score_film(self, rows: Mapping[str, Tensor], batch_size: int = 32) -> Tensor:
        """Score every boundary of a film, averaging over windows that overlap by half.

        Args:
            rows: (boundaries + margin, ...) each, on any device.

        Returns:
            (boundaries,) in 0..1.
        """
        device = self.threshold.device
        count = len(next(iter(rows.values()))) - self.margin
        total, visits = torch.zeros(count, device=device), torch.zeros(count, device=device)
        if count == 0:
            return total
        length = min(self.sequence, count)
        starts = torch.tensor([*range(0, count - length, max(length // 2, 1)), count - length])
        for batch in starts.split(batch_size):
            windows = batch[:, None] + torch.arange(length + self.margin)
            scores = self({name: values[windows].to(device) for name, values in rows.items()})
            boundaries = windows[:, :length].flatten().to(device)
            total.index_add_(0, boundaries, scores.float().sigmoid().flatten())
            visits += boundaries.bincount(minlength=count)
        return total / visits
