"""Finding the picture inside bars, frames, blurred sides and caption bands."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from .frames import LUMA

Frames = NDArray[np.uint8]  # (frames, height, width, 3)
Map = NDArray[np.floating]
# For each side of a box that cuts something off: its pixels of edge, and its length.
Sides = list[tuple[int, int]]

LINES_TRIED = 4  # per axis
LEAST_AREA = 0.1
WIDEST_BAND = 0.3  # of the picture, for a border on one side only
FRAMES_COMPARED = 6
MOST_NESTED = 3  # borders within borders
NARROWEST, WIDEST = 0.3, 3.4  # a picture's width over its height
OFF_CENTRE = 0.025  # of a side: how far the margins of a centred picture may differ

# An edge is a step in level that stands out from the steps two pixels away.
EDGE_CONTRAST, EDGE_FLOOR = 3, 1.5
EDGE_PEAK = 0.7  # of the steps right beside it

# A line's support is the share of its length that is an edge.
CANDIDATE_SUPPORT = 0.15
WEAK_SUPPORT, FAIR_SUPPORT, STRONG_SUPPORT = 0.3, 0.5, 0.85
EVEN_SUPPORT = 0.4  # boxes are tried in the order of how much edge they have beyond this share

BLURRED = 0.45  # a blurred border has less than this share of the picture's detail
MOVING = 4  # of 255: the spread over time from which the picture moves
STILL = 0.15  # a still border has less than this share of the picture's motion

# How flat a border must be: a tolerance in levels, and the share of its pixels that lie within it.
FLAT_WIDE_BAND, FLAT_AT_STRONG_EDGE, FLAT_AT_FAIR_EDGE = (2, 0.9), (10, 0.45), (4, 0.7)


@dataclass(frozen=True)
class Box:
    """Pixels; `bottom` and `right` are exclusive."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def aspect(self) -> float:
        return (self.right - self.left) / (self.bottom - self.top)

    def cut(self, frames: Frames) -> Frames:
        return frames[:, self.top : self.bottom, self.left : self.right]

    def corners_in(self, frames: Frames) -> NDArray[np.float32]:
        """(4, 2): clockwise from the top left, as shares of these frames' width and height."""
        columns = np.array([self.left, self.right, self.right, self.left]) / frames.shape[2]
        rows = np.array([self.top, self.top, self.bottom, self.bottom]) / frames.shape[1]
        return np.column_stack([columns, rows]).astype(np.float32)


def content_box(frames: Frames, only_flat: bool = False) -> Box:
    """The part that is picture in a run of frames with one layout. Borders within borders go too.

    Args:
        only_flat: leave borders that are blurred or still, since those may be part of the picture.
    """
    box = Box(0, frames.shape[1], 0, frames.shape[2])
    sample = frames[np.unique(np.linspace(0, len(frames) - 1, FRAMES_COMPARED).round().astype(int))]
    least_area = LEAST_AREA * box.area
    for _ in range(MOST_NESTED):
        if (inner := _Evidence(box.cut(sample), only_flat).best_box(least_area)) is None:
            break
        box = Box(box.top + inner.top, box.top + inner.bottom, box.left + inner.left, box.left + inner.right)
    return box


def without_idle_borders(frames: Frames) -> Frames:
    """The frames inside their borders, unless more changes outside: then the border is where things happen."""
    box = content_box(frames)
    if box.area == frames[0, ..., 0].size:
        return frames
    change = np.abs(np.diff(frames[..., 1].astype(np.int16), axis=0)).sum(0, keepdims=True)
    return box.cut(frames) if box.cut(change).mean() >= change.mean() else frames


def is_flat_around(box: Box, frame: NDArray[np.uint8]) -> bool:
    """Whether what lies outside the box is flat. That is so if nothing does."""
    is_outside = np.ones(frame.shape[:2], bool)
    is_outside[box.top : box.bottom, box.left : box.right] = False
    return not is_outside.any() or _is_flat(frame[is_outside].astype(np.float32), *FLAT_AT_FAIR_EDGE)


class _Evidence:
    """Measures frames for a border, which ends in a straight edge that stays in place and is flat, blurred or still."""

    def __init__(self, frames: Frames, only_flat: bool) -> None:
        self.only_flat = only_flat
        self.height, self.width = frames.shape[1:3]
        pixels = frames.astype(np.float32)
        grey = (pixels.reshape(-1, 3) @ LUMA).reshape(frames.shape[:3])
        self.grey, self.colour = grey, pixels.mean(0)
        channels = np.ascontiguousarray(self.colour.transpose(2, 0, 1))
        self.across = _edges(grey, channels)  # (height + 1, width): an edge above each row
        self.down = _edges(grey.swapaxes(1, 2), channels.swapaxes(1, 2))

    @cached_property
    def motion(self) -> Map:
        spread: Map = self.grey.std(0)
        return spread

    @cached_property
    def detail(self) -> Map:
        around = np.pad(self.grey, ((0, 0), (1, 1), (1, 1)), mode="edge")
        neighbours = around[:, :-2, 1:-1] + around[:, 2:, 1:-1] + around[:, 1:-1, :-2] + around[:, 1:-1, 2:]
        laplacian: Map = np.abs(4 * self.grey - neighbours).mean(0)
        return laplacian

    def best_box(self, least_area: float) -> Box | None:
        spans = product(combinations(_lines(self.across), 2), combinations(_lines(self.down), 2))
        boxes = [box for rows, columns in spans if (box := Box(*rows, *columns)).area >= least_area]
        boxes = [box for box in boxes if any(self._cuts(box)) and NARROWEST < box.aspect < WIDEST]
        outlined = [(box, sides) for box in boxes if _is_outlined(sides := self._sides(box))]
        outlined.sort(key=lambda entry: sum(EVEN_SUPPORT * length - edge for edge, length in entry[1]))
        found = next((box for box, sides in outlined if self._is_framed(box, sides)), None)
        if found is None:
            return None
        top, bottom, left, right = self._cuts(found)  # an edge is a little soft, so a pixel more goes
        return Box(found.top + top, found.bottom - bottom, found.left + left, found.right - right)

    def _cuts(self, box: Box) -> list[bool]:
        return [box.top > 0, box.bottom < self.height, box.left > 0, box.right < self.width]

    def _sides(self, box: Box) -> Sides:
        sides = [self.across[row, box.left : box.right] for row in (box.top, box.bottom)]
        sides += [self.down[column, box.top : box.bottom] for column in (box.left, box.right)]
        cutting = (side for side, cut in zip(sides, self._cuts(box), strict=True) if cut)
        return [(int(np.count_nonzero(side)), len(side)) for side in cutting]

    def _is_framed(self, box: Box, sides: Sides) -> bool:
        rows, columns, cuts = slice(box.top, box.bottom), slice(box.left, box.right), self._cuts(box)
        support = [edge / length for edge, length in sides]
        margins = np.array([[box.top, self.height - box.bottom], [box.left, self.width - box.right]])
        margins = margins / [[self.height], [self.width]]
        strips = [
            np.s_[: max(box.top - 2, 1), columns], np.s_[min(box.bottom + 2, self.height - 1) :, columns],
            np.s_[rows, : max(box.left - 2, 1)], np.s_[rows, min(box.right + 2, self.width - 1) :],
        ]  # fmt: skip
        strips = [strip for strip, cut in zip(strips, cuts, strict=True) if cut]
        centred = (np.abs(margins[:, 0] - margins[:, 1]) < OFF_CENTRE).all()
        if centred and not self.only_flat:
            detail = self.detail[rows, columns].mean()
            if all(self.detail[strip].mean() < BLURRED * detail for strip in strips):
                return True
        if centred or all(cuts):
            motion = np.median(self.motion[rows, columns])
            is_still = all(np.median(self.motion[strip]) < STILL * motion for strip in strips)
            if motion > MOVING and is_still and not self.only_flat:
                return True
        elif margins.sum(1).max() > WIDEST_BAND:
            return _is_flat(np.concatenate([self.colour[s].reshape(-1, 3) for s in strips]), *FLAT_WIDE_BAND)
        flatness = FLAT_AT_STRONG_EDGE if min(support) > STRONG_SUPPORT else FLAT_AT_FAIR_EDGE
        are_flat = (_is_flat(self.colour[strip], *flatness) for strip in strips)
        return min(support) > FAIR_SUPPORT and all(are_flat)


def _is_outlined(sides: Sides) -> bool:
    support = [edge / length for edge, length in sides]
    return min(support) >= WEAK_SUPPORT and sum(support) / len(support) >= FAIR_SUPPORT


def _edges(grey: Map, channels: Map) -> NDArray[np.bool_]:
    """Where the step from the row above is, over time, much larger than the steps beside it."""
    steps = np.maximum(np.abs(np.diff(grey, axis=1)).mean(0), np.abs(np.diff(channels, axis=1)).mean(0))
    padded = np.pad(steps, ((3, 3), (0, 0)))
    edges: NDArray[np.bool_] = padded[2:-2] > EDGE_CONTRAST * np.minimum(padded[:-4], padded[4:]) + EDGE_FLOOR
    edges &= padded[2:-2] >= EDGE_PEAK * np.maximum(padded[1:-3], padded[3:-1])
    return edges


def _lines(edges: NDArray[np.bool_]) -> list[int]:
    """Both ends, and the positions with the most edge along them."""
    support, lines = edges.mean(1), [0, len(edges) - 1]
    for _ in range(LINES_TRIED):
        for line in lines:
            support[max(line - 2, 0) : line + 3] = 0
        if support.max() > CANDIDATE_SUPPORT:
            lines.append(int(support.argmax()))
    return sorted(lines)


def _is_flat(colours: Map, tolerance: float, share: float) -> bool:
    """Whether more than `share` of the pixels have the commonest colour. Text on a bar leaves it flat."""
    pixels = colours.reshape(-1, 3)[:: max(colours.size // 1500, 1) | 1]
    return bool((np.abs(pixels - np.median(pixels, axis=0)).max(1) <= tolerance).mean() > share)
