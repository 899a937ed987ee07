"""Joining what is too short, be it a shot or a scene, to a neighbour."""

from collections.abc import Iterable

import numpy as np

from ..core.vectors import Floats


def join_fragments(starts: Iterable[int], scores: Floats, durations_s: Floats, least_s: float) -> list[int]:
    """The starts left once each part under `least_s`, shortest first, has joined the neighbour at its weaker end.

    Args:
        starts: the first shot of each part but the first.
        scores: (shots - 1,), of the boundary after each shot.
    """
    left = list(starts)
    while left and (lengths_s := np.add.reduceat(durations_s, [0, *left])).min() < least_s:
        part = int(lengths_s.argmin())
        left.remove(min(left[max(part - 1, 0) : part + 1], key=lambda start: scores[start - 1]))
    return left
