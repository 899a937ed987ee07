"""Concept detection: trained on keyframes, scored on videos."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ..concepts.svm_search import PROTOCOLS, fit_svms
from ..concepts.video_rules import choose_rule
from ..core.errors import ShotlabError
from ..core.limits import KERNEL_KEYFRAMES
from ..core.splits import NO_FOLD
from ..datamodules.spec import DataSpec
from ..metrics.concepts import ConceptMetrics
from ..metrics.keyed import Field, Outputs, Rows, runs_of
from ..nets.concept_nets import ConceptNet, ConceptSVMs
from ..nets.registry import Maker
from .base import Batch, Loss, NetSource, Task
from .collectives import at_own_pace, from_all_ranks

KEYS: list[Field] = [("video", int), ("item", int)]


class ConceptTask(Task):
    """What the SVMs and the neural head share: each video is scored by the model that did not see it."""

    task = "concepts"
    net_base: ClassVar[type[nn.Module]] = ConceptNet
    net: ConceptNet
    metric: ConceptMetrics

    def net_arguments(self, spec: DataSpec, kind: Maker) -> dict[str, Any]:
        return {"shapes": spec.shapes, "concepts": list(spec.classes), "data": spec.identity}

    def configure_metrics(self) -> ConceptMetrics:
        example = torch.ones(2, self.card.net["shapes"]["features"][1])
        self.check_output(self(example), (2, *self.net.grid), "a margin for each model and concept")
        self.keyframes = self.gatherer(("margins", float, self.net.grid))
        return ConceptMetrics(len(self.net.concepts))

    def gatherer(self, field: Field) -> Outputs:
        """A metric that gathers this field of each keyframe, with its labels and folds."""
        per_concept = (len(self.net.concepts),)
        return Outputs(KEYS, [("labels", bool, per_concept), ("folds", int, per_concept), field])

    def labelled(self, batch: Batch) -> dict[str, Tensor]:
        keys = "video", "item", "labels", "folds"
        return dict(zip(keys, self.entries(batch, *keys, "features"), strict=False))

    def forward(self, features: Tensor) -> Tensor:
        margins: Tensor = self.net(features)
        return margins

    def test_step(self, batch: Batch) -> None:
        self.keyframes.update(**self.labelled(batch), margins=self(batch["features"]))

    def collect(self) -> Rows:
        self.keyframes_scored = self.keyframes.take()
        return self.decide(self.keyframes_scored)

    def decide(self, keyframes: Rows) -> Rows:
        """The metric's rows for the videos of these keyframes."""
        for video in runs_of(keyframes, "video"):
            own = torch.tensor(video["folds"][0].tolist()), torch.arange(len(self.net.concepts))
            scores = self.net.video_scores(torch.tensor(video["margins"].copy(), device=self.device))[own]
            found, labels = scores >= self.net.threshold[own], torch.tensor(video["labels"].any(0))
            number = torch.tensor(int(video["video"][0]))
            self.metric.update(*(each[None] for each in (number, scores, found, labels, own[0])))
        return self.metric.take()

    def adopt(self, place: tuple[int, ...], values: Mapping[str, object]) -> None:
        """Set the buffers of the model for a fold, or for a fold and a concept."""
        for name, value in values.items():
            self.net.get_buffer(name)[place] = torch.tensor(np.asarray(value), device=self.device)

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        """A row for each video and concept, by the model of all videos. A batch must hold whole videos."""
        video, features = self.entries(batch, "video", "features")
        margins, numbers, concepts = self(features), video.tolist(), self.net.concepts
        names = dict(zip(numbers, batch.get("name", numbers), strict=True))
        scores = torch.stack([self.net.video_scores(margins[video == each])[NO_FOLD] for each in names])
        return {
            "video": [name for name in names.values() for _ in concepts],
            "concept": concepts * len(names),
            "score": scores.flatten(),
            "present": (scores >= self.net.threshold[NO_FOLD]).flatten(),
        }


class SVMTask(ConceptTask):
    """One class-balanced RBF SVM per concept and fold, fitted at the end of a single epoch.

    Its validation score comes from the inner search, on training videos.

    Args:
        protocol: `published` or `grouped`; see `KernelSearch`.
        costs: the values of C to search.
    """

    net_base = ConceptSVMs
    net: ConceptSVMs

    def __init__(
        self,
        spec: DataSpec | None,
        net: NetSource,
        protocol: str = "grouped",
        costs: Sequence[float] = (1, 10),
        metrics: Mapping[str, Any] | None = None,
    ) -> None:
        if protocol not in PROTOCOLS:
            raise ShotlabError(f"model.protocol is {protocol!r}. Choose published or grouped.")
        if spec and isinstance(net, Mapping) and (keyframes := spec.shapes["features"][0]) > KERNEL_KEYFRAMES:
            raise ShotlabError(
                f"{keyframes} keyframes are past a kernel's limit of {KERNEL_KEYFRAMES}. Use experiment=concepts_head."
            )
        super().__init__(spec, net, metrics=metrics, settings={"protocol": protocol, "costs": list(costs)})
        self.automatic_optimization = False
        self.training_set = self.gatherer(("features", float, (self.net.support.shape[1],)))

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: Batch) -> None:
        self.training_set.update(**self.labelled(batch), features=batch["features"])

    def on_train_epoch_end(self) -> None:
        keyframes = self.training_set.take()
        support = self.net.prepare(self.tensor(keyframes["features"]))
        unused = len(self.net.support) - len(support)
        self.net.support[: len(support)] = support
        models, protocol, costs = self.net.grid[0], self.hparams["protocol"], self.hparams["costs"]
        part = slice(self.global_rank, None, self.trainer.world_size)
        with at_own_pace():
            fits = list(fit_svms(support.cpu().numpy(), keyframes, models, protocol, costs, self.seed, part))
        for place, fit in chain.from_iterable(from_all_ranks(fits)):
            self.adopt(place, {"coefficients": np.pad(fit.coefficients, (0, unused)), **vars(fit.rule)})
            self.adopt(place, {"intercept": fit.intercept, "gamma": fit.gamma, "validation": fit.validation})
        self.trainer.should_stop = True

    def on_test_epoch_end(self) -> None:
        super().on_test_epoch_end()
        self.log_scores("val", {"F1": float(self.net.validation[:-1].mean())})


class HeadTask(ConceptTask):
    """Binary cross-entropy. A fold's head learns from the other folds; set-aside videos validate them all."""

    def configure_losses(self) -> Loss:
        return nn.BCEWithLogitsLoss()

    def on_train_start(self) -> None:
        if self.trainer.val_dataloaders is not None and not sum(self.trainer.num_val_batches):
            raise ShotlabError(
                "This model needs videos that only validate, and the data sets none aside. "
                "Set datamodule.shared_folds=true."
            )

    def training_step(self, batch: Batch) -> Tensor:
        features, labels, folds = self.entries(batch, "features", "labels", "folds")
        if (folds != folds[:, :1]).any():
            raise ShotlabError(
                "Concepts that share weights need one set of folds. Set datamodule.shared_folds=true."
            )
        logits = self(features)
        may_learn = folds[:, :1] != torch.arange(self.net.grid[0], device=self.device)
        targets = labels[:, None].expand_as(logits)
        return self.log_loss(self.loss(logits[may_learn].float(), targets[may_learn].float()), len(logits))

    def validation_step(self, batch: Batch) -> None:
        if (self.labelled(batch)["folds"] != NO_FOLD).any():
            raise ShotlabError(
                f"A video that validates must be tested by no fold. Give it the fold {NO_FOLD}."
            )
        self.test_step(batch)

    def collect(self) -> Rows:
        self.keyframes_scored = self.keyframes.take()
        if self.trainer.state.fn == "fit":
            videos = runs_of(self.keyframes_scored, "video")
            positive = np.concatenate([video["labels"].any(0) for video in videos])
            for head in range(self.net.grid[0]):  # few videos validate, so all concepts share one rule
                margins = [column.copy() for video in videos for column in video["margins"][:, head].T]
                self.adopt((head,), vars(choose_rule(margins, positive)[0]))
        return self.decide(self.keyframes_scored)

    def validation_loss(self, rows: Rows) -> Tensor:
        logits = self.tensor(self.keyframes_scored["margins"])
        targets = self.tensor(self.keyframes_scored["labels"])[:, None].expand_as(logits)
        return self.loss(logits.flatten(0, 1), targets.flatten(0, 1).float())
