"""A keyframe as a piece of a tapestry: scaled, seam-carved, and divided into its cell and its bleed.

Cells fill the tapestry without overlapping, and all that is protected lies in them. The bleed is the free
edge around a cell, which is blended into the neighbours.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from ..video.frames import Picture
from ..video.pictures import resize
from .carving import Mask, Seams, find_seams

WIDTH_SHARE, HEIGHT_SHARE = 0.6, 0.8  # of a keyframe, that its cell has if nothing protected is in the way
BLEED = 0.1  # to each side at most, as a share of the row's height
NARROWEST_TILE, WIDEST_TILE = 0.1, 6  # a keyframe's width over its height


@dataclass(frozen=True)
class Piece:
    """A carved keyframe with its cell, which starts at `left` and `top` in the picture and is `width` by `height`."""

    keyframe: int
    picture: Picture
    protected: Mask
    left: int
    top: int
    width: int
    height: int

    def enlarged(self, width: int, height: int) -> Piece:
        """The piece, scaled so that its cell has this size."""
        if (width, height) == (self.width, self.height):
            return self
        across, down = width / self.width, height / self.height
        left, top = round(self.left * across), round(self.top * down)
        rows, columns = self.protected.shape
        size = max(round(columns * across), left + width), max(round(rows * down), top + height)
        protected = _scaled_mask(self.protected, *size)
        picture = resize(self.picture, *size, sharp=True)
        return Piece(self.keyframe, picture, protected, left, top, width, height)


@dataclass(frozen=True)
class Tile:
    """A keyframe whose seams are known, so that it can take any width from `least_width` to `full_width`."""

    keyframe: int
    picture: Picture
    protected: Mask
    seams: Seams
    top: int
    height: int

    @classmethod
    def of(cls, keyframe: int, picture: Picture, protected: Mask, height: int) -> Self:
        """Scale a keyframe for a row of this height, and find its seams. `protected` may have any size."""
        rows = np.flatnonzero(protected.any(1))
        band = (np.ptp(rows) + 3) / len(protected) if len(rows) else 0
        whole_height = int(height / np.clip(band, HEIGHT_SHARE, 1))
        shape = np.clip(picture.shape[1] / picture.shape[0], NARROWEST_TILE, WIDEST_TILE)
        size = 2 * round(shape * whole_height / 2), whole_height
        picture, protected = resize(picture, *size, sharp=True), _scaled_mask(protected, *size)
        top = _cell_start(protected.max(1), height)
        target = round(WIDTH_SHARE * size[0] + BLEED * height)
        return cls(keyframe, picture, protected, _paired_seams(picture, target, protected), top, height)

    @property
    def full_width(self) -> int:
        return int(self.picture.shape[1])

    @property
    def least_width(self) -> int:
        return self.seams.least_width - self._bleed

    @cached_property
    def _bleed(self) -> int:
        """The free columns at its two sides, together, once every seam is gone."""
        columns = np.flatnonzero(self.seams.carve(self.protected).any(0))
        most = min(round(BLEED * self.height), self.seams.least_width // 4)
        if not len(columns):
            return 2 * most
        return int(min(columns[0], most) + min(self.seams.least_width - 1 - columns[-1], most))

    def piece(self, width: int) -> Piece:
        """The tile, carved to a cell this wide. What is protected fits: a seam put back widens it a pixel at most."""
        picture = self.seams.carve(self.picture, width + self._bleed)
        protected = self.seams.carve(self.protected, width + self._bleed)
        left = _cell_start(protected.max(0), width)
        return Piece(self.keyframe, picture, protected, left, self.top, width, self.height)


def _paired_seams(picture: Picture, width: int, protected: Mask) -> Seams:
    """The seams of a picture of even width, found at half the size, which is eight times as quick, and doubled."""
    rows = len(picture)
    even = np.pad(protected, ((0, rows % 2), (0, 0)))
    coarse = even[::2, ::2] | even[::2, 1::2] | even[1::2, ::2] | even[1::2, 1::2]
    seams = find_seams(resize(picture, *coarse.shape[::-1]), width // 2, coarse, only_free=True)
    order = 2 * seams.order.repeat(2, 0).repeat(2, 1)[:rows]
    order[:, 1::2] += 1
    return Seams(order, 2 * seams.count)


def _cell_start(protected_lines: Mask, length: int) -> int:
    """The cell's first line: as near to centred as leaves every protected line in the cell."""
    middle, lines = (len(protected_lines) - length) // 2, np.flatnonzero(protected_lines)
    return int(np.clip(middle, lines[-1] + 1 - length, lines[0])) if len(lines) else middle


def _scaled_mask(mask: Mask, width: int, height: int) -> Mask:
    levels = cv2.resize(mask.astype(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    scaled: Mask = levels > 0
    return scaled
