"""Scene segmentation scores, over every boundary of every film. docs/metrics.md defines them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .keyed import Field, KeyedMetric, Rows, runs_of
from .ranking import Flags, Scores, average_precision, defined_mean, f1_score, ratio


@dataclass(frozen=True)
class ScoredFilm:
    """A film of N shots.

    Attributes:
        scores: (N - 1,), for the boundary after each shot but the last.
        labels: (N - 1,), whether a scene truly ends there.
        edges: (N + 1,), each shot's first frame, then the frame after the film's last.
        fps: NaN if the shots' times are not known. `edges` then counts shots.
    """

    scores: Scores
    labels: Flags
    edges: Scores
    fps: float

    def __post_init__(self) -> None:
        if not len(self.scores) == len(self.labels) == len(self.edges) - 2:
            raise ValueError("N shots need N - 1 scores and labels, and N + 1 edges")

    def scene_edges(self, chosen: Flags) -> Scores:
        return self.edges[np.pad(chosen, 1, constant_values=True)]


def mean_iou(true_edges: Scores, found_edges: Scores) -> float:
    """Each scene's best IoU with a scene of the other partition: the mean of both directions' means."""
    edges = np.union1d(true_edges, found_edges)
    # Two scenes that overlap do so in exactly one piece of the common refinement.
    owners = [np.searchsorted(side, edges[:-1], "right") - 1 for side in (true_edges, found_edges)]
    shared = np.diff(edges)
    ious = shared / (np.diff(true_edges)[owners[0]] + np.diff(found_edges)[owners[1]] - shared)
    best = [np.maximum.reduceat(ious, np.flatnonzero(np.diff(owner, prepend=-1))) for owner in owners]
    return float((best[0].mean() + best[1].mean()) / 2)


def hits_within(film: ScoredFilm, found: Flags, tolerance_s: float) -> float:
    """How many true boundaries have a found one at most `tolerance_s` away. NaN if the film has no times."""
    if np.isnan(film.fps):
        return np.nan
    frames, reach = film.edges[1:-1], tolerance_s * film.fps
    first = np.searchsorted(frames[found], frames[film.labels] - reach, "left")
    return int((np.searchsorted(frames[found], frames[film.labels] + reach, "right") > first).sum())


def scene_scores(films: Sequence[ScoredFilm], threshold: float) -> dict[str, float]:
    """All six scores. A film with no true boundary is left out of mAP only; an undefined score is NaN."""
    scores = np.concatenate([np.empty(0), *(film.scores for film in films)])
    labels = np.concatenate([np.empty(0, bool), *(film.labels for film in films)])
    found = [(film, film.scores.astype(np.float64) >= threshold) for film in films]
    ious = [mean_iou(film.scene_edges(film.labels), film.scene_edges(cuts)) for film, cuts in found]
    return {
        "AP": average_precision(scores, labels),
        "mAP": defined_mean([average_precision(film.scores, film.labels) for film in films]),
        "mIoU": defined_mean(ious),
        "recall": ratio((scores[labels] >= threshold).sum(), labels.sum()),
        "recall_3s": ratio(sum(hits_within(film, cuts, 3.0) for film, cuts in found), labels.sum()),
        "F1": f1_score(scores >= threshold, labels),
    }


class SceneMetrics(KeyedMetric):
    """`scene_scores` over boundaries that arrive in any batches and order, on any ranks."""

    def __init__(self, threshold: float = 0.5) -> None:
        values: list[Field] = [("scores", float), ("labels", bool), ("frames", float, (3,)), ("fps", float)]
        super().__init__([("film", int), ("boundary", int)], values)
        self.threshold = threshold

    def update(
        self, film: Tensor, boundary: Tensor, scores: Tensor, labels: Tensor, frames: Tensor, fps: Tensor
    ) -> None:
        """Add boundaries.

        Args:
            film: (n,) film numbers.
            boundary: (n,) positions within the film.
            scores: (n,), used as they are: no sigmoid is applied.
            labels: (n,) 0 or 1.
            frames: (n, 3): where the shot before starts, the boundary, and where the shot after ends.
            fps: (n,) the film's frame rate.
        """
        self.add(film=film, boundary=boundary, scores=scores, labels=labels, frames=frames, fps=fps)

    def score(self, rows: Rows) -> dict[str, float]:
        return scene_scores(scored_films(rows), self.threshold)

    def preds_and_target(self, rows: Rows) -> tuple[Scores, NDArray[np.integer]]:
        return rows["scores"], rows["labels"].astype(np.int64)


def scored_films(rows: Rows) -> list[ScoredFilm]:
    """The films in the rows of `SceneMetrics`, in the order of their numbers."""
    films = []
    for film in runs_of(rows, "film"):
        starts, cuts, ends = film["frames"].T
        edges = np.concatenate([starts[:1], cuts, ends[-1:]])
        films.append(ScoredFilm(film["scores"], film["labels"], edges, float(film["fps"][0])))
    return films
