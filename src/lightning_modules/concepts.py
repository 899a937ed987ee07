"""Concept detection: trained on keyframes, scored on videos."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from ..concepts.svm_search import Fit, KernelSearch
from ..concepts.video_rules import choose_rule
from ..core.console import progress
from ..core.errors import ShotlabError
from ..core.limits import KERNEL_KEYFRAMES
from ..core.vectors import unit
from ..datamodules.base import DataSpec
from ..datamodules.multisensor import Multisensor
from ..metrics.concepts import VideoDecisions, concept_scores, per_concept
from ..metrics.keyed import Outputs
from ..metrics.ranking import Flags, Scores, best_threshold
from ..nets.concept_nets import ConceptHead, ConceptNet, ConceptSVMs
from . import figures
from .base import MakeOptimizer, MakeScheduler, Report, Task


class ConceptTask(Task):
    """What the SVMs and the neural head share: each video is scored by the model that did not see it."""

    task = "concepts"
    net: ConceptNet

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer | None,
        scheduler: MakeScheduler | None,
    ) -> None:
        super().__init__(
            spec, {**net, "concepts": list(spec.classes), "data": spec.identity}, optimizer, scheduler
        )
        self.scores = Outputs(1 + self.net.threshold.numel())

    @property
    def data(self) -> Multisensor:
        datamodule: Multisensor = self.trainer.datamodule  # type: ignore[attr-defined]
        return datamodule

    def test_step(self, batch: dict[str, Tensor]) -> None:
        self.scores.update(batch["item"], batch["item"], self.net(batch["features"]).flatten(1))

    def by_video(self) -> dict[int, Scores]:
        """The collected margins (keyframes, folds + 1, concepts) of each video."""
        rows = self.scores.take()
        videos, starts = np.unique(self.data.video_of[rows[:, 0].astype(int)], return_index=True)
        return dict(
            zip(videos.tolist(), np.split(rows[:, 1:].reshape(-1, *self.net.grid), starts[1:]), strict=True)
        )

    def adopt(self, place: tuple[int, ...], values: Mapping[str, object]) -> None:
        """Set the buffers of the model for a fold, or for a fold and a concept."""
        for name, value in values.items():
            self.net.get_buffer(name)[place] = torch.tensor(np.asarray(value), device=self.device)

    def on_test_epoch_end(self) -> None:
        videos = self.by_video()
        self.tested, folds = list(videos), self.data.video_folds[list(videos)]
        scores = torch.stack(
            [self.net.video_scores(torch.tensor(m, device=self.device)) for m in videos.values()]
        )
        own = np.take_along_axis(scores.cpu().numpy(), folds[:, None], axis=1)[:, 0]
        found = own >= np.take_along_axis(self.net.threshold.cpu().numpy(), folds, axis=0)
        self.decisions = VideoDecisions(own, found, self.data.video_labels[self.tested], folds)
        self.log_scores("test", concept_scores(self.decisions))

    def report(self, datamodule: Multisensor) -> Report:
        ours, names = self.decisions, self.net.concepts
        nearness, near = _nearest_mean(datamodule)
        nearest = replace(ours, scores=nearness[self.tested], found=near[self.tested])
        always = replace(ours, scores=np.ones_like(ours.scores), found=np.ones_like(ours.found))
        rows = zip(names, ours.labels.sum(0).tolist(), per_concept(ours), per_concept(always), strict=True)
        table = [
            {"concept": name, "positives": count, **row, "always-yes F1": yes["F1"]}
            for name, count, row, yes in rows
        ]
        table += [{"concept": name, "left out": reason} for name, reason in datamodule.left_out.items()]
        predictions = [
            {"video": datamodule.videos[video], "concept": name, "fold": int(ours.folds[v, c])}
            | {
                "score": float(ours.scores[v, c]),
                "present": int(ours.found[v, c]),
                "label": int(ours.labels[v, c]),
            }
            for v, video in enumerate(self.tested)
            for c, name in enumerate(names)
        ]
        curves = {name: (ours.scores[:, c], ours.labels[:, c]) for c, name in enumerate(names)}
        return Report(
            {
                "training-free: nearest mean": concept_scores(nearest),
                "chance: always yes": concept_scores(always),
            },
            {"predictions": predictions, "concepts": table},
            {"precision_recall": figures.precision_recall_curves(curves)},
            shown="concepts",
        )


def _nearest_mean(data: Multisensor) -> tuple[Scores, Flags]:
    """A keyframe's cosine to the mean of the positive ones less that to the negative ones; a video's highest."""
    vectors, starts = unit(data.features.open()), np.flatnonzero(np.diff(data.video_of, prepend=-1))
    scores, found = np.zeros(data.video_labels.shape), np.zeros(data.video_labels.shape, bool)
    for concept, fold in product(range(data.labels.shape[1]), range(data.folds)):
        tested, labels = data.video_folds[:, concept] == fold, data.labels[:, concept]
        means = unit(np.stack([labels, ~labels]) * ~tested[data.video_of] @ vectors)
        pooled = np.maximum.reduceat(vectors @ (means[0] - means[1]), starts)
        scores[tested, concept] = pooled[tested]
        found[tested, concept] = pooled[tested] >= best_threshold(
            pooled[~tested], data.video_labels[~tested, concept]
        )
    return scores, found


class SVMTask(ConceptTask):
    """One class-balanced RBF SVM per concept and fold, all fitted in a single step.

    Args:
        protocol: `published` or `grouped`; see `KernelSearch`.
        costs: the values of C to search.
    """

    net: ConceptSVMs

    def __init__(self, spec: DataSpec, net: Mapping[str, Any], protocol: str, costs: Sequence[float]) -> None:
        if protocol not in ("published", "grouped"):
            raise ShotlabError(f"model.protocol is {protocol!r}. Choose published or grouped.")
        if (keyframes := spec.shapes["features"][0]) > KERNEL_KEYFRAMES:
            raise ShotlabError(
                f"{keyframes} keyframes are past a kernel's limit of {KERNEL_KEYFRAMES}. Use experiment=concepts_head."
            )
        super().__init__(spec, net, None, None)
        self.protocol, self.costs, self.automatic_optimization = protocol, costs, False

    def configure_optimizers(self) -> Optimizer:
        """Lightning saves no checkpoint of a run that has taken no step, so there is one with nothing to move."""
        return torch.optim.SGD([torch.zeros(0, requires_grad=True)])

    def training_step(self, _: object) -> None:
        if self.global_step == 0:
            self._fit_all()
            self.optimizers().step()  # type: ignore[union-attr]
        self.trainer.should_stop = True

    def _fit_all(self) -> None:
        data = self.data
        self.net.support.copy_(self.net.prepare(torch.tensor(data.features.open())))
        search = KernelSearch(self.net.support.cpu().numpy(), data.video_of, self.costs)

        def fit(place: tuple[int, ...]) -> Fit:
            rows = np.flatnonzero(data.video_folds[data.video_of, place[1]] != place[0])
            labels = data.labels[:, place[1]]
            if self.protocol == "published":
                return search.published(rows, labels)
            return search.grouped(rows, labels, np.random.default_rng([self.seed, *place]))

        places = list(np.ndindex(self.net.grid))
        workers = ThreadPoolExecutor(min(torch.get_num_threads(), 8))  # libsvm releases the GIL
        try:
            with threadpool_limits(1, "blas"), progress("Fitting SVMs", len(places)) as report:
                for done, (place, result) in enumerate(zip(places, workers.map(fit, places), strict=True), 1):
                    self.adopt(place, {name: value for name, value in vars(result).items() if name != "rule"})
                    self.adopt(place, vars(result.rule))
                    report(done)
        finally:
            workers.shutdown(cancel_futures=True)

    def validation_step(self, _: object) -> None:
        """The inner search has validated, on training videos."""

    def on_validation_epoch_end(self) -> None:
        self.log_scores(
            "val",
            {"F1" if self.protocol == "grouped" else "accuracy": float(self.net.validation[:-1].mean())},
        )


class HeadTask(ConceptTask):
    """Binary cross-entropy. A fold's head learns from the other folds; set-aside videos validate them all."""

    net: ConceptHead

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
    ) -> None:
        super().__init__(spec, net, optimizer, scheduler)

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        logits = self.net(batch["features"])
        may_learn = batch["folds"][:, None] != torch.arange(self.net.grid[0], device=self.device)[:, None]
        losses = functional.binary_cross_entropy_with_logits(
            logits, batch["labels"][:, None].expand_as(logits).float(), reduction="none"
        )
        return self.log_loss(losses[may_learn].mean(), len(logits))

    validation_step = ConceptTask.test_step

    def on_validation_epoch_end(self) -> None:
        videos = self.by_video()
        scores = np.concatenate(list(videos.values()))
        labels = self.data.labels[np.isin(self.data.video_of, list(videos))]
        loss = np.logaddexp(0, np.where(labels[:, None], -scores, scores)).mean()
        positive, f1s = self.data.video_labels[list(videos)], []
        for head in range(self.net.grid[0]):
            # Few videos validate, so all concepts share one rule.
            rule, f1 = choose_rule(
                [column for video in videos.values() for column in video[:, head].T], positive.ravel()
            )
            if self.trainer.state.fn == "fit":
                self.adopt((head,), vars(rule))
            f1s.append(f1)
        self.log_scores("val", {"loss": loss, "F1": float(np.mean(f1s))})
