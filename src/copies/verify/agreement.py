"""Whether registered frames are the same footage: by their changes over time or, if still, by their detail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from .grey_frames import Grey
from .overlap import Pictures, edges_of

USUAL_LEVEL, MOST_AMPLIFICATION = 90, 3  # dimmer footage is amplified to this mean level
BLANK_EDGES = 0.25  # levels
# A pixel has changed if it stands out from the frame's noise, which is taken to lie within these levels.
NOISE_FACTOR, LEAST_NOISE, MOST_NOISE = 3.5, 2.0, 6.0
LEAST_CHANGED = 0.005  # of the pixels
SLOW_STEPS = 4  # slow motion shows over this many steps
AGREEING = 0.5
# A ticker or subtitles change on one side only, so the picture is also compared without its top or its bottom.
STRIPS = ((0, 1), (0.15, 1), (0, 0.72))

BLOCK_SIDE = 12  # pixels
TEXTURED = 0.02  # of the gradients' energy in a frame's busy blocks
FAINTEST_TEXTURE = 25  # squared Sobel gradients; a codec's noise stays below it
NOISE_MARGIN = 5
LEAST_TEXTURED = 0.04  # of the blocks
BLOCK_AGREES = 0.55
COMPARABLE = 4  # two blocks' energies are within this factor
MOST_HIDDEN, MOST_REPLACED = 0.5, 0.12  # of the textured blocks


class MotionState(IntEnum):
    BLANK = 0
    STILL = 1
    MOVING = 2


@dataclass(frozen=True)
class Maps:
    """One side's frames on the canvas."""

    pictures: Pictures
    mask: Values

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """The mask at half size, which is that of `coarse`."""
        return _halved(self.mask) > 0.99

    @cached_property
    def coarse(self) -> Values:
        """(frames, rows, columns) at half size, each less its mean. Small errors of place and time hardly show."""
        maps: Values = _on_each(
            lambda tall: cv2.GaussianBlur(_halved(tall.astype(np.float32)), (3, 3), 0.6), self.pictures
        )
        inside = self.inside.astype(np.float32)
        levels = maps.reshape(len(maps), -1) @ inside.ravel() / inside.sum()
        maps -= levels[:, None, None]
        maps *= inside * np.clip(USUAL_LEVEL / (levels.max() + 1e-6), 1, MOST_AMPLIFICATION)
        return maps

    @property
    def rows(self) -> Values:
        return self.coarse.reshape(len(self.pictures), -1)

    @cached_property
    def edges(self) -> Values:
        edges: Values = _on_each(edges_of, self.pictures) * self.mask
        return edges

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        return np.asarray(np.einsum("nij,nij->n", self.edges, self.edges) < BLANK_EDGES**2 * self.mask.sum())


def _on_each(change: Callable[[Any], Any], frames: NDArray[Any]) -> NDArray[Any]:
    """Apply `change` to all frames at once, stacked top to bottom. The mask hides the rims, where they touch."""
    tall: NDArray[Any] = change(frames.reshape(-1, frames.shape[2]))
    return tall.reshape(len(frames), -1, tall.shape[1])


def _halved(picture: Values) -> Values:
    height, width = picture.shape
    half: Values = cv2.resize(picture, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    return half


def nearest_moments(a: Maps, candidates: Sequence[Pictures]) -> Pictures:
    """For each frame of a, the most alike of three frames in a row, or of the blends between them.

    Two videos' grey frames may lie half a frame apart, and in fast motion that shows.
    """
    before, middle, after = candidates
    options = np.stack([middle, before, after, middle // 2 + before // 2, middle // 2 + after // 2])
    coarse = [Maps(each, a.mask).coarse for each in candidates]
    blends = [coarse[1], coarse[0], coarse[2], coarse[1] + coarse[0], coarse[1] + coarse[2]]
    best = np.argmax([_correlations(a.coarse, each, STRIPS[:1]) for each in blends], axis=0)
    chosen: Pictures = options[best, np.arange(len(best))]
    return chosen


def likeness(a: Maps, b: Maps) -> Values:
    """(frames,): the correlation of each pair of frames, seen coarsely."""
    return _correlations(a.coarse, b.coarse, ((0, 1), *STRIPS[2:]))


def _correlations(a: Values, b: Values, bands: tuple[tuple[float, float], ...] = STRIPS) -> Values:
    """(frames,): the correlation of each pair of frames, in whichever band of rows gives the highest."""
    by_row = np.stack([np.einsum("nij,nij->ni", one, other) for one, other in ((a, a), (b, b), (a, b))])
    rows = by_row.shape[2]
    by_band = [by_row[..., round(top * rows) : round(bottom * rows)].sum(2) for top, bottom in bands]
    sums = np.stack(by_band, 1)
    best: Values = (sums[2] / np.sqrt(sums[0] * sums[1] + 1e-6)).max(0)
    return best


def judge_steps(a: Maps, b: Maps, trusts_a: bool = True) -> tuple[NDArray[np.int64], Values]:
    """For each step from one frame to the next: its `MotionState`, and if it moves, how well the changes agree.

    Args:
        trusts_a: False if a also changes for other reasons, as a screen does before a hand-held camera.
    """
    count = len(a.pictures) - 1
    moving, agreement = _changes(a, b, np.arange(count), np.arange(count) + 1, trusts_a)
    if count > 1 and len(slow := np.flatnonzero(~moving)):
        onwards = _changes(a, b, slow, np.minimum(slow + SLOW_STEPS, count), trusts_a)
        backwards = _changes(a, b, np.maximum(slow + 1 - SLOW_STEPS, 0), slow + 1, trusts_a)
        # A change in one direction only may lie in another step, so it counts only if it agrees.
        agreement[slow] = np.maximum(onwards[0] * onwards[1], backwards[0] * backwards[1])
        moving[slow] = (onwards[0] & backwards[0]) | (agreement[slow] >= AGREEING)
    blank = a.blank & b.blank
    quiet = np.where(blank[:-1] & blank[1:], MotionState.BLANK, MotionState.STILL)
    return np.where(moving, MotionState.MOVING, quiet), agreement


def _changes(
    a: Maps, b: Maps, before: NDArray[np.int64], after: NDArray[np.int64], trusts_a: bool
) -> tuple[NDArray[np.bool_], Values]:
    """Whether anything moved between these frames, and the agreement where it did.

    Another take of an action agrees coarsely too, and a copy of fast motion agrees finely only if its frames
    fall on the same moments. So the agreement is the mean of both.
    """
    coarse = [side.coarse[after] - side.coarse[before] for side in (a, b)]
    excess = np.max([_over_noise(change, a.inside) for change in coarse[0 if trusts_a else 1 :]], axis=0)
    changed, plainly_changed = (
        (excess > times).sum((1, 2)) > LEAST_CHANGED * a.inside.sum() for times in (1, 2)
    )
    where = _on_each(lambda tall: cv2.dilate(tall, None), (excess > 1).astype(np.float32))
    where_fine = _on_each(
        lambda tall: cv2.resize(tall, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST), where
    )
    fine = [side.edges[after] - side.edges[before] for side in (a, b)]
    # Square roots keep one bright edge from deciding.
    fine = [change * where_fine / np.sqrt(np.abs(change) + 1e-3) for change in fine]
    agreement = _correlations(coarse[0] * where, coarse[1] * where)
    agreement += _correlations(fine[0], fine[1])
    agreement /= 2
    return plainly_changed | (changed & (agreement >= AGREEING)), agreement


def _over_noise(changes: Values, inside: NDArray[np.bool_]) -> Values:
    sizes = np.abs(changes)
    medians = np.median(sizes[:, ::3, ::3][:, inside[::3, ::3]], axis=1)
    noise = (NOISE_FACTOR * medians).clip(LEAST_NOISE, MOST_NOISE)
    excess: Values = sizes / noise[:, None, None]
    return excess


def has_same_detail(a: Grey, b: Grey, mask: Values) -> bool | None:
    """Whether two stills share their detail; None if neither has any. A caption may hide some; little may differ."""
    blocks = mask.shape[1] // BLOCK_SIDE or 1, mask.shape[0] // BLOCK_SIDE or 1

    def by_block(values: Values) -> Values:
        means: Values = cv2.resize(values * mask, blocks, interpolation=cv2.INTER_AREA)
        return means

    def gradients(picture: Grey) -> list[Values]:
        soft = cv2.GaussianBlur(picture.astype(np.float32), (5, 5), 0.8)
        return [cv2.Sobel(soft, -1, *order) for order in ((1, 0), (0, 1))]

    # Each direction counts on its own, since two lines of text agree from top to bottom whatever they say.
    pairs = list(zip(gradients(a), gradients(b), strict=True))
    of_a, of_b, shared = (
        np.stack([by_block(pair[i] * pair[j]) for pair in pairs]) for i, j in ((0, 0), (1, 1), (0, 1))
    )
    if (has_detail := np.maximum(of_a, of_b) > FAINTEST_TEXTURE).any(0).mean() < LEAST_TEXTURED:
        return None
    if not (agrees := has_detail & (shared >= BLOCK_AGREES * np.sqrt(of_a * of_b + 1e-6))).any():
        return False
    # Noise gives every block some energy, so a block that only one side has must stand out on that side.
    noise_a, noise_b = np.percentile(of_a, 25), np.percentile(of_b, 25)
    stands_out = (of_a > NOISE_MARGIN * noise_a) | (of_b > NOISE_MARGIN * noise_b)
    of_b *= np.median(of_a[agrees] / of_b[agrees])  # the same contrast
    strongest, weakest = np.maximum(of_a, of_b), np.minimum(of_a, of_b)
    is_on_both = (strongest < COMPARABLE * weakest) & (weakest > FAINTEST_TEXTURE)
    is_textured = strongest > TEXTURED * np.percentile(weakest, 90)
    differs = has_detail & ~agrees & (stands_out | is_on_both) & is_textured
    replaced = differs & is_on_both & (weakest > np.median(weakest[agrees | differs]))
    count = (agrees | differs).any(0).sum()
    hides_little = differs.any(0).sum() <= MOST_HIDDEN * count
    return bool(hides_little and replaced.any(0).sum() <= MOST_REPLACED * count)
