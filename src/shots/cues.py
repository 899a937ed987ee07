"""Cheap measures of how a video changes around each frame: what the shot detector reads.

They are distances and ratios between thumbnails, and say nothing of what a picture shows. That is why
a detector trained on generated footage carries over to real footage.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Values
from ..video.frames import LUMA, THUMBNAIL
from .local_cues import LOCAL_WIDTH, NOISE, level, local_cues, pair_around

VERSION = 2  # part of the keys of all that is made from the cues
LAGS = (1, 2, 3, 4, 6, 8, 16, 32)
MOTION_LAGS = (1, 2, 4)
MOST_SHIFT = (6, 10)  # rows, columns
HALF_SPANS = (1, 2, 4, 8, 16)
VIEWS = 5  # kinds of distance at each lag, of which the first is in colour
PLAIN_CHANGE = 0.15
REACH = 16  # frames on each side that a frame's cues depend on
# New cues go at the end: a net reads as many as it was trained on.
FRAME_CUE_WIDTH = VIEWS * len(LAGS) + 5 * len(MOTION_LAGS) + 3 * len(HALF_SPANS) + 4 + LOCAL_WIDTH


def transition_cues(thumbnails: NDArray[np.uint8]) -> Values:
    """Cues (frames, FRAME_CUE_WIDTH) of thumbnails (frames + 2 * REACH, 18, 32, 3). Lag 1 is from the frame before."""
    count = len(thumbnails) - 2 * REACH
    colour = thumbnails.astype(np.float32) / 255
    grey = np.asarray(colour.reshape(-1, 3) @ LUMA, np.float32).reshape(colour.shape[:3])
    edges = np.concatenate([_flat(np.diff(grey, axis=1)), _flat(np.diff(grey, axis=2))], axis=1)
    sharpness = np.sqrt(np.mean(edges**2, axis=1)) + NOISE / 2
    brightness, contrast = grey.mean((1, 2)), grey.std((1, 2)) + NOISE
    pattern = (grey - brightness[:, None, None]) / contrast[:, None, None]
    pixels, outlines = _Distances(_flat(colour)), _Distances(edges)
    # Square roots keep one strong edge, such as that of a black bar or a caption, from deciding alone.
    softened = edges / np.sqrt(np.abs(edges) + 2 * NOISE)
    shapes = _Distances(softened / np.sqrt(np.mean(softened**2, axis=1, keepdims=True) + NOISE / 4))
    tones = _Distances(np.sort(_flat(grey), axis=1)[:, 4::8])
    views = pixels, shapes, _Distances(_flat(pattern)), _Distances(_histograms(thumbnails)), tones

    now = np.arange(count) + REACH
    earlier, later = np.transpose([pair_around(now, lag) for lag in LAGS], (1, 0, 2))
    distances = np.stack([view.between(earlier, later) for view in views], axis=1)  # (lags, views, frames)
    cues = [*level(distances).reshape(-1, count)]
    shifts = _Shifts(grey - grey.mean())
    for lag in MOTION_LAGS:
        before, after = pair_around(now, lag)
        changes = np.sort(_flat(np.abs(grey[before] - grey[after])), axis=1)
        cues += shifts.cues(before, after)
        cues += [level(changes[:, changes.shape[1] * n // 4] ** 2) for n in (1, 2)]
    halves = np.array(HALF_SPANS)[:, None]
    before, after = now - halves, now + halves
    # In a dissolve a frame lies on the line between its neighbours, and is softer than they are.
    bends = [view.bend(before, now, after) for view in (pixels, outlines)]
    softness = np.tanh(2 * np.log(sharpness[now] ** 2 / (sharpness[before] * sharpness[after])))
    cues += [*np.stack([*bends, softness], axis=1).reshape(-1, count)]
    cues += [2 * brightness[now] - 1, level(contrast[now] ** 2), level(sharpness[now] ** 2)]
    cues.append(np.tanh(4 * np.log(contrast[now] / contrast[now - 1])))
    return np.stack(cues + local_cues(grey, now), axis=1, dtype=np.float32)


def changes_for_good(cues: Values) -> NDArray[np.bool_]:
    """(frames,): whether the colours change plainly at each frame, and unlike in a flash, stay changed."""
    colour_distances = cues[:, [VIEWS * LAGS.index(lag) for lag in (1, 8)]]
    return np.asarray(colour_distances.min(1) > level(np.square(PLAIN_CHANGE, dtype=np.float32)))


class _Distances:
    """Mean squared differences between any two frames' vectors, from one matrix product."""

    def __init__(self, vectors: Values) -> None:
        vectors = vectors - vectors.mean(0)
        self.gram = vectors @ vectors.T / vectors.shape[1]

    def between(self, one: NDArray[np.int64], other: NDArray[np.int64]) -> Values:
        squared: Values = self.gram[one, one] + self.gram[other, other] - 2 * self.gram[one, other]
        return squared.clip(min=0)

    def bend(self, before: NDArray[np.int64], now: NDArray[np.int64], after: NDArray[np.int64]) -> Values:
        """How far `now` lies from the middle of the other two, against their distance."""
        span = self.between(before, after)
        off = ((self.between(before, now) + self.between(now, after)) / 2 - span / 4).clip(min=0)
        bend: Values = np.log((off + NOISE**2 / 4) / (span / 4 + NOISE**2 / 4)).clip(-6, 4) / 2
        return bend


def _flat(values: NDArray[np.floating]) -> Values:
    return values.reshape(len(values), -1).astype(np.float32, copy=False)


def _histograms(thumbnails: NDArray[np.uint8]) -> Values:
    coarse = (thumbnails >> 5).reshape(len(thumbnails), -1, 3)
    red, green, blue = coarse.transpose(2, 0, 1).astype(np.uint16, order="C")
    bins = (red << 6 | green << 3 | blue) + 512 * np.arange(len(thumbnails))[:, None]
    counts = np.bincount(bins.ravel(), minlength=512 * len(thumbnails)).reshape(-1, 512)
    roots: Values = np.sqrt(counts.astype(np.float32) * np.float32(512 / red.shape[1]))
    return roots


def _dft_matrix(positions: NDArray[np.int64], frequencies: int, period: int) -> NDArray[np.complex64]:
    """(positions, frequencies): a Fourier transform as a matrix. At this size it is quicker than an FFT."""
    waves: NDArray[np.complex64] = np.exp(-2j * np.pi * np.outer(positions, np.arange(frequencies)) / period)
    return waves.astype(np.complex64)


class _Correlator:
    """The sums of products of two thumbnails, at each shift of one over the other."""

    def __init__(self) -> None:
        (width, height), steps = THUMBNAIL, [np.arange(-most, most + 1) for most in MOST_SHIFT]
        rows, columns = height + MOST_SHIFT[0], width + MOST_SHIFT[1]  # padded, so that nothing wraps around
        half = columns // 2 + 1  # a real picture's other frequencies mirror these
        twice = np.where(np.arange(half) * 2 % columns == 0, 1, 2).astype(np.float32)
        self.down = _dft_matrix(np.arange(height), rows, rows)
        self.across = _dft_matrix(np.arange(width), half, columns).view(np.float32)
        self.back_down = _dft_matrix(steps[0], rows, rows).conj() / np.float32(rows * columns)
        self.back_across = (_dft_matrix(steps[1], half, columns) * twice).view(np.float32).T

    def spectra(self, grey: Values) -> NDArray[np.complex64]:
        """The Fourier transforms (rows, frames, half) of grey pictures (frames, height, width)."""
        count, height, width = grey.shape
        by_row = (grey.swapaxes(0, 1).reshape(-1, width) @ self.across).view(np.complex64)
        return (self.down.T @ by_row.reshape(height, -1)).reshape(self.down.shape[1], count, -1)

    def products(self, one: NDArray[np.complex64], other: NDArray[np.complex64]) -> Values:
        """The cross-correlation (frames, shifts down, shifts across) of two `spectra`."""
        rows, count, half = one.shape
        by_shift = self.back_down @ (one * other.conj()).reshape(rows, -1)
        products: Values = by_shift.view(np.float32).reshape(-1, 2 * half) @ self.back_across
        return products.reshape(len(by_shift), count, -1).swapaxes(0, 1)


_CORRELATOR = _Correlator()


class _Shifts:
    """How well one frame explains another when it is slid over it, as it does in a pan."""

    def __init__(self, grey: Values) -> None:
        self.spectra = _CORRELATOR.spectra(grey)
        self.steps = [np.arange(-most, most + 1) for most in MOST_SHIFT]
        rows, columns = (
            (((moved := np.arange(side) - steps[:, None]) >= 0) & (moved < side)).astype(np.float32)
            for side, steps in zip(grey.shape[1:], self.steps, strict=True)
        )
        self.energy = rows @ grey**2 @ columns.T  # of the part that overlaps, at each shift
        self.overlap = np.outer(rows.sum(1), columns.sum(1))

    def cues(self, before: NDArray[np.int64], after: NDArray[np.int64]) -> list[Values]:
        """The error at the best shift, its share of the error at none, and that shift's length."""
        products = _CORRELATOR.products(self.spectra.take(before, 1), self.spectra.take(after, 1))
        errors = (self.energy[before] + self.energy[after, ::-1, ::-1] - 2 * products) / self.overlap
        lengths = np.hypot(self.steps[0][:, None], self.steps[1]).astype(np.float32)
        # On a flat picture every shift fits, so the shortest is preferred.
        inner = (errors + NOISE**2 / 8 * lengths)[:, 1:-1, 1:-1]
        row, column = np.add(np.unravel_index(_flat(inner).argmin(1), inner.shape[1:]), 1)
        frame = np.arange(len(errors))
        best = lowest = errors[frame, row, column]
        for down, across in ((1, 0), (0, 1)):  # the bottom of a parabola, for shifts between pixels
            one = errors[frame, row - down, column - across]
            other = errors[frame, row + down, column + across]
            curvature = np.maximum(one + other - 2 * best, np.abs(one - other))
            lowest = lowest - (one - other) ** 2 / (8 * curvature + 1e-9)
        left, unshifted = level(lowest.clip(min=0)), level(errors[:, *MOST_SHIFT].clip(min=0))
        return [left, 2 * (left - unshifted), np.log1p(lengths[row, column]) / 2]
