"""A small picture of each stretch of a video. A library keeps them, and so is searched with its drives away."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..video.frames import Frame, Picture
from ..video.pictures import from_jpeg, to_jpeg
from ..video.reader import Fidelity
from ..video.sampling import SAMPLES_PER_S, SampleStream
from ..video.source import Video
from .views import SOURCE_SIDE

VERSION = 2
KEY_STILL_SIDE, KEY_STILL_QUALITY = 296, 70
COMPARED_SIZE = (24, 14)
# Mean changes of a thumbnail, in levels: from one sample to the next, and since the last still.
CUT_DIFFERENCE, DRIFT = 12, 8
SUDDEN = 2  # a cut changes the picture this many times as much as the step before did
UNRELATED = 0.3  # a correlation, which shows a cut amid fast motion too
SHORTEST_S, DRIFT_EVERY_S, LONGEST_S = 2, 4, 60


@dataclass(frozen=True)
class KeyStills:
    """A video's stills, each for the samples up to the next one's. `jpegs` holds them all, and `ends` divides it."""

    samples: NDArray[np.int64]
    ends: NDArray[np.int64]
    jpegs: bytes

    def pictures(self) -> Iterator[Picture]:
        return (from_jpeg(self.jpegs[start:end]) for start, end in pairwise([0, *self.ends]))

    def as_arrays(self) -> Arrays:
        jpegs = np.frombuffer(self.jpegs, np.uint8)
        return {"still_samples": self.samples, "still_ends": self.ends, "jpegs": jpegs}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["still_samples"], arrays["still_ends"], arrays["jpegs"].tobytes())


class StillChooser:
    """Takes a still at each cut, and every few seconds while the picture drifts."""

    def __init__(self) -> None:
        self._samples: list[int] = []
        self._jpegs: list[bytes] = []
        self._previous = self._kept = np.zeros((*COMPARED_SIZE[::-1], 3), np.uint8)
        self._change = 0.0

    def sample(self, frame: Frame) -> Picture:
        """Judge a sampled frame, and return the small picture that it is judged by, which features are made of too."""
        picture = frame.fitted(SOURCE_SIDE)
        # Averaging is quick only by a whole factor.
        rough = cv2.resize(picture, (4 * COMPARED_SIZE[0], 4 * COMPARED_SIZE[1]))
        thumbnail = cv2.resize(rough, COMPARED_SIZE, interpolation=cv2.INTER_AREA)
        change, drift = (
            cv2.norm(thumbnail, each, cv2.NORM_L1) / thumbnail.size for each in (self._previous, self._kept)
        )
        sample = max(int(np.ceil(frame.time_s * SAMPLES_PER_S - 0.5)), 0)
        waited_s = (sample - self._samples[-1]) / SAMPLES_PER_S if self._samples else LONGEST_S
        is_other = cv2.matchTemplate(thumbnail, self._previous, cv2.TM_CCOEFF_NORMED)[0, 0] < UNRELATED
        is_sudden = change > SUDDEN * self._change
        is_cut = change > CUT_DIFFERENCE and (is_sudden or (is_other and waited_s >= SHORTEST_S))
        if is_cut or waited_s >= (DRIFT_EVERY_S if drift > DRIFT else LONGEST_S):
            self._samples.append(sample)
            self._jpegs.append(to_jpeg(frame.fitted(KEY_STILL_SIDE), KEY_STILL_QUALITY))
            self._kept = thumbnail
        self._previous, self._change = thumbnail, change
        return picture

    def stills(self) -> KeyStills:
        ends = np.cumsum([len(jpeg) for jpeg in self._jpegs], dtype=np.int64)
        return KeyStills(np.array(self._samples, np.int64), ends, b"".join(self._jpegs))


def stills_of(video: Video) -> KeyStills:
    """A video's key stills on their own, without a library's features."""
    chooser = StillChooser()
    for _ in SampleStream(video, chooser.sample, Fidelity.FINE):
        pass
    return chooser.stills()
