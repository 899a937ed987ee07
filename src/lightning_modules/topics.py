"""Classifying clips by topic, as a TRN does."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..datamodules.spec import DataSpec
from ..features.backbones import frozen_backbone
from ..metrics.keyed import Rows
from ..metrics.topics import TopicMetrics
from ..nets.registry import Maker
from ..nets.trn import class_scores, embed_frames, leads
from .base import Batch, NetSource, Task, backbone_of


class TopicTask(Task):
    """Cross-entropy on topics. Retrieval ranks the split's other clips by the cosine of the embedding.

    Args:
        fine_tune: the net holds the backbone, and trains it too.
    """

    task = "topics"
    metric: TopicMetrics

    def __init__(self, spec: DataSpec | None, net: NetSource, fine_tune: bool = False, **shared: Any) -> None:
        super().__init__(spec, net, settings={"fine_tune": fine_tune}, **shared)

    def net_arguments(self, spec: DataSpec, kind: Maker) -> dict[str, Any]:
        arguments = {"shapes": spec.shapes, "classes": len(spec.classes)}
        if self.hparams["fine_tune"]:
            return arguments | {"backbone": vars(backbone_of(spec.extractor))}
        return arguments

    def configure_metrics(self) -> TopicMetrics:
        classes, output = self.card.net["classes"], self(torch.ones(2, *self.card.net["shapes"]["features"]))
        logits, embedding = output if isinstance(output, tuple) and len(output) == 2 else (output, None)
        self.check_output(logits, (2, classes), "logits and an embedding")
        return TopicMetrics(classes, self.check_output(embedding, (2, None), "an embedding second").shape[1])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.net(features)
        return outputs

    def _features(self, batch: Batch) -> Tensor:
        """Frames come where they have been edited, or where the backbone is being trained."""
        if self.card.net.get("backbone"):
            return embed_frames(self.net.get_submodule("backbone"), *self.entries(batch, "frames"))
        if "frames" in batch:
            frozen = frozen_backbone(backbone_of(self.card.extractor)).to(self.device)
            return embed_frames(frozen, batch["frames"])
        features: Tensor = self.entries(batch, "features")[0]
        return features

    def training_step(self, batch: Batch) -> Tensor:
        (topic,) = self.entries(batch, "topic")
        logits, _ = self(self._features(batch))
        return self.log_loss(self.loss(logits.float(), topic), len(topic))

    def validation_step(self, batch: Batch) -> None:
        self.metric.update(*self.entries(batch, "item", "video", "topic"), *self(self._features(batch)))

    def collect(self) -> Rows:
        rows = self.metric.take()
        if self.trainer.state.fn == "fit":
            known, _ = self.metric.preds_and_target(rows)
            usual_lead = float(leads(self.tensor(known)).median()) if len(known) else None
            self.card = replace(self.card, centre=rows["embedding"].mean(0).tolist(), usual_lead=usual_lead)
        return rows

    def validation_loss(self, rows: Rows) -> Tensor | None:
        logits, topic = self.metric.preds_and_target(rows)
        return self.loss(self.tensor(logits), self.tensor(topic)) if len(topic) else None

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        logits, embedding = self(self._features(batch))
        score, topic = class_scores(logits, self.card.usual_lead).max(1)
        where = {"video": batch.get("name", batch["video"])} | {
            k: batch[k] for k in ("start_s", "end_s") if k in batch
        }
        predicted = [self.card.class_name(number) for number in topic.tolist()]
        return where | {"predicted": predicted, "score": score, "embedding": embedding}
