"""How alike a film's shots are, computed in tiles so that long films stay quick."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..core.vectors import Floats
from ..features.affinity import rank_affinity

TILE_SHOTS = 512  # shots are compared within tiles, so that time grows linearly with the film
Shots = Mapping[str, Floats]  # modality -> (shots, ...)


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
