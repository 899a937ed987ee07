"""Video fingerprints, learned with a triplet loss."""

from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..copies.frame_features import FrameFeatures, to_codes
from ..copies.matching import compare
from ..core.errors import ShotlabError
from ..core.vectors import unit
from ..datamodules.base import DataSpec
from ..datamodules.vcdb_triplets import Gallery, VCDBTriplets
from ..features.backbones import frozen_backbone
from ..features.layer_maxima import Maxima
from ..features.networks import layer_maxima
from ..features.weights import BackboneSpec
from ..features.whitening import whitening_for
from ..metrics.keyed import Outputs
from ..metrics.ranking import Scores
from ..metrics.retrieval import all_against_all
from ..nets.fingerprint_net import FingerprintNet
from . import figures
from .base import MakeOptimizer, MakeScheduler, Report, Task


def triplet_loss(vectors: Tensor, topics: Tensor, margin: float, mining: str) -> Tensor:
    """The mean hinge on cosine distance, with each clip as an anchor and a negative mined from the batch.

    Args:
        vectors: (pairs, 2, width), of unit length.
        topics: (pairs,). Clips of one topic are never each other's negatives.
        mining: `hard` takes the nearest negative. `semi_hard` takes the nearest that is farther than the
            positive or, if there is none, the farthest.
    """
    clips, topics = vectors.flatten(0, 1), topics.repeat_interleave(2)
    positive = 1 - (vectors[:, 0] * vectors[:, 1]).sum(1).repeat_interleave(2)
    distances, allowed = 1 - (clips @ clips.T).float(), topics[:, None] != topics
    chosen = allowed & (distances > positive[:, None]) if mining == "semi_hard" else allowed
    nearest, farthest = distances.where(chosen, 9).amin(1), distances.where(allowed, -9).amax(1)
    losses = (positive - nearest.where(chosen.any(1), farthest) + margin).relu() * allowed.any(1)
    return losses.sum() / allowed.any(1).sum().clamp(min=1)


class FingerprintTask(Task):
    """Trains on pairs of clips, and ranks whole videos of unseen topics. The backbone is frozen."""

    task = "fingerprints"
    net: FingerprintNet

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
        margin: float = 0.5,
        mining: str = "hard",
    ) -> None:
        super().__init__(spec, net, optimizer, scheduler)
        if mining not in ("hard", "semi_hard"):
            raise ShotlabError(f"model.mining is {mining!r}. Choose hard or semi_hard.")
        assert spec.extractor
        self.margin, self.mining, self.vectors = margin, mining, Outputs(self.net.width)
        self.backbone = BackboneSpec(spec.extractor["backbone"]["source"], spec.extractor["backbone"]["size"])
        self.whitening = whitening_for(self.backbone)
        if self.net.shortcut is not None:  # it starts as the library's own whitening
            matrix = torch.from_numpy(self.whitening.matrix).float().T[-self.net.width :]
            matrix = (
                torch.nn.functional.pad(matrix, (0, 0, 0, self.net.width - len(matrix)))
                / matrix.norm(dim=1).mean()
            )
            self.net.shortcut.load_state_dict(
                {"weight": matrix, "bias": -matrix @ torch.from_numpy(self.whitening.mean).float()}
            )

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        if "frames" in batch:
            with torch.no_grad():
                pictures = batch["frames"].flatten(0, 2).permute(0, 3, 1, 2)
                backbone = frozen_backbone(self.backbone).to(self.device)
                maxima = torch.cat([layer_maxima(backbone(part))[:, 0] for part in pictures.split(32)])
            batch["maxima"] = maxima.unflatten(0, batch["frames"].shape[:3])
        loss = triplet_loss(self.net(batch["maxima"].float()), batch["topic"], self.margin, self.mining)
        return self.log_loss(loss, len(batch["topic"]))

    def validation_step(self, video: dict[str, Any]) -> None:
        self.vectors.update(torch.tensor([video["item"]]), self.net(video["maxima"].float()[None]))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        split, vectors = "test" if self.trainer.testing else "val", self.vectors.take()
        gallery = self.trainer.datamodule.galleries[split]  # type: ignore[attr-defined]
        self.similarities = vectors @ vectors.T
        self.log_scores(split, dict(reversed(all_against_all(self.similarities, gallery.relevant).items())))

    on_test_epoch_end = on_validation_epoch_end

    @torch.no_grad()
    def report(self, datamodule: VCDBTriplets) -> Report:
        gallery = datamodule.galleries["test"]
        pooled = np.stack(
            [self.net.pool(torch.from_numpy(v.shown()).float()).numpy() for v in gallery.videos]
        )

        def by_net(maxima: Maxima) -> Scores:
            vectors: Scores = (
                self.net(torch.tensor(maxima[:, None], device=self.device).float()).cpu().numpy()
            )
            return vectors * maxima.any(1, keepdims=True)

        others = {
            "pooled features, no net": unit(pooled) @ unit(pooled).T,
            "pooled features, whitened": self.whitening(pooled) @ self.whitening(pooled).T,
            "aligned frames, whitened": _aligned(gallery, self.whitening),
            "aligned frames, through the net": _aligned(gallery, by_net),
            "chance": np.zeros_like(self.similarities),
        }
        upper, names = np.triu_indices(len(gallery), 1), [video.name for video in gallery.videos]
        predictions = [
            {
                "a": names[a],
                "b": names[b],
                "similarity": float(self.similarities[a, b]),
                "copy": int(gallery.relevant[a, b]),
            }
            for a, b in zip(*upper, strict=True)
        ]
        curves = {"net": self.similarities, "no net": others["pooled features, no net"]}
        return Report(
            {name: all_against_all(scores, gallery.relevant) for name, scores in others.items()},
            {"predictions": predictions},
            {
                "precision_recall": figures.precision_recall_curves(
                    {k: (v[upper], gallery.relevant[upper]) for k, v in curves.items()}
                )
            },
        )


def _aligned(gallery: Gallery, project: Callable[[Maxima], Scores]) -> Scores:
    """The library's score for each pair, with these frame vectors."""
    videos = [
        FrameFeatures(to_codes(project(v.maxima.open()))[:, None], v.duration_s) for v in gallery.videos
    ]
    scores = np.zeros((len(videos), len(videos)))
    for a, b in combinations(range(len(videos)), 2):
        if comparison := compare(videos[a], videos[b]):
            scores[a, b] = scores[b, a] = comparison.score
    return scores
