"""Scenes: grouping with and without the net, two training-free scores, and chance."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from lightning import LightningDataModule

from ...lightning_modules.scenes import SceneTask, WholeFilm, best_scene_threshold
from ...metrics.keyed import Rows, runs_of, with_fields
from ...metrics.ranking import Scores
from ...metrics.scenes import SceneMetrics, scored_films
from ...scenes.affinity import shot_affinity
from ...scenes.cues import cosine_score, partition_score
from ...scenes.partitions import CANDIDATE_SHARE, group
from . import figures
from .base import Baseline, Evaluation, chance_draws, in_order, table_of

CHANCE_DRAWS = 10
PARTITIONS, COSINE = "training-free: partitions", "training-free: cosine"
WITH_NET, WITHOUT_NET = "with global grouping", "training-free: global grouping"
OF_A_PARTITION = ("mIoU", "recall", "recall_3s", "F1")  # grouping gives no ranking, and so no AP


def evaluate_scenes(task: SceneTask, datamodule: LightningDataModule) -> Evaluation:
    val, test, threshold = task.validated, task.tested, task.threshold()
    on_val, on_test, names = defaultdict(list), defaultdict(list), []
    for film, _ in _scored(datamodule.val_dataloader(), val):
        for method, scores in _untrained(film).items():
            on_val[method].append(scores)
    for film, rows in _scored(datamodule.test_dataloader(), test):
        names.append(film.name)
        for method, scores in (_untrained(film) | _grouped(film, rows["scores"], threshold)).items():
            on_test[method].append(scores)

    def tuned(val_scores: Scores, test_scores: Scores) -> Rows:
        """The test's rows with a method's scores, shifted so that its best threshold on validation films is 0."""
        level = best_scene_threshold(with_fields(val, scores=val_scores))
        return with_fields(test, scores=test_scores - level)

    grouped = {name: np.concatenate(on_test[name]) for name in (WITH_NET, WITHOUT_NET)}
    baselines = {
        name: Baseline([with_fields(test, scores=starts)], SceneMetrics(), OF_A_PARTITION)
        for name, starts in grouped.items()
    }
    for name in (PARTITIONS, COSINE):
        shifted = tuned(np.concatenate(on_val[name]), np.concatenate(on_test[name]))
        baselines[name] = Baseline([shifted], SceneMetrics(0))
    random = np.random.default_rng(0)
    repeats = chance_draws(test, CHANCE_DRAWS)
    draws = [tuned(random.random(len(val)), random.random(len(test))) for _ in repeats]
    baselines["chance"] = Baseline(draws, SceneMetrics(0))

    films = runs_of(test, "film")
    units = np.repeat(names, [len(rows) for rows in films])
    predictions = table_of(
        film=units,
        shot=test["boundary"],
        frame=test["frames"][:, 1].astype(int),
        label=test["labels"],
        score=test["scores"],
        found=test["scores"] >= threshold,
        grouped=grouped[WITH_NET],
    )
    per_film = [{"film": name, **task.score(rows)} for name, rows in zip(names, films, strict=True)]
    pictures = {
        f"timelines/{name}": figures.timeline(name, film, threshold)
        for name, film in zip(names, scored_films(test), strict=True)
    }
    curves = {"boundaries": (test["scores"], test["labels"])}
    pictures["precision_recall"] = figures.precision_recall_curves(curves)
    tables = {"predictions": predictions, "films": per_film}
    return Evaluation("film", units, test["labels"], baselines, tables, pictures)


def _scored(loader: Any, rows: Rows) -> Iterator[tuple[WholeFilm, Rows]]:
    """The films that the net was scored on, each with its rows."""
    waiting, arrived = runs_of(rows, "film"), {}
    for batch in in_order(loader):
        arrived[int(batch["film"])] = batch
        while waiting and (number := int(waiting[0]["film"][0])) in arrived:
            yield WholeFilm.of(arrived.pop(number)), waiting.pop(0)
        if not waiting:
            return


def _untrained(film: WholeFilm) -> dict[str, Scores]:
    return {PARTITIONS: partition_score(film.cues()), COSINE: cosine_score(film.shots)}


def _grouped(film: WholeFilm, scores: Scores, threshold: float) -> dict[str, Any]:
    """Where scenes start when the net offers the boundaries, and when all are offered."""
    affinity, every = shot_affinity(film.shots), np.arange(1, len(scores) + 1)
    offered = {WITH_NET: every[scores >= CANDIDATE_SHARE * threshold], WITHOUT_NET: every}
    return {name: np.isin(every, group(affinity, candidates)) for name, candidates in offered.items()}
