"""The frames that are on screen at regular moments."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import closing
from math import ceil

import numpy as np
from numpy.typing import NDArray

from ..core.cache.digests import check_unchanged
from .frames import Frame
from .info import VideoInfo
from .reader import Fidelity
from .scan import Consumer, feeding
from .source import Video

SAMPLES_PER_S = 2  # samples a second, unless another rate is given


class Sampler(Consumer):
    """Takes frames at a steady rate: sample n is shown at (n + 0.5) / rate seconds. The shortest video gives one."""

    every_frame = False
    rate: float = SAMPLES_PER_S
    _unused_first: Frame | None = None

    def take(self, frame: Frame, repeats: int) -> None:
        """Receive a frame that is shown at some of the sampled moments, and the number of those."""
        raise NotImplementedError

    def _moments(self, start_s: float, end_s: float) -> int:
        return ceil(end_s * self.rate - 0.5) - ceil(start_s * self.rate - 0.5)

    def wants(self, start_s: float, end_s: float) -> bool:
        return self._moments(start_s, end_s) > 0

    def see(self, frame: Frame) -> None:
        if repeats := self._moments(frame.time_s, frame.end_s):
            self._unused_first = None
            self.take(frame, repeats)
        elif frame.index == 0:
            self._unused_first = frame

    def finish(self, info: VideoInfo) -> None:
        super().finish(info)
        if self._unused_first:
            self.take(self._unused_first, 1)


class SampleStream[Sample](Sampler):
    """What `make` gives for each sample, while the video decodes. Nothing is kept, and so nothing compressed."""

    def __init__(
        self, video: Video, make: Callable[[Frame], Sample], fidelity: Fidelity, rate: float = SAMPLES_PER_S
    ) -> None:
        self.video, self.make, self.fidelity, self.rate = video, make, fidelity, rate
        self._ready: list[Sample] = []

    def take(self, frame: Frame, repeats: int) -> None:
        self._ready += [self.make(frame)] * repeats

    def __iter__(self) -> Iterator[Sample]:
        with closing(feeding(self.video.path, [self])) as pauses:
            for _ in pauses:
                ready, self._ready = self._ready, []
                yield from ready
        check_unchanged(self.video.path, self.video.stamp)
        self.video.warn_of_damage(self.info)


class MomentStream[Sample](SampleStream[Sample]):
    """A sample for each of `moments_s`, which rise. Those past the end repeat the last sample."""

    def __init__(
        self,
        video: Video,
        make: Callable[[Frame], Sample],
        fidelity: Fidelity,
        moments_s: NDArray[np.float64],
    ) -> None:
        super().__init__(video, make, fidelity)
        self.moments_s, self._taken = moments_s.tolist(), 0

    def _moments(self, start_s: float, end_s: float) -> int:
        return bisect_left(self.moments_s, end_s) - bisect_left(self.moments_s, start_s)

    def take(self, frame: Frame, repeats: int) -> None:
        super().take(frame, repeats)
        self._last, self._taken = self._ready[-1], self._taken + repeats

    def finish(self, info: VideoInfo) -> None:
        super().finish(info)
        self._ready += [self._last] * (len(self.moments_s) - self._taken)
