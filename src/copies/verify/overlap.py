"""The part of the picture that two videos share, and their frames brought onto it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from ...features.probes import WHOLE_WINDOW
from ...library.comparisons import Box
from .grey_frames import Grey, GreyFrames

Homography = NDArray[np.floating]  # (3, 3)
Pictures = NDArray[np.uint8]  # (frames, height, width)
Size = tuple[int, ...]  # width, height

CANVAS_PIXELS = 128 * 72
LEAST_SIDE = 16  # pixels of the canvas
LEAST_SHARED = 0.3  # of the smaller picture
SAME_POSITION = 0.02  # of a frame's width and height
MOST_ZOOM, MOST_STRETCH = 6.0, 3.5
OVERLAP_RIM = 3  # pixels, in which a frame's own edge would show as detail

FINE_BLUR, SURROUND, NEIGHBOURHOOD = 0.9, 7, 13  # pixels
FAINT_SHARE = 0.7  # of a frame's mean contrast: fainter detail is not amplified to full strength
NOISE_LEVEL = 0.6  # of 255

TRACKED_EVERY, TRACKED_PATCH = 9, 13  # pixels
TRACKING_TOLERANCE, LEAST_TRACKED = 0.7, 12


def scaling(size: Sequence[float], to_size: Sequence[float], centres: bool = True) -> Homography:
    """A resize, with pixels numbered by their centres. With `centres=False`, the source is measured from its edges."""
    x, y, inset = to_size[0] / size[0], to_size[1] / size[1], 0.5 * centres
    return np.array([[x, 0, x * inset - 0.5], [0, y, y * inset - 0.5], [0, 0, 1]])


def shift(x: float, y: float) -> Homography:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def mapped(points: NDArray[np.number], homography: Homography) -> Values:
    result: Values = cv2.perspectiveTransform(points.astype(np.float32)[None], homography)[0]
    return result


def corners_of(size: Size) -> Values:
    return (WHOLE_WINDOW * size - 0.5).astype(np.float32)


def warp(picture: Grey, homography: Homography, size: Size) -> Grey:
    warped: Grey = cv2.warpPerspective(picture, homography, size, borderMode=cv2.BORDER_REPLICATE)
    return warped


def is_plausible(homography: Homography, corners: Values) -> bool:
    """Whether an edit or a camera could have moved these corners so."""
    moved = mapped(corners, homography)
    if not np.isfinite(moved).all() or not cv2.isContourConvex(moved):
        return False
    before, after = (np.linalg.norm(each - np.roll(each, 1, 0), axis=1) for each in (corners, moved))
    zooms = after / before
    area_zoom = np.sqrt(cv2.contourArea(moved) / cv2.contourArea(corners))
    least = min(zooms.min(), area_zoom)
    return bool(least > 1 / MOST_ZOOM and zooms.max() < min(MOST_ZOOM, MOST_STRETCH * least))


def edges_of(picture: Grey) -> Values:
    values = picture.astype(np.float32)
    edges: Values = cv2.GaussianBlur(values, (5, 5), FINE_BLUR) - cv2.blur(values, (SURROUND, SURROUND))
    return edges


def detail_of(picture: Grey) -> Values:
    """Edges at an even contrast, which colour changes, dimming and glare hardly alter."""
    detail = edges_of(picture)
    energy = cv2.blur(detail * detail, (NEIGHBOURHOOD, NEIGHBOURHOOD))
    floor = (FAINT_SHARE * cv2.mean(np.abs(detail))[0]) ** 2 + NOISE_LEVEL**2
    even: Values = detail / np.sqrt(energy + floor)
    return even


@dataclass(frozen=True)
class Overlap:
    """A canvas on b's picture, no finer than either video is there.

    Attributes:
        from_a, from_b: from each video's pixels to the canvas's.
        mask: 1 where both show the canvas.
    """

    a: GreyFrames
    b: GreyFrames
    from_a: Homography
    from_b: Homography
    mask: Values

    @classmethod
    def of(
        cls, a: GreyFrames, b: GreyFrames, a_to_b: Homography, most_pixels: int = CANVAS_PIXELS
    ) -> Self | None:
        """The overlap that `a_to_b` gives; None if too small. Bars are left out: they may hide what the other shows."""
        if not is_plausible(a_to_b, corners_of(a.size)):
            return None
        ours, theirs = mapped(a.outline, a_to_b), b.outline
        area, outline = cv2.intersectConvexConvex(ours, theirs)
        if area < LEAST_SHARED * min(cv2.contourArea(ours), cv2.contourArea(theirs)):
            return None
        outline = outline.reshape(-1, 2)
        corner, extent = outline.min(0), np.ptp(outline, axis=0)
        area_in_a = cv2.contourArea(mapped(outline, np.linalg.inv(a_to_b)))
        zoom = np.sqrt(min(most_pixels / extent.prod(), area_in_a / area, 1))
        width, height = (2 * np.rint(extent * zoom / 2)).astype(int).tolist()
        if min(width, height) < LEAST_SIDE:
            return None
        from_b = scaling(extent.tolist(), (width, height), centres=False) @ shift(*-corner)
        mask = np.zeros((height, width), np.float32)
        cv2.fillConvexPoly(mask, np.rint(mapped(outline, from_b)).astype(np.int32), 1)
        mask = cv2.erode(mask, None, iterations=OVERLAP_RIM, borderValue=0)
        return cls(a, b, from_b @ a_to_b, from_b, mask)

    @property
    def a_to_b(self) -> Homography:
        homography: Homography = np.linalg.inv(self.from_b) @ self.from_a
        return homography

    def swapped(self) -> Self | None:
        return self.of(self.b, self.a, np.linalg.inv(self.a_to_b))

    def lies_as(self, other: Overlap) -> bool:
        """Whether both put a's frame in the same place on b's."""
        ours, theirs = (mapped(corners_of(self.a.size), each.a_to_b) for each in (self, other))
        return bool((np.abs(ours - theirs) / self.b.size).max() < SAME_POSITION)

    def boxes(self) -> tuple[Box, Box]:
        """The shared part of each side's picture, inside its bars."""

        def box(grey: GreyFrames, to_canvas: Homography) -> Box:
            corners = mapped(corners_of(self.mask.shape[::-1]), np.linalg.inv(to_canvas))
            corners = (corners.astype(float) - grey.outline.min(0)) / np.ptp(grey.outline, axis=0)
            left, top, right, bottom = np.r_[corners.min(0), corners.max(0)].clip(0, 1).round(2).tolist()
            return left, top, right, bottom

        return box(self.a, self.from_a), box(self.b, self.from_b)

    def shared_areas(self) -> tuple[float, float]:
        """The shared part, as a share of each side's frame."""
        area_in_b, outline = cv2.intersectConvexConvex(mapped(self.a.outline, self.a_to_b), self.b.outline)
        area_in_a = cv2.contourArea(mapped(outline.reshape(-1, 2), np.linalg.inv(self.a_to_b)))
        return float(area_in_a / np.prod(self.a.size)), float(area_in_b / np.prod(self.b.size))

    def pictures_of_a(self, numbers: Iterable[int]) -> Pictures:
        return self._pictures(self.a, numbers, self.from_a)

    def pictures_of_b(self, numbers: Iterable[int]) -> Pictures:
        return self._pictures(self.b, numbers, self.from_b)

    def _pictures(self, grey: GreyFrames, numbers: Iterable[int], to_canvas: Homography) -> Pictures:
        size = self.mask.shape[::-1]
        source_pixels = cv2.contourArea(mapped(corners_of(size), np.linalg.inv(to_canvas)))
        halved = source_pixels > 3 * self.mask.size  # a JPEG decodes so quickly, and with no aliasing
        frames = [grey.frame(int(number), halved) for number in numbers]
        to_canvas = to_canvas @ scaling(frames[0].shape[::-1], grey.size)
        return np.stack([warp(frame, to_canvas, size) for frame in frames])

    def refined(self, numbers_a: Iterable[int], numbers_b: Iterable[int]) -> Self:
        """This overlap with a's place on the canvas corrected, by following patches between these pairs of frames."""
        height, width = self.mask.shape
        rows, columns = np.mgrid[4 : height - 3 : TRACKED_EVERY, 4 : width - 3 : TRACKED_EVERY]
        grid = np.column_stack([columns.ravel(), rows.ravel()])[self.mask[rows, columns].ravel() > 0]
        if len(grid) < LEAST_TRACKED:
            return self
        starts, ends = [], []
        for pair in zip(self.pictures_of_b(numbers_b), self.pictures_of_a(numbers_a), strict=True):
            pictures = (cv2.convertScaleAbs(detail_of(each) * self.mask, alpha=50, beta=128) for each in pair)
            found, tracked, _ = cv2.calcOpticalFlowPyrLK(
                *pictures,
                grid.astype(np.float32),
                None,
                winSize=(TRACKED_PATCH, TRACKED_PATCH),
                maxLevel=1,
                criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
                minEigThreshold=0.005,
            )
            starts.append(found[tracked.ravel() > 0])
            ends.append(grid[tracked.ravel() > 0])
        if sum(map(len, starts)) < LEAST_TRACKED:
            return self
        correction, inliers = cv2.findHomography(
            np.concatenate(starts), np.concatenate(ends), cv2.RANSAC, TRACKING_TOLERANCE, maxIters=50
        )
        if correction is None or inliers.sum() < LEAST_TRACKED:
            return self
        corners = corners_of((width, height))
        is_small = np.abs(mapped(corners, correction) - corners).max() < max(width, height) / 6
        return replace(self, from_a=correction @ self.from_a) if is_small else self
