"""How alike feature vectors are, on a scale that does not depend on their backbone."""

from collections.abc import Iterator

import numpy as np

from ..core.threads import one_blas_thread
from ..core.vectors import Floats, unit

FEW_SHOTS = 16


def as_vectors(features: Floats) -> Floats:
    """A vector per shot: (shots, width) unchanged; spectrograms (shots, bins, steps) as each bin's mean and spread."""
    features = np.asarray(features, dtype=np.float32)
    return features if features.ndim == 2 else np.concatenate([features.mean(2), features.std(2)], 1)


def centred_roots(features: Floats) -> Floats:
    """(shots, width): signed square roots at unit length, minus their mean."""
    vectors: Floats = as_vectors(features).astype(np.float64)
    vectors = unit(np.sign(vectors) * np.sqrt(np.abs(vectors)))
    vectors -= vectors.mean(0)
    return vectors


def rank_affinity(features: Floats) -> Floats:
    """(shots, shots) for one modality: minus the log of each shot's rank among another's neighbours.

    The features are square-rooted, centred and half-whitened first, so that no loud direction
    decides alone. Rows have mean zero and spread near one, whatever the backbone.
    """
    return next(rank_affinities(features))


def rank_affinities(features: Floats) -> Iterator[Floats]:
    """Two affinities: `rank_affinity`, then one for features whitened by what changes from shot to shot.

    In the second, what lasts through a scene decides.
    """
    if (count := len(features)) < 3:
        yield from np.zeros((2, count, count), dtype=np.float32)
        return
    vectors = centred_roots(features)
    with one_blas_thread:  # at this size threads gain nothing, and crawl on a busy machine
        variances, axes = np.linalg.eigh(vectors @ vectors.T)
    variances = np.where(variances > 1e-10, variances, 0)
    yield _by_rank(axes * np.sqrt(variances / np.sqrt(variances + variances.mean() + 1e-12)))
    yield _by_rank(_whitened_by_steps((axes * np.sqrt(variances))[:, -vectors.shape[1] :]))


def _by_rank(vectors: Floats) -> Floats:
    count, directions = len(vectors), unit(vectors)
    others = ~np.eye(count, dtype=bool)
    with one_blas_thread:
        # Rounding lets equal shots tie, in place of an order made of floating-point noise.
        cosines = (directions @ directions.T).round(6)[others].reshape(count, count - 1)
    closeness = -np.log(_ranks(-cosines))
    # Among few shots, ranks hide how much nearer the nearest is, so the cosines themselves count.
    share = min(FEW_SHOTS / count, 1) ** 2
    closeness = (1 - share) * closeness + share * cosines / max(cosines.std(), 1e-3)
    affinity = np.zeros((count, count), dtype=np.float32)
    affinity[others] = (closeness - closeness.mean(1, keepdims=True)).ravel()
    return (affinity + affinity.T) / 2


def _whitened_by_steps(vectors: Floats) -> Floats:
    steps = np.vstack([vectors[lag:] - vectors[:-lag] for lag in (1, 2)])
    with one_blas_thread:
        variances, axes = np.linalg.eigh(steps.T @ steps)
        scaled: Floats = vectors @ axes / np.sqrt(variances + variances.mean() + 1e-12)
    return scaled


def _ranks(rows: Floats) -> Floats:
    """Ranks from 1 within each row, averaged over ties. Importing scipy's takes longer than a short video."""
    ranks = np.empty_like(rows)
    for out, row, ordered in zip(ranks, rows, np.sort(rows), strict=True):
        out[:] = (ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right") + 1) / 2
    return ranks
