"""Shot transition detection."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..metrics.shots import ShotMetrics
from ..nets.transition_numpy import NET_REACH
from ..shots.boundaries import Score, label_frames
from .base import Batch, Loss, Task
from .losses import transition_loss


def shot_starts(scores: Iterable[Score]) -> list[int]:
    return [label.after.start for label in label_frames(scores) if label.after]


class ShotTask(Task):
    """Cross-entropy per frame, on "a cut comes before it" and on "it is in a gradual transition"."""

    task = "shots"
    metric: ShotMetrics

    def configure_losses(self) -> Loss:
        return transition_loss

    def configure_metrics(self) -> ShotMetrics:
        example = torch.ones(2, 5 + 2 * NET_REACH, *self.card.net["shapes"]["cues"])
        self.check_output(self(example), (2, 5, 2), f"two logits for all but {NET_REACH} frames at each end")
        return ShotMetrics()

    def forward(self, cues: Tensor) -> Tensor:
        logits: Tensor = self.net(cues[..., : self.card.net["shapes"]["cues"][0]])
        return logits

    def training_step(self, batch: Batch) -> Tensor:
        cues, labels = self.entries(batch, "cues", "labels")
        targets = functional.one_hot(labels, 3)[..., 1:].float()
        return self.log_loss(self.loss(self(cues).float(), targets), len(targets))

    def _starts(self, batch: Batch) -> list[int]:
        cues, blank = self.entries(batch, "cues", "blank")
        cut, gradual = self(cues[None])[0].sigmoid().T.tolist()
        return shot_starts(zip(cut, gradual, blank.tolist(), strict=True))

    def validation_step(self, batch: Batch) -> None:
        reel, labels = self.entries(batch, "reel", "labels")
        starts = torch.zeros(len(labels), dtype=torch.bool)
        starts[self._starts(batch)] = True
        self.metric.update(int(reel), starts, labels)

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        starts = self._starts(batch)
        return {"reel": [batch.get("name", batch["reel"])] * len(starts), "start_frame": starts}
