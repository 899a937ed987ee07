"""Video fingerprints, learned with a triplet loss."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import ShotlabError
from ..datamodules.spec import DataSpec
from ..features.backbones import frozen_backbone
from ..features.networks import layer_maxima
from ..features.whitening import whitening_for
from ..metrics.keyed import Outputs, Rows
from ..metrics.retrieval import RetrievalMetrics
from ..nets.checkpoint import Checkpoint
from ..nets.fingerprint_net import FingerprintNet
from .base import Batch, Loss, NetSource, Task, backbone_of
from .losses import other_moment_loss, triplet_loss

PICTURES_AT_ONCE = 32


def shown(maxima: Tensor) -> Tensor:
    """A video's samples without the blank ones, which are zero."""
    is_shown = maxima.any(1).bool()
    return (maxima[is_shown] if is_shown.any() else maxima[:1]).float()


class FingerprintTask(Task):
    """Trains on pairs of clips, and ranks whole videos of unseen topics. The backbone is frozen.

    Args:
        margin, mining: of the task's own loss; see `triplet_loss`.
    """

    task = "fingerprints"
    metric: RetrievalMetrics

    def __init__(
        self, spec: DataSpec | None, net: NetSource, margin: float = 0.5, mining: str = "hard", **shared: Any
    ) -> None:
        if mining not in ("hard", "semi_hard"):
            raise ShotlabError(f"model.mining is {mining!r}. Choose hard or semi_hard.")
        super().__init__(spec, net, settings={"margin": margin, "mining": mining}, **shared)
        has_shortcut = isinstance(self.net, FingerprintNet) and self.net.shortcut is not None
        if has_shortcut and self.card.extractor and not isinstance(net, Checkpoint):
            assert isinstance(self.net, FingerprintNet)
            whitening = whitening_for(backbone_of(self.card.extractor))  # it starts as a library's own
            mean, matrix = (torch.from_numpy(each).float() for each in (whitening.mean, whitening.matrix))
            self.net.start_as_projection(mean, matrix)

    def configure_losses(self) -> Loss:
        return partial(triplet_loss, margin=self.hparams["margin"], mining=self.hparams["mining"])

    def configure_metrics(self) -> RetrievalMetrics:
        example = torch.ones(2, 3, *self.card.net["shapes"]["maxima"])
        width = self.check_output(self.net(example), (2, None), "a vector for each clip").shape[1]
        self.videos = Outputs([("item", int)], [("topic", int), ("vector", float, (width,))])
        self.copies = Outputs([("item", int), ("copy", int)])
        return RetrievalMetrics()

    def forward(self, maxima: Tensor) -> Tensor:
        """(clips, frames, width) -> unit vectors (clips, ...)."""
        return functional.normalize(self.net(maxima.float()).float(), dim=-1)

    @torch.no_grad()
    def _maxima_of(self, frames: Tensor) -> Tensor:
        backbone = frozen_backbone(backbone_of(self.card.extractor)).to(self.device)
        pictures = frames.flatten(0, 2).permute(0, 3, 1, 2).split(PICTURES_AT_ONCE)
        maxima = torch.cat([layer_maxima(backbone(part))[:, 0] for part in pictures])
        return torch.unflatten(maxima, 0, frames.shape[:3])

    def training_step(self, batch: Batch) -> Tensor:
        (topic,) = self.entries(batch, "topic")
        maxima = self._maxima_of(batch["frames"]) if "frames" in batch else self.entries(batch, "maxima")[0]
        vectors = self(maxima.flatten(0, 1)).unflatten(0, maxima.shape[:2])
        loss = self.loss(vectors[:, :2], topic).mean()
        if vectors.shape[1] > 2:
            loss = loss + other_moment_loss(vectors, self.hparams["margin"])
        return self.log_loss(loss, len(topic))

    def validation_step(self, batch: Batch) -> None:
        item, topic, maxima, copies = self.entries(batch, "item", "topic", "maxima", "copies")
        number, copies = torch.tensor([int(item)]), torch.as_tensor(copies)
        self.videos.update(item=number, topic=torch.tensor([int(topic)]), vector=self(shown(maxima)[None]))
        self.copies.update(item=number.expand(len(copies)), copy=copies)

    def collect(self) -> Rows:
        videos, copies = self.videos.take(), self.copies.take()
        items, vectors = videos["item"], videos["vector"]
        relevant = np.stack([np.isin(items, copies["copy"][copies["item"] == item]) for item in items])
        self.metric.update_all(*map(torch.tensor, (items.copy(), vectors @ vectors.T, relevant | relevant.T)))
        return self.metric.take()

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        item, maxima = self.entries(batch, "item", "maxima")
        return {"video": [batch.get("name", int(item))], "fingerprint": self(shown(maxima)[None])}
