"""Probes: a few further pictures of a video, by which copies that whole frames miss still meet their source.

One kind is a frame upside down. The other is a window in a frame: an inset picture, a filmed screen or, if
neither shows, its middle.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Values
from ..video.frames import Picture

VERSION = 2
EVERY = 16  # samples; fewer at a video's end get no probe of their own
UPSIDE_DOWN_EVERY = 2  # windows
WHOLE_WINDOW = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
MIDDLE_WINDOW = (0.5 + 0.55 * (WHOLE_WINDOW - 0.5)).astype(np.float32)
WITHIN_THE_RIM = 0.96  # of a window's sides: one dark line of a screen's rim changes the features much
SMALLEST_INSET, LARGEST_INSET = 0.04, 0.7  # a window's share of the frame
SMALLEST_SCREEN, LARGEST_IN_A_CORNER = 0.08, 0.3
NARROWEST_INSET, WIDEST_INSET = 0.45, 2.5  # its width over its height

INSET_FRAMES, INSET_LINES, SHORTEST_LINE = 3, 7, 21  # the last in pixels
INSET_FLOOR, INSET_CONTRAST = 3, 1.5
LEAST_SUPPORT = 0.6  # of each side of an inset

SCREEN_LEVELS = (35, 70, 110)  # of 255; a screen's rim is darker than one of them
LEAST_FILLED = 0.85  # of its four corners' area


@dataclass(frozen=True)
class Probe:
    """A further picture from a frame. `window` is its corners there, clockwise from top left, as shares of sides."""

    sample: int
    window: Values
    picture: Picture


def probes_of(run: Sequence[Picture], first: int) -> Iterator[Probe]:
    """The probes for `EVERY` samples in a row, of which `first` is the first's number."""
    if first and len(run) < EVERY:
        return
    picture, sample = run[len(run) // 2], first + len(run) // 2
    if min(picture.shape[:2]) < 2 * SHORTEST_LINE:
        return
    around = [run[round(n)] for n in np.linspace(len(run) // 4, len(run) * 3 // 4, INSET_FRAMES)]
    window = _window(picture, around)
    yield Probe(sample, window, _cut(picture, window))
    if first // EVERY % UPSIDE_DOWN_EVERY == 0:
        yield Probe(sample, WHOLE_WINDOW, picture[::-1, ::-1])


def _window(picture: Picture, around: Sequence[Picture]) -> Values:
    inset = _inset(around)
    # A box on the frame's own sides is less sure.
    if inset is not None and inset.min() > 0 and inset.max() < 1:
        return inset
    return next((each for each in (_screen(picture), inset) if each is not None), MIDDLE_WINDOW)


def _cut(picture: Picture, window: Values) -> Picture:
    inner = window.mean(0) + WITHIN_THE_RIM * (window - window.mean(0))
    corners = (inner * picture.shape[1::-1]).astype(np.float32)
    size = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).round().astype(int)
    upright = cv2.getPerspectiveTransform(corners, (WHOLE_WINDOW * size).astype(np.float32))
    cut: Picture = cv2.warpPerspective(picture, upright, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
    return cut


def _inset(frames: Sequence[Picture]) -> Values | None:
    """The upright box that is best outlined by edges which stay in place. Two sides may be the frame's own."""
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]).astype(np.int16)
    (rows, along_rows), (columns, along_columns) = _straight_edges(grey), _straight_edges(grey.swapaxes(1, 2))
    (top, bottom), (left, right) = (np.array(list(combinations(each, 2))).T for each in (rows, columns))
    top, bottom = top[:, None], bottom[:, None]
    width, height = right - left, bottom - top
    support = np.stack(
        [(along_rows[row, right] - along_rows[row, left]) / width for row in (top, bottom)]
        + [(along_columns[column, bottom] - along_columns[column, top]) / height for column in (left, right)]
    )
    own_sides = (top == 0) * 1 + (bottom == grey.shape[1]) + (left == 0) + (right == grey.shape[2])
    fitting = _is_window(width * height / grey[0].size, width / height) & (own_sides <= 2)
    fitting &= (own_sides == 0) | (width * height <= LARGEST_IN_A_CORNER * grey[0].size)
    fits = np.where(fitting & (support.min(0) >= LEAST_SUPPORT), support.sum(0) - 0.3 * own_sides, 0)
    if not fits.any():
        return None
    across, down = np.unravel_index(fits.argmax(), fits.shape)
    corner, size = (left[down], top[across, 0]), (width[down], height[across, 0])
    window: Values = ((corner + WHOLE_WINDOW * size) / grey.shape[:0:-1]).astype(np.float32)
    return window


def _straight_edges(grey: NDArray[np.int16]) -> tuple[list[int], NDArray[np.int64]]:
    """The rows with the longest edge above them, and for every row the running count of its edge's pixels."""
    steps = np.pad(np.abs(grey[:, 2:] - grey[:, :-2]).sum(0) / len(grey), ((4, 5), (0, 0)), mode="edge")
    edges = steps[3:-3] > INSET_CONTRAST * np.maximum(steps[:-6], steps[6:]) + INSET_FLOOR
    edges[[0, -1]] = True
    longest = cv2.blur(edges.astype(np.float32), (SHORTEST_LINE, 1)).max(1) + edges.mean(1)
    rows: list[int] = []
    for _ in range(INSET_LINES + 2):
        rows.append(int(longest.argmax()))
        longest[max(rows[-1] - 2, 0) : rows[-1] + 3] = -1
    return sorted(set(rows)), np.pad(edges.cumsum(1), ((0, 0), (1, 0)))


def _screen(picture: Picture) -> Values | None:
    """The largest four-cornered patch of light that a darker rim surrounds."""
    light, found = np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2]), []
    height, width = light.shape
    for level in SCREEN_LEVELS:
        mask = (light > level).astype(np.uint8)
        for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, wide, high = cv2.boundingRect(outline)
            is_inside = min(left, top) > 0 and left + wide < width and top + high < height
            is_small = wide * high < SMALLEST_SCREEN * light.size
            if not is_inside or is_small or not _is_window(wide * high / light.size, wide / high):
                continue
            hull = cv2.convexHull(outline)
            corners = cv2.approxPolyDP(hull, 0.04 * cv2.arcLength(hull, True), True)
            if len(corners) == 4 and cv2.contourArea(outline) > LEAST_FILLED * cv2.contourArea(corners):
                # Prefer the light patch itself to the rim, which is a little larger.
                is_light = cv2.contourArea(outline, oriented=True) < 0
                score = cv2.contourArea(corners) * (1.5 if is_light else 1)
                found.append((score, corners[:, 0] + np.float32(0.5)))
    if not found:
        return None
    corners = max(found, key=lambda entry: entry[0])[1]
    x, y = (corners - corners.mean(0)).T
    clockwise = corners[np.argsort(np.arctan2(y, x))].astype(np.float32)
    window: Values = clockwise / np.array([width, height], np.float32)
    return window


def _is_window(
    share: NDArray[np.floating] | float, aspect: NDArray[np.floating] | float
) -> NDArray[np.bool_]:
    size_fits = (share >= SMALLEST_INSET) & (share <= LARGEST_INSET)
    shape_fits = (aspect >= NARROWEST_INSET) & (aspect <= WIDEST_INSET)
    return np.asarray(size_fits & shape_fits)
