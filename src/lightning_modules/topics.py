"""Classifying clips by topic with a TRN."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..core.vectors import unit
from ..datamodules.base import DataSpec
from ..datamodules.vcdb_segments import TopicClip, VCDBSegments
from ..features.backbones import frozen_backbone
from ..features.weights import BackboneSpec
from ..metrics.keyed import Outputs
from ..metrics.ranking import Scores
from ..metrics.retrieval import all_against_all
from ..nets.trn import TRN
from . import figures
from .base import MakeOptimizer, MakeScheduler, Report, Task


class TopicTask(Task):
    """Cross-entropy on topics. Retrieval ranks the split's other clips by the cosine of the embedding."""

    task = "topics"
    net: TRN

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
        fine_tune: bool = False,
    ) -> None:
        assert spec.extractor
        backbone = {key: spec.extractor["backbone"][key] for key in ("source", "size")}
        sizes = {"classes": len(spec.classes), "backbone": backbone if fine_tune else None}
        super().__init__(spec, {**net, **sizes}, optimizer, scheduler)
        self.frozen, self.topics = BackboneSpec(**backbone), spec.classes
        self.outputs = Outputs(3 + self.net.hidden)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        features = batch.get("features")
        if features is None:
            backbone = self.net.backbone or frozen_backbone(self.frozen).to(self.device)
            maps = backbone(batch["frames"].flatten(0, 1).permute(0, 3, 1, 2))
            features = maps[-1].mean((2, 3)).unflatten(0, batch["frames"].shape[:2])
        outputs: tuple[Tensor, Tensor] = self.net(features)
        return outputs

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        return self.log_loss(functional.cross_entropy(self(batch)[0], batch["topic"]), len(batch["topic"]))

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        logits, embeddings = self(batch)
        losses = functional.cross_entropy(logits, batch["topic"], reduction="none")
        self.outputs.update(batch["item"], batch["topic"], logits.argmax(1), losses, embeddings)

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        rows = self.outputs.take()
        self.true, self.predicted = rows[:, :2].T.astype(np.int64)
        scores = _scores(self.true, self.predicted, rows[:, 3:])
        if self.trainer.testing:
            self.log_scores("test", scores)
        else:
            self.log_scores("val", scores | {"loss": rows[:, 2].mean()})

    on_test_epoch_end = on_validation_epoch_end

    def report(self, datamodule: VCDBSegments) -> Report:
        from sklearn.linear_model import LogisticRegression

        (train, train_topics), (val, val_topics), (test, topics) = map(
            _mean_pooled, vars(datamodule.segments).values()
        )
        fits = (
            LogisticRegression(C=strength, max_iter=1000).fit(train, train_topics)
            for strength in (10, 100, 1000)
        )
        pooled = max(fits, key=lambda fit: fit.score(val, val_topics)).predict(test)
        commonest = np.full_like(topics, np.bincount(train_topics).argmax())
        baselines = {
            "mean pooling": _scores(topics, pooled, test),
            "chance": _scores(topics, commonest, np.ones_like(test)),
        }
        predictions = [
            {
                **vars(segment.span),
                "video": segment.span.video.name,
                "topic": self.topics[segment.topic],
                "predicted": self.topics[guess],
            }
            for segment, guess in zip(datamodule.segments.test, self.predicted, strict=False)
        ]
        return Report(
            baselines,
            {"predictions": predictions},
            {"confusion": figures.confusion(self.true, self.predicted, self.topics)},
        )


def _mean_pooled(segments: list[TopicClip]) -> tuple[Scores, NDArray[np.int64]]:
    means = np.stack([segment.features.open()[segment.row].mean(0, dtype=np.float32) for segment in segments])
    return unit(means), np.array([segment.topic for segment in segments])


def _scores(true: NDArray[np.int64], predicted: NDArray[np.int64], embeddings: Scores) -> dict[str, float]:
    retrieval = all_against_all((unit(embeddings) @ unit(embeddings).T).round(6), true[:, None] == true)
    return {"accuracy": float(np.mean(true == predicted)), "mAP": retrieval["mAP"]}
