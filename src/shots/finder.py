"""The shot detector as a consumer of the scan, and the shots with their stills that other jobs start from."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Archive, Arrays
from ..video.frames import Frame
from ..video.reader import VideoInfo
from ..video.scan import Recorder, scan
from ..video.source import Video
from ..video.stills import SampleRecorder, Still, StillRecorder, stills_at
from . import cues
from .boundaries import SHORTEST_SHOT, FrameLabel, FrameLabeller, Score
from .detector import FrameScorer, ShotNet

VERSION = 1  # of the steps from cues to shots and their stills
KEY_FRAMES = 3
LONGEST_STRETCH_S = 4.0
MOST_HELD = 12  # frames of one stretch


@dataclass
class _OpenStretch:
    """Holds evenly spaced frames of a stretch whose end is not known, by halving them as it grows."""

    start_frame: int
    held: list[Frame] = field(default_factory=list)
    offered: int = 0
    stride: int = 1

    def offer(self, frame: Frame) -> None:
        if self.offered % self.stride == 0:
            self.held.append(frame)
        self.offered += 1
        if len(self.held) > MOST_HELD:
            self.held, self.stride = self.held[::2], 2 * self.stride

    def key_frames(self) -> list[Frame]:
        """The middles of `KEY_FRAMES` equal parts. A very short stretch repeats a frame."""
        return [self.held[len(self.held) * (2 * part + 1) // (2 * KEY_FRAMES)] for part in range(KEY_FRAMES)]


class ShotFinder(StillRecorder):
    """Finds the shots, cuts them into stretches of a few seconds, and keeps each stretch's key frames.

    The detector looks ahead, so frames wait for their labels. Every third one is enough to give each
    shot a frame, and only those that are kept are scaled.
    """

    with_thumbnails = True

    def __init__(self, net: ShotNet | None = None) -> None:
        net = net or ShotNet.shipped()
        super().__init__("shots", VERSION, cues.VERSION, net.key, KEY_FRAMES, LONGEST_STRETCH_S)
        self.scorer, self.labeller = FrameScorer(net), FrameLabeller()
        self.times_s, self.clean, self.starts = list[float](), list[bool](), [0]
        self.stretch_starts, self.key_frames = list[int](), list[list[int]]()
        self.waiting: deque[Frame] = deque()
        self.stretch = _OpenStretch(0)

    def see(self, frame: Frame) -> None:
        self.times_s.append(frame.time_s)
        if frame.index % SHORTEST_SHOT == 0:
            self.waiting.append(frame)
            self.latest = frame
        assert frame.thumbnail is not None
        self._label(self.scorer.add(frame.thumbnail))

    def finish(self, info: VideoInfo) -> None:
        super().finish(info)
        self._label(self.scorer.finish())
        for label in self.labeller.finish():
            self._place(label)
        if not self.stretch.held:  # the whole video is one transition
            self.stretch.offer(self.latest)
        self._next_stretch(info.frames)

    def _label(self, scores: list[Score]) -> None:
        for score in scores:
            for label in self.labeller.add(score):
                self._place(label)

    def _place(self, label: FrameLabel) -> None:
        if label.starts is not None:
            self.starts.append(label.starts)
            self._next_stretch(label.starts)
        if len(self.clean) % SHORTEST_SHOT == 0:
            frame = self.waiting.popleft()
            if label.clean:
                length_s = frame.time_s - self.times_s[self.stretch.start_frame]
                if self.stretch.held and length_s >= LONGEST_STRETCH_S:
                    self._next_stretch(frame.index)
                self.stretch.offer(frame)
        self.clean.append(label.clean)

    def _next_stretch(self, start_frame: int) -> None:
        frames = self.stretch.key_frames()
        for frame in {frame.index: frame for frame in frames}.values():
            self.keep(frame)
        self.stretch_starts.append(self.stretch.start_frame)
        self.key_frames.append([frame.index for frame in frames])
        self.stretch = _OpenStretch(start_frame)

    def arrays(self) -> Arrays:
        names = "times_s", "clean", "starts", "stretch_starts", "key_frames"
        return super().arrays() | {name: np.array(getattr(self, name)) for name in names}


@dataclass(frozen=True)
class FoundShots:
    """A video's shots. Key frames are from outside the transitions.

    Attributes:
        times_s: (frames,), each frame's time.
        clean: (frames,), false inside a gradual transition.
        starts: (shots,), each shot's first frame.
        stretch_starts: (stretches,), each stretch's first frame.
        stretch_key_frames: (stretches, KEY_FRAMES).
    """

    info: VideoInfo
    times_s: NDArray[np.float64]
    clean: NDArray[np.bool_]
    starts: NDArray[np.int64]
    stretch_starts: NDArray[np.int64]
    stretch_key_frames: NDArray[np.int64]
    archive: Archive

    def spans_s(self) -> list[tuple[float, float]]:
        return list(pairwise([*self.times_s[self.starts].tolist(), self.info.duration_s]))

    def key_frames(self) -> NDArray[np.int64]:
        """(shots, KEY_FRAMES): of each shot's stretches' key frames, those nearest the middles of equal parts."""
        middles = (np.arange(KEY_FRAMES) + 0.5) / KEY_FRAMES
        chosen = []
        by_shot = np.split(self.stretch_key_frames, self.stretch_starts.searchsorted(self.starts[1:]))
        for stretches, (start, end) in zip(by_shot, pairwise([*self.starts, self.info.frames]), strict=True):
            kept, ideal = stretches.ravel(), start + (end - start) * middles
            chosen.append(kept if len(stretches) == 1 else kept[np.abs(kept - ideal[:, None]).argmin(1)])
        return np.stack(chosen)

    def stills(self, key_frames: NDArray[np.int64]) -> list[Still]:
        """A still for each of these key frames, row by row."""
        return stills_at(self.archive, self.times_s[key_frames.ravel()].tolist())


def shots_key(net: ShotNet | None = None) -> object:
    """All that `find_shots` depends on, besides the video."""
    return ShotFinder(net).key


def find_shots(video: Video, net: ShotNet | None = None, *others: Recorder) -> FoundShots:
    """Find the shots, unless that has been done.

    Args:
        others: recorders that share the decode, if there is one. Samples are always recorded, so that
            summarizing the video later needs none.
    """
    found = scan(video, ShotFinder(net), also=[SampleRecorder(), *others])
    columns = (found.arrays[name] for name in ("times_s", "clean", "starts", "stretch_starts", "key_frames"))
    times_s, clean, starts, stretch_starts, key_frames = columns
    return FoundShots(
        VideoInfo.from_arrays(found.arrays), times_s, clean, starts, stretch_starts, key_frames, found
    )
