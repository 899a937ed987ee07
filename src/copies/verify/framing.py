"""Where each video's picture lies in its frame, and which of two copies shows more of it."""

import cv2
import numpy as np

from ...core.vectors import Values
from ...library.comparisons import Framing
from ...video.borders import content_box
from .grey_frames import GREY_FPS, GreyFrames
from .overlap import Overlap, corners_of, mapped, scaling, shift, warp
from .timing import Numbers

SCREEN_AREA = 0.8  # of the picture that shows it, at most
RIM_SIDE, RIM_MARGIN = 64, 8  # pixels, of a screen made square and of what is seen around it
RIM_STEP = 12  # levels

WHOLE_VIEW_SHARE = 0.95  # of a picture's area
EDGE_POINTS, LEAST_INSIDE = 64, 0.25  # along a side; and the share of them that must lie in the picture
EDGE_REACH, EDGE_SLACK = 8, 3  # pixels across it: those that are read, and those in which the edge must lie
OUTLINE_CONTRAST, OUTLINE_FLOOR = 2, 1  # times the usual step there, and levels


def content_window(grey: GreyFrames, number: int) -> Values | None:
    """The corners of the picture inside its borders, as shares of the frame. None if it has no borders."""
    frames = grey.as_three_channels(np.clip(number + GREY_FPS // 2 * np.arange(-1, 2), 0, len(grey) - 1))
    corners = content_box(frames).corners_in(frames)
    return None if cv2.contourArea(corners) == 1 else corners


def shows_screen(overlap: Overlap, number: int) -> bool:
    """Whether b's picture lies within this frame of a, with an edge along three of its sides or more."""
    corners = mapped(corners_of(overlap.b.size), np.linalg.inv(overlap.a_to_b))
    if cv2.contourArea(corners) > SCREEN_AREA * np.prod(overlap.a.size):
        return False
    to_square = shift(RIM_MARGIN, RIM_MARGIN) @ scaling(overlap.b.size, (RIM_SIDE, RIM_SIDE)) @ overlap.a_to_b
    square = warp(overlap.a.frame(number), to_square, (RIM_SIDE + 2 * RIM_MARGIN,) * 2).astype(np.float32)
    sides = (np.rot90(square, turns)[: 2 * RIM_MARGIN, RIM_MARGIN:-RIM_MARGIN] for turns in range(4))
    steps = [np.abs(np.median(side[2:] - side[:-2], axis=1)).max() for side in sides]
    return bool(sorted(steps)[1] >= RIM_STEP)


def framings(overlap: Overlap, numbers_a: Numbers, numbers_b: Numbers) -> tuple[Framing, Framing]:
    """The framings of a and of b, judged at these frames."""
    shared_a, shared_b = overlap.shared_areas()
    return (
        _framing(overlap.a, numbers_a, shared_a, mapped(overlap.b.outline, np.linalg.inv(overlap.a_to_b))),
        _framing(overlap.b, numbers_b, shared_b, mapped(overlap.a.outline, overlap.a_to_b)),
    )


def _framing(grey: GreyFrames, numbers: Numbers, shared: float, other_outline: Values) -> Framing:
    """One video's framing. What lies around the `shared` part is a border if an edge divides it off, else picture."""
    picture = float(cv2.contourArea(grey.outline) / np.prod(grey.size))
    if shared < WHOLE_VIEW_SHARE * picture and _has_edge_along(other_outline, grey, numbers):
        picture = shared
    return Framing(round(picture, 3), round(picture / shared, 3))


def _has_edge_along(corners: Values, grey: GreyFrames, numbers: Numbers) -> bool:
    """Whether an edge runs along half or more of this outline's sides beyond which the video's picture goes on."""
    inside = np.zeros(grey.size[::-1], np.uint8)
    cv2.fillConvexPoly(inside, np.rint(grey.outline).astype(np.int32), 1)
    frames = [grey.frame(number) for number in numbers.tolist()]
    have_edges = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along, across = end - start, np.array([start[1] - end[1], end[0] - start[0]])
        offsets = np.arange(-EDGE_REACH, EDGE_REACH + 1)[:, None, None] * across / np.linalg.norm(across)
        places = (start + np.linspace(0, 1, EDGE_POINTS)[:, None] * along + offsets).astype(np.float32)
        is_inside = cv2.remap(inside, places, None, cv2.INTER_NEAREST).all(0)
        if is_inside.mean() >= LEAST_INSIDE:
            strips = np.array([cv2.remap(frame, places, None, cv2.INTER_LINEAR) for frame in frames], float)
            steps = np.abs(np.diff(strips[..., is_inside], axis=1)).mean((0, 2))
            at_outline = steps[EDGE_REACH - EDGE_SLACK : EDGE_REACH + EDGE_SLACK].max()
            have_edges.append(at_outline > OUTLINE_CONTRAST * np.median(steps) + OUTLINE_FLOOR)
    return 2 * int(sum(have_edges)) >= len(have_edges)
