"""Scene boundary classification."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..datamodules.base import DataSpec
from ..datamodules.films import Film, FilmDataModule
from ..metrics.ranking import Scores, best_threshold, defined_mean
from ..metrics.scenes import SceneMetrics, ScoredFilm, scene_scores
from ..nets.boundary_net import BoundaryNet
from ..scenes.affinity import shot_affinity
from ..scenes.cues import cosine_score, partition_score
from ..scenes.partitions import CANDIDATE_SHARE, group
from . import figures
from .base import MakeOptimizer, MakeScheduler, Report, Task

CHANCE_DRAWS = 10


class SceneTask(Task):
    """Class-weighted cross-entropy on boundaries.

    Args:
        class_weights: of "no boundary" and of "boundary".
        threshold: the score from which a boundary is found; None takes the best F1 on validation films.
    """

    task = "scenes"
    net: BoundaryNet

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
        class_weights: tuple[float, float] = (1.0, 1.0),
        threshold: float | None = None,
    ) -> None:
        super().__init__(spec, net, optimizer, scheduler)
        self.class_weights, self.fixed_threshold = class_weights, threshold
        self.boundaries = SceneMetrics()
        self.tested: list[ScoredFilm] = []

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The weighted mean over the boundaries whose label is not -1."""
        weights = (labels == 0) * self.class_weights[0] + (labels == 1) * self.class_weights[1]
        losses = functional.binary_cross_entropy_with_logits(logits.float(), labels.float(), reduction="none")
        return (losses * weights).sum() / weights.sum()

    def training_step(self, batch: dict[str, Any]) -> Tensor:
        return self.log_loss(self.loss(self.net(batch["rows"]), batch["labels"]), len(batch["labels"]))

    def validation_step(self, film: dict[str, Any]) -> None:
        labels = film["labels"]
        self.boundaries.update(
            film=torch.full_like(labels, film["film"]),
            boundary=torch.arange(len(labels)),
            scores=self.net.score_film(film["rows"]),
            labels=labels,
            frames=film["edges"].unfold(0, 3, 1),
            fps=torch.full_like(labels, film["fps"], dtype=torch.float64),
        )

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        films = self._collect()
        scores, labels = _pooled(films)
        if self.fixed_threshold is not None:
            self.net.threshold.fill_(self.fixed_threshold)
        elif self.trainer.state.fn == "fit":
            self.net.threshold.fill_(_threshold(films))
        loss = self.loss(torch.from_numpy(scores).logit(1e-7), torch.from_numpy(labels).long())
        self.log_scores("val", {"loss": loss.item(), **scene_scores(films, float(self.net.threshold))})

    def on_test_epoch_end(self) -> None:
        if self.fixed_threshold is not None:
            self.net.threshold.fill_(self.fixed_threshold)
        self.tested = self._collect()
        self.log_scores("test", scene_scores(self.tested, float(self.net.threshold)))

    def _collect(self) -> list[ScoredFilm]:
        films = list(self.boundaries.films().values())
        self.boundaries.reset()
        return films

    def report(self, datamodule: FilmDataModule) -> Report:
        threshold = float(self.net.threshold)
        tested = list(zip(datamodule.films.test, self.tested, strict=False))
        grouped = [
            replace(scored, scores=_grouped(film, scored.scores, threshold)) for film, scored in tested
        ]
        random = np.random.default_rng(0)
        draws = [
            _baseline(datamodule, lambda film: random.random(len(film.labels))) for _ in range(CHANCE_DRAWS)
        ]
        baselines = {
            # Grouping gives a partition and no ranking, so it has no AP.
            "with global grouping": {k: v for k, v in scene_scores(grouped, 0.5).items() if "AP" not in k},
            "training-free: partitions": _baseline(
                datamodule, lambda film: partition_score(film.cues().open())
            ),
            "training-free: cosine": _baseline(datamodule, lambda film: cosine_score(film.shots())),
            "chance": {name: defined_mean([draw[name] for draw in draws]) for name in draws[0]},
        }
        predictions = [
            {
                "film": film.name,
                "shot": shot,
                "frame": int(film.edges[shot + 1]),
                "label": int(film.labels[shot]),
            }
            | {"score": score, "found": int(score >= threshold), "grouped": int(groups.scores[shot])}
            for (film, scored), groups in zip(tested, grouped, strict=True)
            for shot, score in enumerate(scored.scores.tolist())
        ]
        per_film = [{"film": film.name, **scene_scores([scored], threshold)} for film, scored in tested]
        pictures = {f"timelines/{film.name}": figures.timeline(film.name, s, threshold) for film, s in tested}
        pictures["precision_recall"] = figures.precision_recall_curves({"boundaries": _pooled(self.tested)})
        return Report(baselines, {"predictions": predictions, "films": per_film}, pictures)


def _pooled(films: list[ScoredFilm]) -> tuple[Scores, Any]:
    return np.concatenate([film.scores for film in films]), np.concatenate([film.labels for film in films])


def _threshold(films: list[ScoredFilm]) -> float:
    scores, labels = _pooled(films)
    return best_threshold(scores, labels) if labels.any() else 0.5


def _grouped(film: Film, scores: Scores, threshold: float) -> Scores:
    starts = group(shot_affinity(film.shots()), np.flatnonzero(scores >= CANDIDATE_SHARE * threshold) + 1)
    return np.isin(np.arange(1, len(scores) + 1), starts).astype(np.float64)


def _baseline(datamodule: FilmDataModule, score: Callable[[Film], Scores]) -> dict[str, float]:
    """Test scores of a method, at the threshold that suits it on the validation films."""
    val, test = (
        [ScoredFilm(score(film), film.labels == 1, film.edges.astype(np.float64), film.fps) for film in films]
        for films in (datamodule.films.val, datamodule.films.test)
    )
    return scene_scores(test, _threshold(val))
