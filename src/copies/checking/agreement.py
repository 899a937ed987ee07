"""Whether registered frames are the same footage: by their changes over time or, if still, by their detail."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from .overlap import Pictures, edges_of
from .reels import Grey

USUAL_LEVEL, MOST_GAIN = 90, 3  # dimmer footage is amplified to this mean level
BLANK_EDGES = 0.25  # levels
# A pixel has changed if it stands out from the frame's noise, which is taken to lie within these levels.
NOISE_FACTOR, LEAST_NOISE, MOST_NOISE = 3.5, 2.0, 6.0
LEAST_CHANGED = 0.005  # of the pixels
SLOW_STEPS = 4  # slow motion shows over this many steps
AGREEING = 0.5
# A ticker or subtitles change on one side only, so the picture is also compared without its top or its bottom.
BANDS = ((0, 1), (0.15, 1), (0, 0.72))

BLOCK = 12  # pixels
TEXTURED = 0.02  # of the gradients' energy in a frame's busy blocks
FAINTEST_TEXTURE = 25  # squared Sobel gradients; a codec's noise stays below it
LEAST_TEXTURED = 0.04  # of the blocks
BLOCK_AGREES = 0.55
COMPARABLE = 4  # two blocks' energies are within this factor
MOST_HIDDEN, MOST_REPLACED = 0.5, 0.12  # of the textured blocks


class Verdict(IntEnum):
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
        """The mask of `coarse`."""
        return _halved(self.mask) > 0.99

    @cached_property
    def coarse(self) -> Values:
        """(frames, rows, columns) at half size, each less its mean. Small errors of place and time hardly show."""
        maps = np.stack(
            [cv2.GaussianBlur(_halved(each), (3, 3), 0.6) for each in self.pictures.astype(np.float32)]
        )
        levels = maps[:, self.inside].mean(1)
        gain = np.float32(np.clip(USUAL_LEVEL / (levels.max() + 1e-6), 1, MOST_GAIN))
        even: Values = (maps - levels[:, None, None]) * (gain * self.inside)
        return even

    @property
    def rows(self) -> Values:
        return self.coarse[:, self.inside]

    @cached_property
    def edges(self) -> Values:
        return np.stack([edges_of(picture) for picture in self.pictures]) * self.mask

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        return np.asarray(np.einsum("nij,nij->n", self.edges, self.edges) < BLANK_EDGES**2 * self.mask.sum())


def _halved(picture: Values) -> Values:
    height, width = picture.shape
    half: Values = cv2.resize(picture, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
    return half


def likeness(a: Maps, b: Maps) -> Values:
    """(frames,): the correlation of each pair of frames, seen coarsely."""
    return _correlations(a.coarse, b.coarse, ((0, 1), *BANDS[2:]))


def _correlations(a: Values, b: Values, bands: tuple[tuple[float, float], ...] = BANDS) -> Values:
    """(frames,): the highest over the bands."""
    by_row = np.stack([np.einsum("nij,nij->ni", one, other) for one, other in ((a, a), (b, b), (a, b))])
    rows = by_row.shape[2]
    sums = np.stack(
        [by_row[..., round(top * rows) : round(bottom * rows)].sum(2) for top, bottom in bands], 1
    )
    best: Values = (sums[2] / np.sqrt(sums[0] * sums[1] + 1e-6)).max(0)
    return best


def judge_steps(a: Maps, b: Maps, trusts_a: bool = True) -> tuple[NDArray[np.int64], Values]:
    """For each step from one frame to the next: its `Verdict`, and if it moves, how well the changes agree.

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
    verdicts = np.where(
        blank[:-1] & blank[1:], Verdict.BLANK, np.where(moving, Verdict.MOVING, Verdict.STILL)
    )
    return verdicts, agreement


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
    where = np.stack([cv2.dilate(each, None) for each in (excess > 1).astype(np.uint8)])
    where_fine = np.stack(
        [cv2.resize(each, a.mask.shape[::-1], interpolation=cv2.INTER_NEAREST) for each in where]
    )
    fine = [(side.edges[after] - side.edges[before]) * where_fine for side in (a, b)]
    fine = [
        np.copysign(np.sqrt(np.abs(change)), change) for change in fine
    ]  # or one bright edge would decide
    agreement = (_correlations(*(change * where for change in coarse)) + _correlations(*fine)) / 2
    return plainly_changed | (changed & (agreement >= AGREEING)), agreement


def _over_noise(changes: Values, inside: NDArray[np.bool_]) -> Values:
    sizes = np.abs(changes)
    noise = (NOISE_FACTOR * np.median(sizes[:, inside][:, ::7], axis=1)).clip(LEAST_NOISE, MOST_NOISE)
    excess: Values = sizes / noise[:, None, None]
    return excess


def has_same_detail(a: Grey, b: Grey, mask: Values) -> bool | None:
    """For still frames; None if neither has any. A caption may hide some detail, but little may be other detail."""
    blocks = mask.shape[1] // BLOCK or 1, mask.shape[0] // BLOCK or 1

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
    of_b *= np.median(of_a[agrees] / of_b[agrees])  # the same contrast
    strongest, weakest = np.maximum(of_a, of_b), np.minimum(of_a, of_b)
    textured = agrees | (has_detail & (strongest > TEXTURED * np.percentile(weakest, 90)))
    differs = textured & ~agrees
    replaced = differs & (strongest < COMPARABLE * weakest) & (weakest > np.median(weakest[textured]))
    count = textured.any(0).sum()
    return bool(
        differs.any(0).sum() <= MOST_HIDDEN * count and replaced.any(0).sum() <= MOST_REPLACED * count
    )
