"""Seam carving with forward energy (Avidan and Shamir, 2007; Rubinstein et al., 2008).

Costs are whole numbers, so ties are exact; they go to the leftmost pixel. After each removal only the
costs that it can have changed are computed again.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..video.frames import Picture

Mask = NDArray[np.bool_]
Columns = NDArray[np.int32]

PROTECTED_BIT = 24  # above the three colour bytes
PENALTY = 1 << 32  # more than any seam of free pixels can cost


def carve(picture: Picture, width: int, protected: Mask | None = None, only_free: bool = False) -> Columns:
    """Remove vertical seams until the picture is `width` wide.

    Args:
        protected: (height, columns). No such pixel goes while a seam without any exists.
        only_free: stop early, and stay wider, when no such seam is left.

    Returns:
        (height, new width): the source column of each pixel that stays. See `keep`.
    """
    channels = picture.astype(np.int32)
    pixels = channels[..., 0] | channels[..., 1] << 8 | channels[..., 2] << 16
    if protected is not None:
        pixels |= protected.astype(np.int32) << PROTECTED_BIT
    columns: Columns = _carve(np.ascontiguousarray(pixels), max(width, 1), only_free)
    return columns


def keep(values: NDArray[np.generic], columns: Columns) -> NDArray[Any]:
    """Carve any array of the picture's height and width along the same seams."""
    return values[np.arange(len(columns))[:, None], columns]


@compiled(forceinline=True)
def _difference(one: int, other: int) -> int:
    red, green = (one & 255) - (other & 255), (one >> 8 & 255) - (other >> 8 & 255)
    return abs(red) + abs(green) + abs((one >> 16 & 255) - (other >> 16 & 255))


@compiled(forceinline=True)
def _arrival(pixels: Columns, costs: NDArray[np.int64], y: int, x: int, width: int) -> tuple[int, int]:
    """The least cost of a seam from the top to this pixel, and the column that it comes from."""
    left, right = pixels[y, max(x - 1, 0)], pixels[y, min(x + 1, width - 1)]
    above, below = pixels[max(y - 1, 0), x], pixels[min(y + 1, len(pixels) - 1), x]
    # The horizontal gradient counts twice: as energy, and as the new edge that removal makes.
    own = 2 * _difference(left, right) + _difference(above, below) + (pixels[y, x] >> PROTECTED_BIT) * PENALTY
    best, source = 0, x
    if y > 0:
        best = costs[y - 1, x]
        if x > 0:
            cost = costs[y - 1, x - 1] + _difference(above, left)
            if cost <= best:
                best, source = cost, x - 1
        if x < width - 1:
            cost = costs[y - 1, x + 1] + _difference(above, right)
            if cost < best:
                best, source = cost, x + 1
    return own + best, source


@compiled(forceinline=True)
def _close_gap(row: NDArray[np.integer], gap: int, width: int) -> None:
    target, source = row[gap:width], row[gap + 1 :]
    for x in range(len(target)):
        target[x] = source[x]


@compiled(nogil=True)
def _carve(pixels: Columns, target: int, only_free: bool) -> Columns:
    height, width = pixels.shape
    columns, costs = np.empty((height, width), np.int32), np.empty((height, width), np.int64)
    seam = np.empty(height, np.int64)
    for y in range(height):
        for x in range(width):
            columns[y, x], costs[y, x] = x, _arrival(pixels, costs, y, x, width)[0]
    while width > target:
        seam[-1] = costs[-1, :width].argmin()
        if only_free and costs[-1, seam[-1]] >= PENALTY:
            break
        for y in range(height - 1, 0, -1):
            seam[y - 1] = _arrival(pixels, costs, y, seam[y], width)[1]
        width -= 1
        for y in range(height):
            _close_gap(pixels[y], seam[y], width)
            _close_gap(columns[y], seam[y], width)
            _close_gap(costs[y], seam[y], width)
        low, high = width, -1  # the costs that changed in the row above
        for y in range(height):
            first, last = max(min(low - 1, seam[y] - 2), 0), min(max(high + 1, seam[y] + 1), width - 1)
            low, high = width, -1
            for x in range(first, last + 1):
                cost = _arrival(pixels, costs, y, x, width)[0]
                if cost != costs[y, x]:
                    costs[y, x], low, high = cost, min(low, x), x
    return columns[:, :width].copy()
