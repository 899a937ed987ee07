"""Cues of where a picture changes, and of whether small motions explain that.

They tell a new slide from a new subtitle, a jump cut from a change of light, and water from a dissolve.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Values
from ..video.frames import THUMBNAIL

BLOCK_SIZE = (8, 6)  # width, height
FLOW_LAGS, LIKENESS_LAGS = (1, 4), (1, 16)
LOCAL_WIDTH = 6 + 2 * len(FLOW_LAGS) + 3 * len(LIKENESS_LAGS)
NOISE = 1 / 255
ROWS_ABOVE_SUBTITLES = 13

Frames = NDArray[np.int64]

_columns, _rows = (np.arange(side) // part for side, part in zip(THUMBNAIL, BLOCK_SIZE, strict=True))
_blocks = (_rows[:, None] * (_columns.max() + 1) + _columns).ravel()
# (pixels, blocks)
BLOCK_MEANS = (np.eye(_blocks.max() + 1)[_blocks] / np.prod(BLOCK_SIZE)).astype(np.float32)


def level(squared: NDArray[np.floating]) -> NDArray[np.floating]:
    """A squared difference on a log scale: about -1.5 for noise, and 1 for the largest."""
    return np.log(squared + NOISE**2) / 4 + 1.25


def pair_around(now: Frames, lag: int) -> tuple[Frames, Frames]:
    """The two frames, `lag` apart, that lie around each of `now`. Lag 1 gives the frame before and the frame."""
    return now + lag // 2 - lag, now + lag // 2


def local_cues(grey: Values, now: Frames) -> list[Values]:
    """The cues of where `grey` (frames, height, width) changes. Each has a value for each of the frames `now`."""
    pixels = grey.reshape(len(grey), -1)
    changes = np.square(grey[now] - grey[now - 1])
    by_row = np.sort(changes[:, :ROWS_ABOVE_SUBTITLES].mean(2))
    by_pixel, tones = np.sort(changes.reshape(len(now), -1)), np.sort(pixels[now, ::2])
    spread = _quantile(tones, 0.66) - _quantile(tones, 0.34)  # next to none on a slide
    extents = [_quantile(by_pixel, share) for share in (0.75, 0.92, 0.99)]
    extents += [_quantile(by_row, share) for share in (0.65, 0.9)]
    return [*map(level, [*extents, spread**2]), *_flow_cues(grey, now), *_correlation_cues(pixels, now)]


def _quantile(ordered: NDArray[np.floating], share: float) -> NDArray[np.floating]:
    return ordered[:, int(share * ordered.shape[1])]


def _flow_cues(grey: Values, now: Frames) -> list[Values]:
    """The share of the change that a shift of each block explains, by least squares: in all, and on average."""
    down, across = (slope.reshape(len(grey), -1) for slope in np.gradient(grey, axis=(1, 2)))
    moments = np.stack([across * across, across * down, down * down]) @ BLOCK_MEANS
    pixels, cues = grey.reshape(len(grey), -1), []
    for lag in FLOW_LAGS:
        before, after = pair_around(now, lag)
        change = pixels[after] - pixels[before]
        x, y = (((slope[before] + slope[after]) * change) @ BLOCK_MEANS / 2 for slope in (across, down))
        xx, xy, yy = (moments[:, before] + moments[:, after]) / 2
        xx, yy, total = xx + NOISE**2, yy + NOISE**2, np.square(change) @ BLOCK_MEANS
        explained = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
        shares = explained.sum(1) / (total.sum(1) + NOISE**2), (explained / (total + NOISE**2 / 4)).mean(1)
        cues += [4 * share - 1 for share in shares]
    return cues


def _correlation_cues(pixels: Values, now: Frames) -> list[Values]:
    """The quartiles of the blocks' correlations."""
    means = pixels @ BLOCK_MEANS
    spreads, cues = np.sqrt((np.square(pixels) @ BLOCK_MEANS - means**2).clip(min=0) + NOISE**2), []
    for lag in LIKENESS_LAGS:
        before, after = pair_around(now, lag)
        shared = (pixels[before] * pixels[after]) @ BLOCK_MEANS - means[before] * means[after] + NOISE**2
        correlations = np.sort(shared / (spreads[before] * spreads[after]))
        cues += [_quantile(correlations, share) for share in (0.2, 0.5, 0.8)]
    return cues
