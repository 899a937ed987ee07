"""One video of a pair that is being checked, and how ranges of its frames become times."""

from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from ...core.vectors import Values
from ...features.views import WHOLE
from ...library.comparisons import Segment
from ...library.frame_features import FrameFeatures, unmarked_runs
from ...video import sampling
from .grey_frames import GREY_FPS, GreyFrames
from .ranges import Range
from .timing import Numbers

FRAMES_A_SAMPLE = GREY_FPS // sampling.SAMPLES_PER_S
SAME_PLACE = 0.5  # a correlation of two frames
NEARLY_ALL = 0.8
JOINT = 4  # frames, by which the end of a range may be off


@dataclass
class Side:
    """One video of a pair. `covered` marks the frames that have been found in the other video."""

    features: FrameFeatures
    grey: GreyFrames
    covered: NDArray[np.bool_] = field(init=False)

    def __post_init__(self) -> None:
        self.covered = np.zeros(len(self.grey), bool)

    def left(self) -> list[range]:
        """The runs of frames that are not covered."""
        return unmarked_runs(self.covered)

    def frames(self, start_s: float, end_s: float) -> Numbers:
        """The numbers of the frames between these times: at least one."""
        first = min(round(start_s * GREY_FPS), len(self.grey) - 1)
        return np.arange(first, np.clip(round(end_s * GREY_FPS), first + 1, len(self.grey)))

    def vectors_at(self, frames: Numbers) -> Values:
        samples = (frames // FRAMES_A_SAMPLE).clip(0, len(self.features.codes) - 1)
        vectors: Values = self.features.vectors[samples, WHOLE]
        return vectors

    def is_nearly_all(self, frames: Numbers) -> bool:
        return len(frames) >= NEARLY_ALL * int(self.features.shown.sum()) * FRAMES_A_SAMPLE

    def stays_in_place(self, frames: Numbers) -> bool:
        """Whether the same place is still shown a second before these frames, or a second after."""
        pairs = (frames[0], frames[0] - GREY_FPS), (frames[-1], frames[-1] + GREY_FPS)
        return any(self._are_alike(own, other) for own, other in pairs if 0 <= other < len(self.grey))

    def runs_into_covered(self, frames: Numbers) -> bool:
        """Whether the footage goes on from these frames into covered ones, with no cut between."""
        for own, direction in ((frames[0], -1), (frames[-1], 1)):
            way = (own + direction * np.arange(-JOINT, JOINT + 1)).clip(0, len(self.grey) - 1)
            if self.covered[way[-1]] and all(self._are_alike(*pair) for pair in pairwise(way)):
                return True
        return False

    def _are_alike(self, one: int, other: int) -> bool:
        pictures = (self.grey.frame(int(number), True) for number in (one, other))
        return bool(cv2.matchTemplate(*pictures, cv2.TM_CCOEFF_NORMED).item() > SAME_PLACE)


def segment_of(found: Range, step: int, a: GreyFrames, b: GreyFrames) -> Segment:
    """A range as times. It reaches half a step past its outer frames, or to a video's end if that is within a step."""
    first, last = np.add(found.first, 0.5), np.add(found.last, 0.5)
    pace = (last - first) / (last - first)[0] if (last > first).all() else np.ones(2)
    durations_s = np.array([a.duration_s, b.duration_s])
    rooms = (first / pace).min(), ((durations_s * GREY_FPS - last) / pace).min()
    before, after = (room if room <= step + 1 else step / 2 for room in rooms)
    starts_s, ends_s = (first - before * pace) / GREY_FPS, (last + after * pace) / GREY_FPS
    starts_s = np.where(starts_s < 1 / GREY_FPS, 0, starts_s.round(2))
    ends_s = np.where(ends_s > durations_s - 1 / GREY_FPS, durations_s, ends_s.round(2))
    return Segment(*np.column_stack([starts_s, ends_s]).ravel().tolist())
