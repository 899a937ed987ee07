"""Classifying clips by action, event or topic."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ..datamodules.spec import DataSpec
from ..features.clips import Inputs, inputs_of_frames
from ..features.video_backbones import frozen_clip_backbone
from ..metrics.keyed import Outputs, Rows
from ..metrics.topics import TopicMetrics
from ..nets.clip_net import backbone_in, class_scores, inputs_read_by, least_lead_of, mean_over_views
from ..nets.motion_trn import MotionTRN
from ..nets.registry import Maker
from .base import Batch, Loss, NetSource, Task, backbone_of
from .stream_weights import choose_embedding_shares, choose_stream_weights, looks_suffice


class TopicTask(Task):
    """Cross-entropy on classes. Retrieval ranks the split's other clips by the cosine of the embedding.

    Args:
        fine_tune: the net holds the backbone, and trains it too.
        backbone_lr: the backbone's own learning rate. None gives it the optimiser's.
        label_smoothing: of the task's own loss, in training.
        balance: every class counts the same in validation, as it does in balanced training.
    """

    task = "topics"
    metric: TopicMetrics

    def __init__(
        self,
        spec: DataSpec | None,
        net: NetSource,
        fine_tune: bool = False,
        backbone_lr: float | None = None,
        label_smoothing: float = 0,
        balance: bool = False,
        **shared: Any,
    ) -> None:
        settings = {"fine_tune": fine_tune, "backbone_lr": backbone_lr}
        settings |= {"label_smoothing": label_smoothing, "balance": balance}
        super().__init__(spec, net, settings=settings, **shared)
        self.has_own_loss = not shared.get("loss")

    def net_arguments(self, spec: DataSpec, kind: Maker) -> dict[str, Any]:
        arguments = {"shapes": spec.shapes, "classes": len(spec.classes)}
        if self.hparams["fine_tune"]:
            return arguments | {"backbone": vars(backbone_of(spec.extractor))}
        return arguments

    def configure_losses(self) -> Loss:
        return nn.CrossEntropyLoss(label_smoothing=self.hparams["label_smoothing"])

    def configure_metrics(self) -> TopicMetrics:
        classes, shapes = self.card.net["classes"], self.card.net["shapes"]
        self.reads = inputs_read_by(self.net, shapes)
        examples = {name: torch.ones(2, *shapes[name]) for name in self.reads}
        output = self(**examples)
        logits, embedding = output if isinstance(output, tuple) and len(output) == 2 else (output, None)
        self.check_output(logits, (2, classes), "logits and an embedding")
        width = self.check_output(embedding, (2, None), "an embedding second").shape[1]
        if isinstance(self.net, MotionTRN):
            logits, embedding = self.net.by_stream(**examples)
            outputs = ("logits", float, logits.shape[1:]), ("embedding", float, embedding.shape[1:])
            self.unmixed = Outputs([("clip", int)], [("video", int), ("topic", int), *outputs])
        return TopicMetrics(classes, width)

    def parameter_groups(self) -> list[Any]:
        weights = super().parameter_groups()
        if not self.card.net.get("backbone") or self.hparams["backbone_lr"] is None:
            return weights
        of_backbone = list(backbone_in(self.net).parameters())
        held = set(of_backbone)
        others = [weight for weight in weights if weight not in held]
        return [{"params": others}, {"params": of_backbone, "lr": self.hparams["backbone_lr"]}]

    def forward(self, features: Tensor, **further: Tensor) -> tuple[Tensor, Tensor]:
        """The net's logits and embedding. `further` are the other inputs that it reads."""
        outputs: tuple[Tensor, Tensor] = self.net(features, **further)
        return outputs

    def _inputs(self, batch: Batch) -> Inputs:
        """The net's inputs: from the batch's frames if those were changed or the backbone trains, else as given."""
        if self.card.net.get("backbone"):
            backbone = backbone_in(self.net)
        elif "frames" in batch:
            backbone = frozen_clip_backbone(backbone_of(self.card.extractor)).to(self.device)
        else:
            return dict(zip(self.reads, self.entries(batch, *self.reads), strict=True))
        shapes = {name: self.card.net["shapes"][name] for name in self.reads}
        (frames,) = self.entries(batch, "frames")
        return inputs_of_frames(backbone, frames, shapes)

    def _outputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits, embedding = mean_over_views(self.net, self._inputs(batch), self.card.net["shapes"])
        return logits, embedding

    def training_step(self, batch: Batch) -> Tensor:
        (topic,) = self.entries(batch, "topic")
        if isinstance(self.net, MotionTRN):
            logits, _ = self.net.by_stream(**self._inputs(batch))
            loss = self.loss(logits.flatten(0, 1), topic.repeat_interleave(logits.shape[1]))
        else:
            loss = self.loss(self._outputs(batch)[0].float(), topic)
        return self.log_loss(loss, len(topic))

    def validation_step(self, batch: Batch) -> None:
        clip, video, topic = self.entries(batch, "item", "video", "topic")
        if isinstance(self.net, MotionTRN) and self.trainer.state.fn == "fit":
            inputs = self._inputs(batch)
            logits, embedding = mean_over_views(self.net.by_stream, inputs, self.card.net["shapes"])
            self.unmixed.update(clip=clip, video=video, topic=topic, logits=logits, embedding=embedding)
        else:
            self.metric.update(clip, video, topic, *self._outputs(batch))

    def collect(self) -> Rows:
        if self.trainer.state.fn != "fit":
            return self.metric.take()
        by_looks = self._mix_streams(self.net) if isinstance(self.net, MotionTRN) else True
        rows = self.metric.take()
        known, _ = self.metric.preds_and_target(rows)
        least_lead = least_lead_of(self.tensor(known), by_looks) if len(known) else None
        centre = rows["embedding"].mean(0).tolist()
        self.card = replace(self.card, calibration={"centre": centre, "least_lead": least_lead})
        return rows

    def _mix_streams(self, net: MotionTRN) -> bool:
        """Choose how the net mixes its streams, and give the metric the result. Returns `looks_suffice`."""
        rows = self.unmixed.take()
        clip, video, topic, logits, embedding = (self.tensor(rows[name]) for name in rows.dtype.names or ())
        choose_stream_weights(net, *self.metric.preds_and_target(rows), self.hparams["balance"])
        choose_embedding_shares(net, logits, embedding, rows["topic"], rows["video"])
        self.metric.update(clip, video, topic, *net.mix(logits, embedding))
        return looks_suffice(net, logits, embedding, topic)

    def validation_loss(self, rows: Rows) -> Tensor | None:
        logits, topic = map(self.tensor, self.metric.preds_and_target(rows))
        if not len(topic):
            return None
        parts = [topic == each for each in topic.unique()] if self.hparams["balance"] else [topic >= 0]
        loss = nn.functional.cross_entropy if self.has_own_loss else self.loss
        return torch.stack([loss(logits[part], topic[part]).mean() for part in parts])

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        logits, embedding = self._outputs(batch)
        score, topic = class_scores(logits, self.card.calibration)[0].max(1)
        where = {"video": batch.get("name", batch["video"])}
        where |= {key: batch[key] for key in ("start_s", "end_s") if key in batch}
        predicted = [self.card.class_name(number) for number in topic.tolist()]
        shares = {f"p_{self.card.class_name(n)}": each for n, each in enumerate(logits.float().softmax(1).T)}
        return where | {"predicted": predicted, "score": score, "embedding": embedding} | shares
