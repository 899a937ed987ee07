"""How alike a film's shots are, on a scale that does not depend on the features' backbone."""

from collections.abc import Iterator, Mapping

import numpy as np
from threadpoolctl import ThreadpoolController

from .partitions import Floats

TILE_SHOTS = 512  # shots are compared within tiles, so that time grows linearly with the film
FEW_SHOTS = 16
_BLAS = ThreadpoolController().select(user_api="blas")
Shots = Mapping[str, Floats]  # modality -> (shots, ...)


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length one. Zero rows stay zero."""
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def as_vectors(features: Floats) -> Floats:
    """(shots, width) unchanged; spectrograms (shots, bins, steps) as each bin's mean and spread."""
    features = np.asarray(features, dtype=np.float32)
    return features if features.ndim == 2 else np.concatenate([features.mean(2), features.std(2)], 1)


def rank_affinity(features: Floats) -> Floats:
    """(shots, shots) for one modality: minus the log of each shot's rank among another's neighbours.

    The features are square-rooted, centred and half-whitened first, so that no loud direction
    decides alone. Rows have mean zero and spread near one, whatever the backbone.
    """
    count = len(features)
    if count < 3:
        return np.zeros((count, count), dtype=np.float32)
    vectors: Floats = as_vectors(features).astype(np.float64)
    vectors = unit(np.sign(vectors) * np.sqrt(np.abs(vectors)))
    vectors -= vectors.mean(0)
    with _BLAS.limit(limits=1):  # at this size threads gain nothing, and crawl on a busy machine
        variances, axes = np.linalg.eigh(vectors @ vectors.T)
        variances = np.where(variances > 1e-10, variances, 0)
        vectors = unit(axes * np.sqrt(variances / np.sqrt(variances + variances.mean() + 1e-12)))
        others = ~np.eye(count, dtype=bool)
        # Rounding lets equal shots tie, in place of an order made of floating-point noise.
        cosines = (vectors @ vectors.T).round(6)[others].reshape(count, count - 1)
    closeness = -np.log(_ranks(-cosines))
    # Among few shots, ranks hide how much nearer the nearest is, so the cosines themselves count.
    share = min(FEW_SHOTS / count, 1) ** 2
    closeness = (1 - share) * closeness + share * cosines / max(cosines.std(), 1e-3)
    affinity = np.zeros((count, count), dtype=np.float32)
    affinity[others] = (closeness - closeness.mean(1, keepdims=True)).ravel()
    return (affinity + affinity.T) / 2


def _ranks(rows: Floats) -> Floats:
    """Ranks from 1 within each row, averaged over ties. Importing scipy's takes longer than a short video."""
    ranks = np.empty_like(rows)
    for out, row, ordered in zip(ranks, rows, np.sort(rows), strict=True):
        out[:] = (ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right") + 1) / 2
    return ranks


def tiles(count: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Cover `count` items with tiles that overlap by half or more.

    Yields each tile and its core: the items nearer to its middle than to another tile's.
    """
    last = max(count - size, 0)
    starts = [*range(0, last, size // 2), last]
    for position, start in enumerate(starts):
        low = (starts[position - 1] + start + size) // 2 if position else 0
        high = (start + starts[position + 1] + size) // 2 if start < last else count
        yield slice(start, min(start + size, count)), slice(low, high)


def shot_affinity(shots: Shots) -> Floats:
    """`rank_affinity` averaged over modalities, as a band: entry i, d links shot i to shot i - d.

    Shots that share no tile have an affinity of zero, so the band is no wider than a tile.
    """
    count = len(next(iter(shots.values())))
    band = np.zeros((count, min(count, TILE_SHOTS)), dtype=np.float32)
    for tile, core in tiles(count, TILE_SHOTS):
        joint = np.mean([rank_affinity(features[tile]) for features in shots.values()], axis=0)
        rows, columns = np.mgrid[core, tile]
        halves = joint[core.start - tile.start : core.stop - tile.start] / 2
        np.add.at(band, (np.maximum(rows, columns), np.abs(rows - columns)), halves)
    return band
