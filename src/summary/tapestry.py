"""Weaving keyframes into one picture.

Seams that ran through both rows, or along a whole row, would seldom find a way between the figures. So
each keyframe is carved to its height, each row to its width, and only then are the rows blended.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.threads import map_in_threads
from ..video.frames import Picture
from ..video.pictures import resize
from .carving import Mask, Seams, find_seams

TILE_HEIGHT = 240
WIDTH_SHARE, HEIGHT_SHARE = 0.6, 0.8
OVERLAP_ACROSS, OVERLAP_DOWN = 0.2, 0.26  # of a keyframe's width, and of its height
STEEPNESS, PROTECTED_PULL = 1.6, 3.5  # of a blend, in log-odds


@dataclass(frozen=True)
class Tapestry:
    """`frame_map` says which keyframe each pixel shows."""

    picture: Picture
    frame_map: NDArray[np.int32]
    protected: Mask

    def changed(self, change: Any) -> "Tapestry":
        return Tapestry(change(self.picture), change(self.frame_map), change(self.protected))

    def turned(self) -> "Tapestry":
        return self.changed(lambda values: values.swapaxes(0, 1))

    def split(self, column: int) -> tuple["Tapestry", "Tapestry"]:
        left = self.changed(lambda values: values[:, :column])
        return left, self.changed(lambda values: values[:, column:])

    def seams(self, width: int) -> Seams:
        """Down to `width`, or as near to it as leaves everything protected whole."""
        return find_seams(self.picture, width, self.protected, only_free=True)

    def carved(self, seams: Seams, width: int = 0) -> "Tapestry":
        return self.changed(lambda values: seams.carve(values, width))

    def scaled(self, width: int, height: int) -> "Tapestry":
        rows, columns = (
            np.arange(new) * old // new
            for new, old in zip((height, width), self.frame_map.shape, strict=True)
        )
        nearest = np.ix_(rows, columns)
        return Tapestry(resize(self.picture, width, height), self.frame_map[nearest], self.protected[nearest])


def make_tile(number: int, picture: Picture, protected: Mask) -> Tapestry:
    """A keyframe at its height in a row. What carving cannot take off is taken by scaling, in proportion."""
    height, width = protected.shape
    protected = protected.copy()
    centre = int(np.median(np.nonzero(protected)[1])) if protected.any() else width // 2
    core = np.s_[height // 3 : -height // 3, max(centre - width // 8, 0) : centre + width // 8 + 1]
    protected[core] = True  # so that no keyframe vanishes
    tile = Tapestry(picture, np.full((height, width), number, np.int32), protected)
    target = round(TILE_HEIGHT * (HEIGHT_SHARE + OVERLAP_DOWN / 2))
    tile = tile.turned().carved(tile.turned().seams(target)).turned()
    return tile.scaled(max(round(width * target / len(tile.picture)), 1), target)


def weave(tiles: Sequence[Tapestry]) -> Tapestry:
    """Time runs to the right, down each column of two. Three keyframes or fewer make one row."""
    if len(tiles) == 1:
        return tiles[0]
    rows = [tiles[::2], tiles[1::2]] if len(tiles) > 3 else [tiles]
    strips = [_blend(row, OVERLAP_ACROSS) for row in rows]
    target = round(WIDTH_SHARE * sum(tile.picture.shape[1] for tile in tiles) / len(rows))
    seams = map_in_threads(lambda strip: strip.seams(target), strips)
    width = max(each.least_width for each in seams)
    strips = [strip.carved(each, width) for strip, each in zip(strips, seams, strict=True)]
    # With an odd count one row may be too short. It is enlarged, in proportion.
    strips = [s.scaled(width, round(len(s.picture) * width / s.picture.shape[1])).turned() for s in strips]
    return _blend(strips, OVERLAP_DOWN).turned()


def _blend(parts: Sequence[Tapestry], share: float) -> Tapestry:
    """Join parts of one height from left to right. Where they overlap, what is protected shows."""
    columns = [parts[0]]
    for right in parts[1:]:
        left = columns.pop()
        overlap = max(round(share * min(part.picture.shape[1] for part in (parts[0], left, right))), 1)
        (kept, ending), (starting, rest) = left.split(-overlap), right.split(overlap)
        columns += [kept, _mix(ending, starting), rest]
    layers = zip(*(vars(part).values() for part in columns), strict=True)
    return Tapestry(*(np.concatenate(layer, axis=1) for layer in layers))


def _mix(left: Tapestry, right: Tapestry) -> Tapestry:
    overlap = left.picture.shape[1]
    position = (np.arange(overlap) + 0.5) / overlap
    pull = ndimage.gaussian_filter(right.protected.astype(np.float32) - left.protected, overlap / 6)
    share = 1 / (1 + np.exp(-(STEEPNESS * np.log(position / (1 - position)) + PROTECTED_PULL * pull)))
    picture = left.picture + share[..., None] * (right.picture.astype(np.float32) - left.picture)
    from_right = share > 0.5
    return Tapestry(
        picture.round().astype(np.uint8),
        np.where(from_right, right.frame_map, left.frame_map),
        np.where(from_right, right.protected, left.protected),
    )
