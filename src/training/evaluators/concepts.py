"""Concepts: the nearest class mean, and saying yes to everything."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.splits import NO_FOLD
from ...core.vectors import unit
from ...lightning_modules.concepts import ConceptTask
from ...metrics.concepts import per_concept
from ...metrics.keyed import Rows, with_fields
from ...metrics.ranking import best_threshold
from . import figures
from .base import Baseline, Evaluation, columns_of, in_order, names_of, table_of

Keyframes = dict[str, NDArray[Any]]


def evaluate_concepts(task: ConceptTask, datamodule: Any) -> Evaluation:
    rows, concepts, keys = task.tested, task.net.concepts, ("video", "name", "features", "labels", "folds")
    train = columns_of(in_order(datamodule.train_dataloader()), keys)
    test = columns_of(in_order(datamodule.test_dataloader()), keys, task.keyframes_scored["item"])
    videos = names_of(test, test["video"])[np.unique(test["video"], return_index=True)[1]]
    always = with_fields(rows, scores=1, found=True)
    baselines = {
        "training-free: nearest mean": Baseline([_nearest_mean(rows, train, test)]),
        "chance: always yes": Baseline([always]),
    }
    positives = rows["labels"].sum(0).tolist()
    scores = zip(concepts, positives, per_concept(rows), per_concept(always), strict=True)
    table = [
        {"concept": name, "positives": count, **ours, "always-yes F1": yes["F1"]}
        for name, count, ours, yes in scores
    ]
    table += [{"concept": name, "left out": reason} for name, reason in datamodule.spec.left_out.items()]
    predictions = table_of(
        video=videos.repeat(len(concepts)),
        concept=np.tile(concepts, len(rows)),
        fold=rows["folds"].ravel(),
        score=rows["scores"].ravel(),
        present=rows["found"].ravel(),
        label=rows["labels"].ravel(),
    )
    curves = {name: (rows["scores"][:, n], rows["labels"][:, n]) for n, name in enumerate(concepts)}
    tables = {"predictions": predictions, "concepts": table}
    pictures = {"precision_recall": figures.precision_recall_curves(curves)}
    return Evaluation("video", videos, rows["labels"], baselines, tables, pictures, shown="concepts")


def _nearest_mean(rows: Rows, train: Keyframes, test: Keyframes) -> Rows:
    """The rows by nearest class mean: a video's highest cosine to the positives' mean minus that to the negatives'."""
    nearest, vectors, test_vectors = rows.copy(), unit(train["features"]), unit(test["features"])
    for concept, folds in enumerate(rows["folds"].T):
        for fold in np.unique(folds):
            seen = (train["folds"][:, concept] != fold) | (fold == NO_FOLD)
            labels, videos = train["labels"][seen, concept].astype(bool), train["video"][seen]
            positive, negative = unit(np.stack([labels, ~labels]) @ vectors[seen])
            direction = positive - negative
            seen_scores = _max_by_video(vectors[seen] @ direction, videos)
            threshold = best_threshold(seen_scores, _max_by_video(labels, videos) > 0)
            scores = _max_by_video(test_vectors @ direction, test["video"])[folds == fold]
            nearest["scores"][folds == fold, concept] = scores
            nearest["found"][folds == fold, concept] = scores >= threshold
    return nearest


def _max_by_video(values: NDArray[Any], videos: NDArray[np.integer]) -> NDArray[np.float64]:
    """Each video's highest value, in the order of the videos' numbers."""
    numbers, video_of = np.unique(videos, return_inverse=True)
    highest = np.full(len(numbers), -np.inf)
    np.maximum.at(highest, video_of, values.astype(np.float64))
    return highest
