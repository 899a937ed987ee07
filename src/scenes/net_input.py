"""What a boundary net is given of a film, in training and in use alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import cached
from ..core.files import content_digest
from ..core.vectors import Floats
from .affinity import Shots
from .cues import VERSION, boundary_cues


def row_numbers(count: int, margin: int, start: int, boundaries: int) -> NDArray[np.int64]:
    """The rows that a net reads for these boundaries, with its margin. Past either end of `count`, the edge repeats."""
    return (start - margin // 2 + np.arange(boundaries + margin)).clip(0, count - 1)


def rows_around(rows: Shots, margin: int, start: int, boundaries: int) -> dict[str, Floats]:
    return {name: each[row_numbers(len(each), margin, start, boundaries)] for name, each in rows.items()}


def as_trained(rows: Mapping[str, Any], shapes: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """The rows, with their cues cut to as many as there were when the net was made."""
    return {name: each[..., : shapes[name][0]] if name == "cues" else each for name, each in rows.items()}


def durations_of(edges: Floats, fps: float) -> Floats:
    """Each shot's length. Cues read only their proportions, so a film with no times gives its edges' own."""
    return np.diff(edges) / (1 if np.isnan(fps) else fps)


def cached_cues(shots: Shots, durations_s: Floats) -> Floats:
    """`boundary_cues` through the cache, for a film that comes round in every epoch."""
    content = [(array.shape, content_digest(array.tobytes())) for array in (*shots.values(), durations_s)]
    return cached(("cues", VERSION, content), lambda: {"cues": boundary_cues(shots, durations_s)})["cues"]
