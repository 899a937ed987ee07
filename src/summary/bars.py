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
WRITING, WRITING_SHARE = 128, 0.005  # or unless this share is this bright
WRITING_MARGIN = 0.02  # of a side
MOSTLY_BLACK = 0.7
WIDEST_BARS = 0.7  # of a side
EVEN_BARS = 2  # pixels by which the bars of one picture may differ


def without_bars(pictures: Sequence[Picture]) -> list[Picture]:
    """Cut off the edges that are black in every picture, then any black bars that a picture has alone."""
    brightest = [reduce(np.maximum, picture.transpose(2, 0, 1)) for picture in pictures]
    is_one_size = len({each.shape for each in brightest}) == 1
    common = _lit_part(reduce(np.maximum, brightest), symmetric=False) if is_one_size else np.s_[:, :]
    parts = [_lit_part(each[common], symmetric=True) for each in brightest]
    return [picture[common][part] for picture, part in zip(pictures, parts, strict=True)]


def _lit_part(brightest: NDArray[np.uint8], symmetric: bool) -> tuple[slice, slice]:
    """The rows and columns inside the bars. A bar with writing stays, and a mostly black title stays whole."""
    rows, columns = (_lit_lines(lines[:, ::2], symmetric) for lines in (brightest, brightest.T))
    is_mostly_black = (brightest[rows, columns] <= BLACK).mean() > MOSTLY_BLACK
    return np.s_[:, :] if is_mostly_black else (rows, columns)


def _lit_lines(lines: NDArray[np.uint8], symmetric: bool) -> slice:
    brightness = np.quantile(lines, 1 - LIT_SHARE, axis=1)
    has_writing = ((lines > WRITING).mean(1) > WRITING_SHARE) & (np.median(lines, axis=1) <= BLACK)
    is_lit = has_writing | (brightness > BLACK)
    first, last = int(is_lit.argmax()), int(is_lit[::-1].argmax())
    fades_in = brightness[first] < 2 * BLACK and not has_writing[first]
    unlike_bars = abs(first - last) > EVEN_BARS or fades_in
    if first + last > WIDEST_BARS * len(lines) or (symmetric and unlike_bars):
        return slice(None)
    return slice(_bar_width(first, has_writing), len(lines) - _bar_width(last, has_writing[::-1]))


def _bar_width(black_lines: int, has_writing: NDArray[np.bool_]) -> int:
    """How many lines to cut off: one more than the black ones, as a bar's edge is soft. Writing keeps a margin."""
    if has_writing[black_lines]:
        return max(black_lines - round(WRITING_MARGIN * len(has_writing)), 0)
    return black_lines + bool(black_lines)
