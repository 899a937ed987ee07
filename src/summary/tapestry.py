"""Weaving keyframes into one picture, in rows that are read like the lines of a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil, sqrt

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Values
from ..video.frames import Picture
from .tiles import BLEED, HEIGHT_SHARE, WIDEST_TILE, Piece, Tile

WIDEST_PAGE, PAGE_SHAPE = 1920, 16 / 9  # a tapestry grows in this shape to this width, and then downwards
LANDSCAPE_ROW, PORTRAIT_ROW = 320, 480  # heights, in pixels
FULL_SIZE_UP_TO = 64  # keyframes; with more, the area stays the same
HALO = 0.15  # of a row's height: a neighbour fades out this far before what is protected
BLEND_STEEPNESS = 3  # of a blend
LEAST_WEIGHT = 1e-9


@dataclass(frozen=True)
class Tapestry:
    """Keyframes as one picture. `frame_map` has each pixel's keyframe; `cells` each one's left, top, right, bottom."""

    picture: Picture
    frame_map: NDArray[np.uint16]
    cells: dict[int, tuple[int, int, int, int]]


@dataclass(frozen=True)
class Placed:
    """A piece at its place in the tapestry. `left` and `top` are those of its cell."""

    piece: Piece
    left: int
    top: int

    @property
    def cell(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.piece.width, self.top + self.piece.height

    def windows(self, size: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The rows and columns that the piece covers in a tapestry of this height and width, and the same in itself."""
        corner = np.array([self.top - self.piece.top, self.left - self.piece.left])
        first, end = np.maximum(corner, 0), np.minimum(corner + self.piece.protected.shape, size)
        return tuple(map(slice, first, end)), tuple(map(slice, first - corner, end - corner))


def row_height(pictures: Sequence[Picture]) -> int:
    shapes = [min(picture.shape[1] / picture.shape[0], WIDEST_TILE) for picture in pictures]
    usual = PORTRAIT_ROW if np.median(shapes) < 1 else LANDSCAPE_ROW
    fitting = HEIGHT_SHARE * WIDEST_PAGE / max(shapes)
    return int(min(usual * sqrt(min(FULL_SIZE_UP_TO / len(pictures), 1)), fitting))


def weave(tiles: Sequence[Tile]) -> Tapestry:
    """Lay the tiles out and blend them into one picture. No protected pixel is removed, covered or blended."""
    placed = lay_out(tiles)
    *_, width, height = placed[-1].cell
    halos = [_halo(each.piece) for each in placed]
    guard = np.zeros((height, width), np.float32)
    for each, halo in zip(placed, halos, strict=True):
        outer, inner = each.windows(guard.shape)
        guard[outer] += halo[inner]
    picture, frame_map = np.zeros((height, width, 3), np.uint8), np.zeros((height, width), np.uint16)
    total = np.zeros_like(guard)
    for each, halo in zip(placed, halos, strict=True):
        outer, inner = each.windows(guard.shape)
        weight = _weight(each.piece, inner, others_guard=guard[outer] - halo[inner])
        earlier = total[outer]
        frame_map[outer][weight > earlier] = each.piece.keyframe
        share = weight / np.maximum(weight + earlier, LEAST_WEIGHT / 2)
        picture[outer] = cv2.blendLinear(each.piece.picture[inner], picture[outer], share, 1 - share)
        total[outer] += weight
    return Tapestry(picture, frame_map, {each.piece.keyframe: each.cell for each in placed})


def _halo(piece: Piece) -> Values:
    """A map of a piece that is above 1 on what is protected, and falls to 0 around it."""
    distances = cv2.distanceTransform((~piece.protected).astype(np.uint8), cv2.DIST_L2, 3)
    reach = HALO * piece.height
    halo: Values = 1.1 * (1 - np.minimum(distances, reach) / reach)
    return halo


def _weight(piece: Piece, shown: tuple[slice, ...], others_guard: Values) -> Values:
    """A piece's blending weight. It falls towards its edges and near what others protect; in its cell it is never 0."""
    reach = 2 * BLEED * piece.height
    down, across = (
        (np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1)) / reach).clip(max=1).astype(np.float32)
        for size in piece.protected.shape
    )
    least = np.zeros(piece.protected.shape, np.float32)
    least[piece.top : piece.top + piece.height, piece.left : piece.left + piece.width] = LEAST_WEIGHT
    closeness = np.outer(down[shown[0]], across[shown[1]]) * (1 - others_guard).clip(0, 1)
    weight: Values = closeness**BLEND_STEEPNESS + least[shown]
    return weight


def lay_out(tiles: Sequence[Tile]) -> list[Placed]:
    """Place the tiles in rows of one width. A narrow row gets seams back and, if that is not enough, is enlarged."""
    rows = _rows(tiles)
    width = max(sum(tile.least_width for tile in row) for row in rows)
    placed, top = [], 0
    for row in rows:
        least, full = np.array([(tile.least_width, tile.full_width) for tile in row]).T
        carved_width = min(width, int(full.sum()))
        carved = least + _apportion(carved_width - least.sum(), full - least)
        widths, height = _apportion(width, carved).tolist(), round(row[0].height * width / carved_width)
        lefts = accumulate([0, *widths])
        for tile, before, after, left in zip(row, carved.tolist(), widths, lefts, strict=False):
            placed.append(Placed(tile.piece(before).enlarged(after, height), left, top))
        top += height
    return placed


def _apportion(total: int, weights: NDArray[np.int64]) -> NDArray[np.int64]:
    """Whole numbers in proportion, that add up to `total`."""
    ends: NDArray[np.int64] = weights.cumsum() * total // max(int(weights.sum()), 1)
    return np.diff(ends, prepend=0)


def _rows(tiles: Sequence[Tile]) -> list[Sequence[Tile]]:
    """The fewest rows that fit the page, or more if they give it a better shape."""
    edges = np.cumsum([0, *(tile.least_width for tile in tiles)])
    shapely = round((edges[-1] / (tiles[0].height * PAGE_SHAPE)) ** 0.5)
    count = min(max(shapely if len(tiles) > 3 else 1, ceil(edges[-1] / WIDEST_PAGE)), len(tiles))
    while True:
        starts = _even_split(edges, count)
        if np.diff(edges[starts]).max() <= max(WIDEST_PAGE, np.diff(edges).max()):
            return [tiles[first:end] for first, end in pairwise(starts)]
        count += 1


def _even_split(edges: NDArray[np.int64], count: int) -> list[int]:
    """Which of the edges bound `count` rows whose widths differ least, by dynamic programming."""
    widths = (edges[None] - edges[:, None]).astype(float)
    costs = np.where(widths > 0, widths**2 + (widths > WIDEST_PAGE) * widths**3, np.inf)
    best, choices = costs[0], []
    for _ in range(count - 1):
        totals = best[:, None] + costs
        best = totals.min(0)
        choices.append(totals.argmin(0))
    bounds = [len(edges) - 1]
    for choice in reversed(choices):
        bounds.append(int(choice[bounds[-1]]))
    return [0, *reversed(bounds)]
