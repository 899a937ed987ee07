"""Lists of shots' first and last frames, as MovieNet and BBC Planet Earth have them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from .labels import Line


def shot_edges(lines: list[Line], path: Path, further: int = 0) -> NDArray[np.int64]:
    """`Film.edges` from lines of first and last frames. A gap belongs to the shot before it."""
    if not lines:
        raise ShotlabError(f"{path}: lists no shot. Expected a first and a last frame on each line.")
    edges: list[int] = []
    for line in lines:
        first, last = line.integers("first frame", "last frame", further=further)
        if last < first or (edges and first <= edges[-1]):
            raise line.error(f"the shot {first} to {last} is reversed or out of order. Correct it.")
        edges.append(first)
    return np.array([*edges, last + 1])
