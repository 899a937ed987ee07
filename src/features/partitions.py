"""Partitions of a shot sequence into scenes, by dynamic programming.

A scene's *coherence* is the summed affinity between its different shots, divided by their number:
the kernel k-means objective, restricted to runs of neighbours.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

CANDIDATE_SHARE = 0.5  # of the threshold: boundaries from this score on are offered to the grouping


def coherence(affinity: Floats, edges: NDArray[np.integer] | None = None) -> Floats:
    """Score every candidate scene.

    Args:
        affinity: (shots, shots), symmetric. Its diagonal is ignored.
        edges: (E,) rising shot indices, from 0 to `shots`, at which a scene may start or end.

    Returns:
        (E, E): entry i, j scores shots `edges[i]` to `edges[j] - 1`, and is -inf unless i < j.
    """
    edges = np.arange(len(affinity) + 1) if edges is None else edges
    links = np.add.reduceat(np.add.reduceat(affinity, edges[:-1], 1), edges[:-1], 0).astype(np.float64)
    links[np.diag_indices_from(links)] -= np.add.reduceat(affinity.diagonal(), edges[:-1])
    table = np.pad(links.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    corner = table.diagonal()
    length = edges[None] - edges[:, None]
    inside = corner[None] + corner[:, None] - 2 * table
    return np.where(length > 0, inside / np.maximum(length, 1), -np.inf)


def best_partition(scores: Floats, count: int | None = None) -> list[int]:
    """The inner edges of the partition whose scenes have the highest total score.

    Args:
        scores: (E, E), as from `coherence`.
        count: the number of scenes, from 1 to E - 1; None leaves it free.
    """
    last = len(scores) - 1
    best = np.full(last + 1, -np.inf)
    best[0] = 0
    starts = np.zeros((count or 1, last + 1), dtype=np.int64)
    if count is None:
        for end in range(1, last + 1):
            totals = best[:end] + scores[:end, end]
            starts[0, end], best[end] = totals.argmax(), totals.max()
    else:
        for scene in range(count):
            totals = best[:, None] + scores
            starts[scene], best = totals.argmax(0), totals.max(0)
    inner: list[int] = []
    while last := int(starts[-1 - len(inner) if count else 0, last]):
        inner.append(last)
    return inner[::-1]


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


def scene_cost(shots: int) -> float:
    """In the units of `shot_affinity`. Among few shots, no link can stand out as far as among many."""
    return min(0.8 * float(np.log(shots)), 2.5)


def group(affinity: Floats, candidates: NDArray[np.integer], count: int | None = None) -> list[int]:
    """LGSS-style global grouping: join over-segmented pieces into the most coherent scenes.

    Args:
        affinity: (shots, shots), as from `shot_affinity`.
        candidates: the shots, other than the first, at which a scene may start.
        count: the number of scenes, at most one more than the candidates. Without it, a scene is
            split wherever that gains more coherence than `scene_cost`.

    Returns:
        The first shot of each scene but the first.
    """
    edges = np.concatenate([[0], np.sort(candidates), [len(affinity)]]).astype(np.int64)
    return [
        int(edges[inner])
        for inner in best_partition(coherence(affinity, edges) - scene_cost(len(affinity)), count)
    ]
