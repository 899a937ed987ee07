"""Further evidence for a boundary: which links cross it, and how unusual the shots around it are."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.vectors import Floats, unit
from ..features.affinity import centred_roots

NEAREST_COUNTS = (1, 3)  # links of each shot
LINK_REACH, NEAR_SHOTS, FAR = 25, 8, 15  # in shots
RECURRENCES = 5
SMOOTHING = 7  # boundaries
LINK_WIDTH = 2 * len(NEAREST_COUNTS) + 12


def link_cues(affinity: Floats, modalities: list[Floats]) -> Floats:
    """(shots - 1, LINK_WIDTH): the links that cross each boundary, and how unusual the four shots at it are."""
    distances = np.abs(np.subtract.outer(*[np.arange(len(affinity))] * 2))
    of_shots = standard(np.mean([_outlier_scores(features, distances) for features in modalities], axis=0))
    around = sliding_window_view(np.pad(of_shots, ((1, 1), (0, 0))), 4, axis=0)
    return np.column_stack([*_crossings(affinity, distances), around.reshape(len(around), -1)])


def standard(values: Floats) -> Floats:
    """Each column centred, with a spread of a half."""
    scaled: Floats = ((values - values.mean(0)) / (values.std(0) + 1e-6)).clip(-3, 3) / 2
    return scaled


def smoothed(values: Floats) -> Floats:
    means: Floats = sliding_window_view(np.pad(values, SMOOTHING // 2, "symmetric"), SMOOTHING).mean(1)
    return means


def _crossings(affinity: Floats, distances: Floats) -> list[Floats]:
    """How many shots have one of their nearest neighbours on the other side, and that against the boundaries nearby."""
    count, cues = len(affinity), []
    in_reach = (distances > 0) & (distances < LINK_REACH)
    most_alike = np.argsort(-np.where(in_reach, affinity, -np.inf), kind="stable")
    for links in NEAREST_COUNTS:
        ends = np.arange(count)[:, None], most_alike[:, :links]
        opened = np.bincount(np.minimum(*ends).ravel(), minlength=count)
        closed = np.bincount(np.maximum(*ends).ravel(), minlength=count)
        crossing = np.log1p((opened - closed).cumsum()[:-1])
        cues += [crossing / 2, crossing - smoothed(crossing)]
    return cues


def _outlier_scores(features: Floats, distances: Floats) -> Floats:
    """(shots, 3): each one's distance from the film's mean, and its likeness to far shots and to near ones."""
    vectors = centred_roots(features)
    directions = unit(vectors)
    cosines = directions @ directions.T
    far = np.sort(np.where(distances > FAR, cosines, 0))[:, -RECURRENCES:].mean(1)
    near = np.where((distances > 0) & (distances < NEAR_SHOTS), cosines, -1).max(1)
    return standard(np.column_stack([np.linalg.norm(vectors, axis=1), far, near]))
