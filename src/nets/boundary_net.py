"""What every scene boundary net has in common."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn


class BoundaryNet(nn.Module):
    """Maps `{name: (batch, boundaries + margin, ...)}` to logits (batch, boundaries).

    Attributes:
        reads: `shots` gives it a row per shot for each modality. `cues` gives it `{"cues": ...}`, with a row
            per boundary; see `scenes.cues`.
        needs_every_modality: a modality that is left out of a test is then given as zeros.
        sequence: the most boundaries in a window.
        margin: how many more rows than boundaries a window has. With 1, boundary i lies between rows i and
            i + 1. Each 2 more add a shot on either side.
        threshold: the score from which a boundary counts as found, set on validation data.
    """

    reads: ClassVar[Literal["shots", "cues"]] = "shots"
    needs_every_modality: ClassVar[bool] = True
    sequence: int
    margin: int
    threshold: Tensor

    def __init__(self, sequence: int, margin: int = 1) -> None:
        super().__init__()
        self.sequence, self.margin = sequence, margin
        self.register_buffer("threshold", torch.tensor(0.5))

    def windows(self, boundaries: int) -> tuple[Tensor, Tensor]:
        """Cover a film with windows that overlap by half. Returns each one's rows, and its boundaries."""
        length = min(self.sequence, boundaries)
        starts = torch.tensor([*range(0, boundaries - length, max(length // 2, 1)), boundaries - length])
        rows = starts[:, None] + torch.arange(length + self.margin)
        return rows, rows[:, :length]

    def score_film(self, rows: Mapping[str, Tensor], batch_size: int = 32) -> Tensor:
        """Score every boundary of a film, averaging over its windows.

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
        batches = (numbers.split(batch_size) for numbers in self.windows(count))
        for windows, scored in zip(*batches, strict=True):
            scores = self({name: values[windows].to(device) for name, values in rows.items()})
            boundaries = scored.flatten().to(device)
            total.index_add_(0, boundaries, scores.float().sigmoid().flatten())
            visits += boundaries.bincount(minlength=count)
        return total / visits
