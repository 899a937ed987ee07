"""Evidence for a scene boundary after each shot, from similarities and durations alone.

The cues have the same meaning and number for any backbone and any set of modalities. Checkpoints of
the `scenes` net depend on their order and scale, so new ones go at the end.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.vectors import Floats, unit
from ..features.affinity import as_vectors, rank_affinities
from .affinity import TILE_SHOTS, Shots, tiles
from .link_cues import LINK_WIDTH, link_cues, smoothed
from .partitions import PARTITION_PRIORS, posteriors

VERSION = 2  # of the cues and of the affinities behind them; part of their cache key
REACHES = (2, 3, 5, 8, 12)  # shots on each side of a boundary
BOUNDARY_CUE_WIDTH = (
    2 * len(PARTITION_PRIORS) + 1 + 14 * len(REACHES) + 12 + 4 + len(PARTITION_PRIORS) + LINK_WIDTH + 3
)


def boundary_cues(shots: Shots, durations_s: Floats) -> Floats:
    """(shots - 1, cues): partition posteriors, block statistics, editing rhythm, film ends, links and pace."""
    count = len(durations_s)
    if count < 2:
        return np.zeros((0, BOUNDARY_CUE_WIDTH), dtype=np.float32)
    similarity_cues, further = [], []
    for tile, core in tiles(count, TILE_SHOTS):
        modalities = [features[tile] for features in shots.values()]
        affinities, lasting = zip(*map(rank_affinities, modalities), strict=True)
        joint = np.mean(affinities, axis=0)
        apart = np.mean([posteriors(affinity) for affinity in affinities], axis=0)
        cues = np.concatenate([posteriors(joint), apart, _block_statistics(joint) / 4], axis=1)
        own = slice(core.start - tile.start, core.stop - tile.start)
        similarity_cues.append(cues[own])
        further.append(np.hstack([posteriors(np.mean(lasting, axis=0)), link_cues(joint, modalities)])[own])
    position = np.arange(count - 1)
    ends = np.stack([position == 0, position == count - 2, position < 3, position > count - 5], axis=1)
    parts = np.vstack(similarity_cues), _rhythm(durations_s), ends, np.vstack(further), _pace(durations_s)
    return np.concatenate(parts, 1, dtype=np.float32)


def partition_score(cues: Floats) -> Floats:
    """A boundary score in 0..1 that needs no training: the mean of the joint partition posteriors."""
    score: Floats = cues[:, : len(PARTITION_PRIORS)].mean(1)
    return score


def cosine_score(shots: Shots) -> Floats:
    """The plainest score, in 0..1: cosine distance between the two shots on each side of a boundary."""
    cosines = []
    for features in shots.values():
        vectors = np.pad(unit(as_vectors(features)), ((1, 1), (0, 0)), mode="edge")
        pairs = (vectors[:-1] + vectors[1:]) / 2
        cosines.append((pairs[:-2] * pairs[2:]).sum(1))
    score: Floats = (1 - np.mean(cosines, axis=0)) / 2
    return score


def _block_statistics(affinity: Floats) -> Floats:
    """How the shots before and after each boundary are linked, across it and among themselves."""
    side = max(REACHES)
    around = np.arange(len(affinity) - 1)[:, None] + np.arange(1, 2 * side + 1)
    blocks = np.pad(affinity, side)[around[:, :, None], around[:, None, :]]
    last, first = side - 1, side
    statistics = [blocks[:, last, first]]
    for reach in REACHES:
        before, after = slice(side - reach, side), slice(side, side + reach)
        across = blocks[:, before, after]
        statistics += [across.mean((1, 2)), across.max((1, 2)), across.max(1).mean(1), across.max(2).mean(1)]
        statistics += [blocks[:, own, own].sum((1, 2)) / (reach * (reach - 1)) for own in (before, after)]
        for links in (
            blocks[:, last, after],
            blocks[:, first, before],
            blocks[:, last, before.start : last],
            blocks[:, first, first + 1 : after.stop],
        ):
            statistics += [links.max(1), links.mean(1)]
    return np.stack(statistics, axis=1)


def log_lengths(durations_s: Floats) -> Floats:
    """The log of each shot's duration, against the film's median."""
    logs: Floats = np.log(np.maximum(durations_s, 1e-3))
    logs -= np.median(logs)
    return logs


def _rhythm(durations_s: Floats) -> Floats:
    """Log durations of the four shots at each boundary against the film's median, and their extremes."""
    near = sliding_window_view(np.pad(log_lengths(durations_s), 1), 4).clip(-3, 3)
    return np.concatenate([near / 3, np.maximum(near - 0.7, 0) / 2, np.minimum(near + 0.5, 0) / 2], axis=1)


def _pace(durations_s: Floats) -> Floats:
    """Log durations of the two shots at each boundary against those nearby, and those against the film's median."""
    logs = log_lengths(durations_s)
    nearby = smoothed(logs)
    own = (logs - nearby) / (logs.std() + 1e-3)
    cues: Floats = np.column_stack([own[:-1], own[1:], nearby[1:]]).clip(-3, 3) / 2
    return cues
