"""Cutting black bars off keyframes.

Copy detection cuts off much more with `video.borders`: caption bands, frames and blurred sides. A summary
must show those.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ..video.frames import Picture

BLACK = 24  # of 255
LIT_SHARE = 0.05  # a line is black unless this share of it is brighter
WIDEST_BARS = 0.7  # of a side
EVEN_BARS = 2  # pixels by which the bars of one picture may differ


def without_bars(pictures: Sequence[Picture]) -> list[Picture]:
    """Cut off the edges that are black in every picture, then any black bars that a picture has alone."""
    brightest = [reduce(np.maximum, picture.transpose(2, 0, 1)) for picture in pictures]
    common = _lit_part(reduce(np.maximum, brightest), symmetric=False)
    parts = [_lit_part(each[common], symmetric=True) for each in brightest]
    return [picture[common][part] for picture, part in zip(pictures, parts, strict=True)]


def _lit_part(brightest: NDArray[np.uint8], symmetric: bool) -> tuple[slice, slice]:
    rows, columns = (
        _lit_lines(np.quantile(brightest, 1 - LIT_SHARE, axis=axis), symmetric) for axis in (1, 0)
    )
    return rows, columns


def _lit_lines(brightness: NDArray[np.floating], symmetric: bool) -> slice:
    """A bar's edge is a little soft, so one more line goes."""
    first, last = (int(np.argmax(side > BLACK)) for side in (brightness, brightness[::-1]))
    unlike_bars = abs(first - last) > EVEN_BARS or brightness[first] < 2 * BLACK
    if first + last > WIDEST_BARS * len(brightness) or (symmetric and unlike_bars):
        return slice(None)
    return slice(first + bool(first), len(brightness) - last - bool(last))
