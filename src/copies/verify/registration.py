"""Finding where one video's picture lies in another's: through crops, mirrors, turns and perspective."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from ...features.probes import WHOLE_WINDOW
from .grey_frames import Grey
from .overlap import Homography, corners_of, detail_of, is_plausible, mapped, scaling, warp

KEYPOINT_SIDE = 176  # of the pictures in which keypoints are found; SIFT doubles it
SEARCH_SIZE = (48, 27)
KEYPOINTS, LEAST_CONTRAST = 300, 0.02
DISTINCT = 0.85  # a keypoint's nearest partner must be this much nearer than the next
LEAST_FIT = 0.25  # a correlation of two thumbnails
LEAST_INLIERS, INLIER_PIXELS = 7, 3.0  # pixels

# The eight ways to mirror and turn the unit square.
_TURN, _MIRROR = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]]), np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
ORIENTATIONS = [
    np.linalg.matrix_power(_TURN, turns) @ np.linalg.matrix_power(_MIRROR, mirrors)
    for turns in range(4)
    for mirrors in range(2)
]
# A SIFT descriptor is 4 rows of 4 cells of 8 directions. A mirror reverses its rows and its directions.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8) % 8].ravel()


@dataclass(frozen=True)
class Picture:
    """A frame, and the corners of the part of it that is compared, as shares of its width and height."""

    frame: Grey
    window: Values | None = None

    @cached_property
    def from_unit(self) -> Homography:
        """The homography from the unit square to the window in the frame's pixels."""
        whole = scaling((1, 1), self.frame.shape[::-1], centres=False)
        if self.window is None:
            return whole
        to_window: Homography = cv2.getPerspectiveTransform(WHOLE_WINDOW, self.window.astype(np.float32))
        return whole @ to_window

    @cached_property
    def _upright(self) -> tuple[Grey, Homography]:
        """The window at `KEYPOINT_SIDE` and full contrast, and the way from its pixels to the frame's."""
        corners = mapped(np.array([[0, 0], [1, 0], [0, 1]]), self.from_unit)
        lengths = np.linalg.norm(corners[1:] - corners[0], axis=1)
        width, height = np.rint(lengths * KEYPOINT_SIDE / lengths.max()).astype(int).clip(min=16).tolist()
        to_frame = self.from_unit @ np.linalg.inv(scaling((1, 1), (width, height), centres=False))
        softened = cv2.GaussianBlur(self.frame, (0, 0), max(0.4 * lengths.max() / KEYPOINT_SIDE, 0.1))
        picture = warp(softened, np.linalg.inv(to_frame), (width, height))
        return cv2.createCLAHE(4.0, (3, 3)).apply(picture), to_frame

    @cached_property
    def thumbnails(self) -> Values:
        """(orientations, pixels): the window's detail, small, in each of `ORIENTATIONS`, at unit length."""
        picture = self._upright[0]
        upright = detail_of(cv2.resize(picture, SEARCH_SIZE, interpolation=cv2.INTER_AREA))
        on_its_side = detail_of(cv2.resize(picture, SEARCH_SIZE[::-1], interpolation=cv2.INTER_AREA))
        details = np.stack(
            [
                np.rot90(each[:, ::-1] if is_mirrored else each, -turns).ravel()
                for turns, each in enumerate((upright, on_its_side) * 2)
                for is_mirrored in (False, True)
            ]
        )
        units: Values = details / (np.linalg.norm(details, axis=1, keepdims=True) + 1e-6)
        return units

    @cached_property
    def keypoints(self) -> tuple[Values, Values]:
        """The keypoints' places in the frame, and their descriptors at unit length (RootSIFT)."""
        picture, to_frame = self._upright
        sift = cv2.SIFT.create(KEYPOINTS, contrastThreshold=LEAST_CONTRAST)
        points, descriptors = sift.detectAndCompute(picture, None)
        if not points:
            return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32)
        places = mapped(np.array([point.pt for point in points]), to_frame)
        return places, np.sqrt(descriptors / (descriptors.sum(1, keepdims=True) + 1e-6))


def by_outline(a: Picture, b: Picture) -> list[Homography]:
    """The homography from a's pixels to b's, if the two windows show the same once they are turned or mirrored."""
    fits = a.thumbnails @ b.thumbnails[0]
    if fits.max() >= LEAST_FIT:
        return [b.from_unit @ ORIENTATIONS[fits.argmax()] @ np.linalg.inv(a.from_unit)]
    return []


def by_keypoints(a: Picture, b: Picture) -> list[Homography]:
    """The homography from a's pixels to b's, if enough keypoints agree on one."""
    (places_a, descriptors_a), (places_b, descriptors_b) = a.keypoints, b.keypoints
    if min(len(places_a), len(places_b)) < LEAST_INLIERS:
        return []
    best, most = [], LEAST_INLIERS - 1
    for descriptors in (descriptors_a, descriptors_a[:, MIRRORED]):
        ours, theirs = _partners(descriptors, descriptors_b)
        if len(ours) <= most:
            continue
        affine, inliers = cv2.estimateAffine2D(
            places_a[ours], places_b[theirs], ransacReprojThreshold=INLIER_PIXELS, maxIters=500
        )
        if affine is None:
            continue
        homography = np.vstack([affine, [0, 0, 1]])
        count = len(np.unique(places_b[theirs][inliers.ravel() > 0].round(), axis=0))
        if count > most and is_plausible(homography, corners_of(a.frame.shape[::-1])):
            best, most = [homography], count
    return best


def _partners(a: Values, b: Values) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The keypoints that are each other's nearest, and distinctly so."""
    similarities = a @ b.T
    nearest = similarities.argmax(1)
    second, first = np.sqrt((1 - np.partition(similarities, -2, axis=1)[:, -2:]).clip(min=0)).T
    mutual = similarities.argmax(0)[nearest] == np.arange(len(a))
    ours = np.flatnonzero(mutual & (first < DISTINCT * second))
    return ours, nearest[ours]
