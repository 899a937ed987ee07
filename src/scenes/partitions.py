"""Partitions of a shot sequence into scenes, by dynamic programming.

A scene's *coherence* is the summed affinity between its different shots, divided by their number:
the kernel k-means objective, restricted to runs of neighbours.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Floats

CANDIDATE_SHARE = 0.5  # of the threshold: boundaries from this score on are offered to the grouping
PARTITION_PRIORS = ((0.25, 1), (0.5, 1), (0.5, 2), (1, 2), (1, 4))  # weight of coherence, cost of a scene
LONGEST_SCENE_SHOTS = 64


def coherence(affinity: Floats) -> Floats:
    """Score every run of shots.

    Args:
        affinity: (shots, shots), symmetric. Its diagonal is ignored.

    Returns:
        (E, E), with E = shots + 1: entry i, j scores shots i to j - 1, and is -inf unless i < j.
    """
    links = affinity.astype(np.float64)
    np.fill_diagonal(links, 0)
    table = np.pad(links.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    corner, edges = table.diagonal(), np.arange(len(table))
    length = edges[None] - edges[:, None]
    inside = corner[None] + corner[:, None] - 2 * table
    return np.where(length > 0, inside / np.maximum(length, 1), -np.inf)


def boundary_posterior(scores: Floats, longest: int) -> Floats:
    """The probability of each inner edge, when a partition's weight is exp(its total score).

    Args:
        scores: (..., E, E), as from `coherence`.
        longest: scenes of more pieces than this are left out of the sum.

    Returns:
        (..., E - 2).
    """

    def log_weights(table: Floats) -> Floats:
        total = np.zeros(table.shape[:-1])
        for end in range(1, table.shape[-1]):
            reach = slice(max(end - longest, 0), end)
            total[..., end] = np.logaddexp.reduce(total[..., reach] + table[..., reach, end], -1)
        return total

    before = log_weights(scores)
    after = log_weights(scores[..., ::-1, ::-1].swapaxes(-1, -2))[..., ::-1]
    posterior: Floats = np.exp(before + after - before[..., -1:])[..., 1:-1]
    return posterior.clip(0, 1)


def posteriors(affinity: Floats, log_odds: Floats | None = None) -> Floats:
    """(shots - 1, priors): `boundary_posterior` under each prior. `log_odds` is further evidence for each boundary."""
    scenes = coherence(affinity)
    opening = 0 if log_odds is None else np.pad(log_odds, 1)[:, None]
    scores = np.stack([weight * scenes + opening - cost for weight, cost in PARTITION_PRIORS])
    return boundary_posterior(scores, LONGEST_SCENE_SHOTS).T


def scene_cost(shots: int) -> float:
    """The penalty for a scene, in `shot_affinity` units. Among few shots, no link stands out as far as among many."""
    return min(0.8 * float(np.log(shots)), 2.5)


def group(
    band: Floats, candidates: NDArray[np.integer], count: int | None = None, log_odds: Floats | None = None
) -> list[int]:
    """LGSS-style global grouping: join over-segmented pieces into the most coherent scenes.

    Args:
        band: as from `shot_affinity`.
        candidates: the shots, other than the first, at which a scene may start.
        count: the number of scenes, at most one more than the candidates. Without it, a scene is
            split wherever that gains more coherence than `scene_cost`.
        log_odds: (shots - 1,), further evidence for a start after each shot, in the units of coherence.

    Returns:
        The first shot of each scene but the first.
    """
    edges = np.concatenate([[0], np.sort(candidates), [len(band)]]).astype(np.int64)
    # With a count, row k has the best totals of k scenes. Without, one row has those of any number.
    best = np.full((count + 1 if count else 1, len(edges)), -np.inf)
    best[0, 0], step = 0, int(bool(count))
    starts = np.zeros(best.shape, dtype=np.int64)
    costs = scene_cost(len(band)) - (np.zeros(len(edges)) if log_odds is None else np.pad(log_odds, 1)[edges])
    for end, scores in enumerate(_scenes_ending(band, edges), 1):
        totals = best[: len(best) - step, :end] + (scores - costs[:end])
        starts[step:, end], best[step:, end] = totals.argmax(1), totals.max(1)
    inner, edge = list[int](), len(edges) - 1
    while edge := int(starts[-1 - step * len(inner), edge]):
        inner.append(int(edges[edge]))
    return inner[::-1]


def _scenes_ending(band: Floats, edges: NDArray[np.int64]) -> Iterator[Floats]:
    """For each edge but the first, the coherence of the scenes that end there, by the edge they start at."""
    inside = np.zeros(len(edges))
    for end in range(1, len(edges)):
        for shot in range(edges[end - 1], edges[end]):
            links = np.append(0, band[shot, 1:].cumsum(dtype=np.float64))
            inside[:end] += 2 * links.take(shot - edges[:end], mode="clip")
        yield inside[:end] / (edges[end] - edges[:end])
