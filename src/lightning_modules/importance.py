"""Ranking keyframes by importance."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import ShotlabError
from ..datamodules.spec import DataSpec
from ..formats.rank_labels import RANKS
from ..metrics.importance import RankMetrics
from ..metrics.keyed import Outputs, Rows
from ..nets.importance_net import expected_rank
from .base import Batch, Loss, NetSource, Task
from .losses import ordinal_loss

LOSSES: dict[str, Loss] = {"cross_entropy": functional.cross_entropy, "ordinal": ordinal_loss}


class ImportanceTask(Task):
    """Orders keyframes by expected rank. Predicts the median rank under the ordinal loss, and else the likeliest.

    Args:
        loss: a key of `LOSSES`, or a loss.
    """

    task = "importance"
    metric: RankMetrics

    def __init__(
        self, spec: DataSpec | None, net: NetSource, loss: str | Loss = "ordinal", **shared: Any
    ) -> None:
        if isinstance(loss, str) and loss not in LOSSES:
            known = ", ".join(LOSSES)
            raise ShotlabError(f"model.loss is {loss!r}. Choose from {known}, or give a _target_.")
        name, function = (loss, LOSSES[loss]) if isinstance(loss, str) else ("cross_entropy", loss)
        super().__init__(spec, net, loss=function, settings={"loss": name}, **shared)
        self.logits = Outputs([("item", int)], [("logits", float, (RANKS,))])

    def configure_metrics(self) -> RankMetrics:
        (shape,) = self.card.net["shapes"].values()
        self.check_output(self(torch.ones(2, *shape)), (2, RANKS), "a logit for each rank")
        return RankMetrics()

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.net(features)
        return logits

    def rank(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Each keyframe's predicted rank, and its expected rank."""
        median = (logits.float().softmax(1).cumsum(1) < 0.5).sum(1)
        return median if self.hparams["loss"] == "ordinal" else logits.argmax(1), expected_rank(logits)

    def training_step(self, batch: Batch) -> Tensor:
        features, rank = self.entries(batch, "features", "rank")
        return self.log_loss(self.loss(self(features).float(), rank), len(rank))

    def validation_step(self, batch: Batch) -> None:
        item, video, features, rank = self.entries(batch, "item", "video", "features", "rank")
        logits = self(features)
        self.metric.update(item, video, rank, *self.rank(logits))
        if not self.trainer.testing:
            self.logits.update(item=item, logits=logits)

    def validation_loss(self, rows: Rows) -> Tensor:
        return self.loss(self.tensor(self.logits.take()["logits"]), self.tensor(rows["true"]))

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        item, video, features = self.entries(batch, "item", "video", "features")
        predicted, expected = self.rank(self(features))
        labels = {"video": batch.get("name", video), "path": batch.get("path", item)}
        return labels | {"predicted": predicted, "expected": expected}
