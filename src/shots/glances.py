"""The frames that the detector looks at: about as many a second as it was trained on, whatever a video's rate."""

from collections import deque
from itertools import islice, pairwise

import numpy as np

from ..video.frames import Frame, Picture
from .blends import halfway

LEAST_GLANCE_STEP_S = 1 / 36  # so every frame at 30 a second, and every other one at 50 or 60
REMEMBERED = 1024  # enough for the detector's delay, and a dissolve of half a minute
GLANCE_MARGIN = 2


class Glances:
    """Picks and numbers the frames that the detector sees, and notes where a cut before each lies among all frames.

    Attributes:
        frames: each one's number among all frames.
        jumps: for each, the frame since the one before at which the picture changes most.
    """

    def __init__(self) -> None:
        self.frames, self.jumps = list[int](), list[int]()
        self._recent: deque[Picture] = deque(maxlen=REMEMBERED)
        self._since: list[Picture] = []
        self._latest_s = -np.inf

    def takes(self, frame: Frame, thumbnail: Picture) -> bool:
        """Whether the detector should look at this frame, which is then recorded. Call it for every frame in turn."""
        self._since.append(thumbnail)
        if frame.time_s - self._latest_s < LEAST_GLANCE_STEP_S:
            return False
        jump = frame.index
        if len(self._since) > 2:
            steps = [np.abs(one.astype(np.int16) - other).sum() for one, other in pairwise(self._since)]
            jump = self.frames[-1] + 1 + int(np.argmax(steps))
        self.frames.append(frame.index)
        self.jumps.append(jump)
        self._recent.append(thumbnail)
        self._since, self._latest_s = [thumbnail], frame.time_s
        return True

    def halfway(self, first: int, end: int, meets_blank: bool) -> tuple[int, str] | None:
        """`blends.halfway` of these frames and a few on each side, as the net may miss a transition's faint ends."""
        forgotten = len(self.frames) - len(self._recent)
        start = max(first - GLANCE_MARGIN, forgotten)
        thumbnails = list(islice(self._recent, start - forgotten, end + GLANCE_MARGIN - forgotten))
        found = halfway(thumbnails, meets_blank)
        return (start + found[0], found[1]) if found else None
