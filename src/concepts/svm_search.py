"""Fitting an SVM for each concept and fold, from distances that are computed once."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from ..core.console import progress
from ..core.splits import deal_folds
from ..core.threads import THREADS
from ..metrics import keyed
from ..metrics.ranking import Flags, Scores, average_precision, f1_score
from .video_rules import Rule, choose_rule

Rows = NDArray[np.int64]
INNER_FOLDS = 3
PROTOCOLS = ("published", "grouped")


@dataclass(frozen=True)
class Fit:
    """A fitted SVM. Its fields and its rule's are `ConceptSVMs`' buffers. `validation` is the search's best score."""

    coefficients: Scores
    intercept: float
    gamma: float
    validation: float
    rule: Rule = field(default_factory=Rule)


class KernelSearch:
    def __init__(self, features: Scores, video_of: Rows, grid: Sequence[float]) -> None:
        self.video_of, self.grid, self.width = video_of, sorted(grid), features.shape[1]
        features = features.astype(np.float64)
        self.means, self.powers = features.mean(1), np.square(features).mean(1)
        squared = self.width * np.add.outer(self.powers, self.powers) - 2 * features @ features.T
        self.squared = squared.clip(min=0)

    def _gamma(self, rows: Rows) -> float:
        """The kernel's gamma for these rows, as scikit-learn's `scale` sets it."""
        return 1 / (self.width * (self.powers[rows].mean() - self.means[rows].mean() ** 2) or 1)

    def _solve(self, rows: Rows, labels: Flags, costs: Sequence[float]) -> Sequence[tuple[Scores, float]]:
        """Coefficients (rows,) and the intercept, for each C in rising order."""
        if labels[rows].all() or not labels[rows].any():
            return [(np.zeros(len(rows)), 1.0 if labels[rows].any() else -1.0)] * len(costs)
        kernel = np.exp(-self._gamma(rows) * self.squared[np.ix_(rows, rows)])
        solutions: list[tuple[Scores, float]] = []
        bounded = True
        for cost in costs:
            if not bounded:  # no coefficient had reached its bound, so a higher C changes nothing
                solutions.append(solutions[-1])
                continue
            with config_context(assume_finite=True, skip_parameter_validation=True):  # the reader has checked
                svm = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(kernel, labels[rows])
            coefficients = np.zeros(len(rows))
            coefficients[svm.support_] = svm.dual_coef_[0]
            solutions.append((coefficients, float(svm.intercept_[0])))
            bounds = cost * svm.class_weight_[labels[rows].astype(int)]
            bounded = bool((np.abs(coefficients) > 0.999 * bounds).any())
        return solutions

    def _held_out_margins(self, rows: Rows, labels: Flags, folds: Rows) -> Scores:
        """(grid, rows): each keyframe's margin under the model that did not see its inner fold."""
        margins = np.zeros((len(self.grid), len(rows)))
        for fold in np.unique(folds):
            seen, unseen = rows[folds != fold], rows[folds == fold]
            kernel = np.exp(-self._gamma(seen) * self.squared[np.ix_(unseen, seen)])
            solutions = self._solve(seen, labels, self.grid)
            margins[:, folds == fold] = [kernel @ weights + bias for weights, bias in solutions]
        return margins

    def _final(self, rows: Rows, labels: Flags, cost: float) -> tuple[Scores, float, float]:
        coefficients = np.zeros(len(labels))
        coefficients[rows], intercept = self._solve(rows, labels, [cost])[0]
        return coefficients, intercept, self._gamma(rows)

    def published(self, rows: Rows, labels: Flags) -> Fit:
        """Fit with C chosen by keyframe F1 over folds that ignore videos. A video is positive if any keyframe is."""
        truth, folds = labels[rows], np.zeros(len(rows), np.int64)
        for fold, (_, held) in enumerate(StratifiedKFold(INNER_FOLDS).split(rows, truth)):
            folds[held] = fold
        parts = [folds == fold for fold in range(INNER_FOLDS)]
        scores = [
            float(np.nan_to_num([f1_score(margins[part] > 0, truth[part]) for part in parts]).mean())
            for margins in self._held_out_margins(rows, labels, folds)
        ]
        return Fit(*self._final(rows, labels, self.grid[int(np.argmax(scores))]), validation=max(scores))

    def grouped(self, rows: Rows, labels: Flags, random: np.random.Generator) -> Fit:
        """Fit with C, calibration, pooling and threshold chosen on videos that the inner models did not see."""
        truth, starts = labels[rows], np.flatnonzero(np.diff(self.video_of[rows], prepend=-1))
        positive = np.logical_or.reduceat(truth, starts)
        folds = deal_folds(positive, INNER_FOLDS + 2, random).repeat(np.diff(starts, append=len(rows)))
        margins = self._held_out_margins(rows, labels, folds)
        best = int(np.argmax([average_precision(each, truth) for each in margins]))
        rule, f1 = choose_rule(np.split(margins[best], starts[1:]), positive)
        return Fit(*self._final(rows, labels, self.grid[best]), f1, rule)


def fit_svms(
    features: Scores,
    keyframes: keyed.Rows,
    models: int,
    protocol: str,
    costs: Sequence[float],
    seed: int,
    part: slice,
) -> Iterator[tuple[tuple[int, ...], Fit]]:
    """Each model and concept, with its fit. Model k learns from the keyframes whose fold is not k.

    Args:
        keyframes: the `video`, `labels` and `folds` of each row of `features`.
        part: of the fits, for a rank that shares them with others.
    """
    search = KernelSearch(features, keyframes["video"], costs)

    def fit(place: tuple[int, ...]) -> Fit:
        model, concept = place
        rows = np.flatnonzero(keyframes["folds"][:, concept] != model)
        labels = keyframes["labels"][:, concept]
        if protocol == "published":
            return search.published(rows, labels)
        return search.grouped(rows, labels, np.random.default_rng([seed, *place]))

    places = list(np.ndindex(models, keyframes["labels"].shape[1]))[part]
    workers = ThreadPoolExecutor(THREADS)  # libsvm releases the GIL
    try:
        with threadpool_limits(1, "blas"), progress("Fitting SVMs", len(places)) as report:
            for done, fitted in enumerate(zip(places, workers.map(fit, places), strict=True), 1):
                yield fitted
                report(done)
    finally:
        workers.shutdown(cancel_futures=True)
