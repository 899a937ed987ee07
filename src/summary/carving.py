"""Seam carving with forward energy (Avidan and Shamir, 2007; Rubinstein et al., 2008).

Costs are whole numbers, so ties are exact; they go to the leftmost pixel. After each removal only the
costs that it can have changed are computed again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..video.frames import Picture

Mask = NDArray[np.bool_]
Table = NDArray[np.int32]

PROTECTED_BIT = 24  # above the three colour bytes
PENALTY = 1 << 32  # more than any seam of free pixels can cost


@dataclass(frozen=True)
class Seams:
    """A picture's seams. `order` (height, width) is the seam that takes each pixel, or at least `count` if none."""

    order: NDArray[np.int32]
    count: int

    @property
    def least_width(self) -> int:
        return int(self.order.shape[1]) - self.count

    def carve(self, values: NDArray[Any], width: int = 0) -> NDArray[Any]:
        """Remove seams from any array of the picture's height and width, until it is `width` wide or none is left."""
        kept = self.order >= min(self.order.shape[1] - width, self.count)
        carved: NDArray[Any] = values[kept].reshape(len(values), -1, *values.shape[2:])
        return carved


def find_seams(picture: Picture, width: int, protected: Mask | None = None, only_free: bool = False) -> Seams:
    """The vertical seams that, removed one by one, make the picture `width` wide.

    Args:
        protected: (height, columns). No such pixel goes while a seam without any exists.
        only_free: stop early, and stay wider, when no such seam is left.
    """
    channels = picture.astype(np.int32)
    pixels = channels[..., 0] | channels[..., 1] << 8 | channels[..., 2] << 16
    if protected is not None:
        pixels |= protected.astype(np.int32) << PROTECTED_BIT
    return Seams(*_find_seams(np.ascontiguousarray(pixels), max(width, 1), only_free))


@compiled(forceinline=True)
def _difference(one: int, other: int) -> int:
    red, green = (one & 255) - (other & 255), (one >> 8 & 255) - (other >> 8 & 255)
    return abs(red) + abs(green) + abs((one >> 16 & 255) - (other >> 16 & 255))


@compiled(forceinline=True)
def _arrival(
    pixels: Table, costs: NDArray[np.int64], y: int, x: int, start: int, end: int
) -> tuple[int, int]:
    """The least cost of a seam from the top to this pixel, and the column that it comes from."""
    left, right = pixels[y, max(x - 1, start)], pixels[y, min(x + 1, end - 1)]
    above, below = pixels[max(y - 1, 0), x], pixels[min(y + 1, len(pixels) - 1), x]
    # The horizontal gradient counts twice: as energy, and as the new edge that removal makes.
    own = 2 * _difference(left, right) + _difference(above, below) + (pixels[y, x] >> PROTECTED_BIT) * PENALTY
    best, source = 0, x
    if y > 0:
        best = costs[y - 1, x]
        if x > start:
            cost = costs[y - 1, x - 1] + _difference(above, left)
            if cost <= best:
                best, source = cost, x - 1
        if x < end - 1:
            cost = costs[y - 1, x + 1] + _difference(above, right)
            if cost < best:
                best, source = cost, x + 1
    return own + best, source


@compiled(forceinline=True)
def _close_gap(row: NDArray[np.integer], gap: int, from_left: bool) -> None:
    """Move up the shorter part of the row. Most of the time goes here."""
    if from_left:
        for x in range(gap):
            row[np.uint64(gap - x)] = row[np.uint64(gap - x - 1)]
    else:
        target, source = row[gap:], row[gap + 1 :]
        for x in range(len(source)):
            target[x] = source[x]


@compiled(nogil=True)
def _find_seams(pixels: Table, target: int, only_free: bool) -> tuple[Table, int]:
    """The `order` and `count` of `Seams`. What remains lies in the columns from `left` to before `right`."""
    height, full_width = pixels.shape
    columns, costs = np.empty((height, full_width), np.int32), np.empty((height, full_width), np.int64)
    order, seam = np.full((height, full_width), full_width, np.int32), np.empty(height, np.int64)
    left, right, count = 0, full_width, 0
    for y in range(height):
        for x in range(full_width):
            columns[y, x], costs[y, x] = x, _arrival(pixels, costs, y, x, left, right)[0]
    while right - left > target:
        seam[-1] = left + costs[-1, left:right].argmin()
        if only_free and costs[-1, seam[-1]] >= PENALTY:
            break
        for y in range(height - 1, 0, -1):
            seam[y - 1] = _arrival(pixels, costs, y, seam[y], left, right)[1]
        from_left = seam[-1] - left < right - seam[-1]
        for y in range(height):
            order[y, columns[y, seam[y]]] = count
            _close_gap(pixels[y, left:right], seam[y] - left, from_left)
            _close_gap(columns[y, left:right], seam[y] - left, from_left)
            _close_gap(costs[y, left:right], seam[y] - left, from_left)
        count += 1
        if from_left:
            left += 1
            seam += 1
        else:
            right -= 1
        low, high = right, -1  # the costs that changed in the row above
        for y in range(height):
            first, last = max(min(low - 1, seam[y] - 2), left), min(max(high + 1, seam[y] + 1), right - 1)
            low, high = right, -1
            for x in range(first, last + 1):
                cost = _arrival(pixels, costs, y, x, left, right)[0]
                if cost != costs[y, x]:
                    costs[y, x], low, high = cost, min(low, x), x
    return np.minimum(order, np.int32(count)), count
