"""Finding a cut-out, such as a logo, in a picture: at any place and size, by the correlation of their detail."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ..core.vectors import Values
from ..video.frames import Picture

VERSION = 1
# The least size of a cut-out as it is shown. Anything correlates with a smaller one.
LEAST_PIXELS, LEAST_CUT_OUT_SIDE = 260, 7
STEP_PIXELS = 2.6  # by which the longer side grows from the smallest size to the next
FINER_STEPS = (0.06, 0.03, 0.015, 0.005)  # each is tried both ways, from the best size so far
ROUGH_PIXELS = 500  # a larger size is first sought in a picture that has been halved
LOOKED_AT_AGAIN = 3  # of the sizes, each at its best place
ROUGH_CORRELATION = 0.4
CUT_OUT_MARGIN = 4
CUT_OUT_BLUR, COARSE_BLUR = 0.6, 2.0  # in pixels; the difference of the two is a picture's detail
FAINT_PATTERN = 1.0  # in levels
CHANCE = 4.5  # over the root of a cut-out's pixels: what a small one gains from being tried in many places


@dataclass(frozen=True, order=True)
class _Match:
    correlation: float
    width: float
    middle: tuple[float, float]


class CutOut:
    def __init__(self, picture: Picture) -> None:
        self.grey = _grey(picture)
        self.shape = picture.shape[0] / picture.shape[1]
        by_area = np.sqrt(LEAST_PIXELS / self.shape)
        self.narrowest = max(by_area, LEAST_CUT_OUT_SIDE, LEAST_CUT_OUT_SIDE / self.shape)
        self.size_step = 1 + STEP_PIXELS / (self.narrowest * max(self.shape, 1))
        self._detail_at = cache(self._scaled_detail)

    def evidence_in(self, picture: Picture) -> float:
        """The best correlation, minus a penalty for a small size. It is 0 where nothing comes near."""
        levels = [_grey(picture)]
        widest = min(picture.shape[1], picture.shape[0] / self.shape)
        while min(levels[-1].shape) >= 4 * LEAST_CUT_OUT_SIDE:
            levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        details = [_detail(level) for level in levels]
        sizes = int(np.log(widest / self.narrowest) / np.log(self.size_step)) + 1
        rough = [self._best_place(details, widest / self.size_step**step) for step in range(sizes)]
        peaks = [each for n, each in enumerate(rough) if each == max(rough[max(n - 1, 0) : n + 2])]
        highest = sorted(peaks)[-LOOKED_AT_AGAIN:]
        likeliest = [each for each in highest if each.correlation > ROUGH_CORRELATION]
        return max((self._evidence_at(details[0], place) for place in likeliest), default=0)

    def _scaled_detail(self, width: int) -> Values:
        size = width, max(round(width * self.shape), 1)
        return _detail(cv2.resize(self.grey, size, interpolation=cv2.INTER_AREA))

    def _best_place(self, details: list[Values], width: float) -> _Match:
        level = 0
        while level + 1 < len(details) and self._is_large(width / 2**level):
            level += 1
        sought = self._detail_at(round(width / 2**level))
        correlation, (left, top) = _best_correlation(details[level], sought)
        middle = (left + sought.shape[1] / 2) * 2**level, (top + sought.shape[0] / 2) * 2**level
        return _Match(correlation, width, middle)

    def _is_large(self, width: float) -> bool:
        shorter_side = min(width, width * self.shape)
        return width**2 * self.shape > ROUGH_PIXELS and shorter_side >= 2 * LEAST_CUT_OUT_SIDE

    def _evidence_at(self, detail: Values, place: _Match) -> float:
        """The evidence near a rough place. Slopes across and down must both agree, as any two long edges correlate."""
        sides = place.width, place.width * self.shape
        reach = [side * self.size_step / 2 + CUT_OUT_MARGIN for side in sides]
        columns, rows = (
            slice(max(int(middle - half), 0), int(middle + half))
            for middle, half in zip(place.middle, reach, strict=True)
        )
        part, width = detail[rows, columns], round(place.width)
        best_at = cache(lambda width: _best_correlation(part, self._detail_at(width)))
        for share in FINER_STEPS:
            step = max(round(share * width), 1)
            width = max((width - step, width, width + step), key=best_at)
        sought, (correlation, (left, top)) = self._detail_at(width), best_at(width)
        if correlation <= 0:
            return 0
        found = part[top : top + sought.shape[0], left : left + sought.shape[1]]
        slopes = ((np.diff(found, axis=axis), np.diff(sought, axis=axis)) for axis in (0, 1))
        weakest = min(_best_correlation(*pair)[0] for pair in slopes)
        return weakest - CHANCE / float(np.sqrt(sought.size))


def _grey(picture: Picture) -> Values:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.float32)


def _detail(grey: Values) -> Values:
    """A picture's difference of Gaussians, plus a faint fixed pattern so that a flat part correlates with nothing."""
    fine, coarse = (cv2.GaussianBlur(grey, (0, 0), blur) for blur in (CUT_OUT_BLUR, COARSE_BLUR))
    detail: Values = fine - coarse
    detail[::2, ::2] += FAINT_PATTERN
    return detail


def _best_correlation(detail: Values, sought: Values) -> tuple[float, tuple[int, int]]:
    if detail.shape[0] < sought.shape[0] or detail.shape[1] < sought.shape[1]:
        return 0, (0, 0)
    _, best, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(detail, sought, cv2.TM_CCORR_NORMED))
    return best, (left, top)
