"""Scene boundaries with no training, from how alike the shots look and from the marks of the editing."""

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Floats
from ..features.affinity import rank_affinities
from ..shots.fragments import join_fragments
from .affinity import TILE_SHOTS, Shots, tiles
from .partitions import posteriors

THRESHOLD = 0.35
SHORTEST_SCENE_IN_SHOTS = 2.5  # in median shot lengths


def untrained_scores(shots: Shots, log_odds: Floats, breaks: NDArray[np.bool_] | None = None) -> Floats:
    """(shots - 1,): each boundary's probability over all partitions into scenes.

    Args:
        log_odds: (shots - 1,), the evidence for each besides the shots' likeness.
        breaks: (shots,), those that are like no other, however alike they look.
    """
    count, scores = len(log_odds) + 1, []
    for tile, core in tiles(count, TILE_SHOTS):
        shown = np.arange(count)[tile] if breaks is None else tile.start + np.flatnonzero(~breaks[tile])
        affinity = np.zeros((tile.stop - tile.start,) * 2)
        kinds = [each for features in shots.values() for each in rank_affinities(features[shown])]
        affinity[np.ix_(shown - tile.start, shown - tile.start)] = np.mean(kinds, axis=0)
        of_tile = posteriors(affinity, log_odds[tile.start : tile.stop - 1]).mean(1)
        scores.append(of_tile[core.start - tile.start : core.stop - tile.start])
    return np.concatenate(scores)


def untrained_starts(scores: Floats, durations_s: Floats) -> list[int]:
    """The first shot of each scene but the first."""
    return without_fragments((np.flatnonzero(scores >= THRESHOLD) + 1).tolist(), scores, durations_s)


def without_fragments(starts: list[int], scores: Floats, durations_s: Floats) -> list[int]:
    """Join each very brief scene, such as two close-ups that look alike, to a neighbour at its weaker end."""
    shortest_s = SHORTEST_SCENE_IN_SHOTS * float(np.median(durations_s))
    return join_fragments(starts, scores, durations_s, shortest_s)
