"""The shot detector as a consumer of the scan, and the shots with their stills that other jobs start from."""

from collections import deque
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Archive, Arrays
from ..core.spans import Span
from ..video.frames import Frame
from ..video.info import VideoInfo
from ..video.pictures import colour_histogram
from ..video.scan import Recorder, scan
from ..video.source import Video
from ..video.stills import SampleRecorder, Still, StillRecorder, stills_at, stills_in
from . import cues
from .boundaries import SHORTEST_SHOT, FrameLabel, FrameLabeller, Score, Transition
from .detector import FrameScorer
from .fragments import join_fragments
from .glances import Glances
from .settings import ShotSettings

VERSION = 2  # of the steps from cues to shots and their stills
KEY_FRAMES = 3
ROUNDING_S = 1e-5
LONGEST_STRETCH_S = 4.0
MOST_HELD = 12  # frames of one stretch
SAME_COLOURS = 0.6  # the share of two pictures' histograms that overlaps, within one shot
# A `Transition`, with frames numbered among all.
TRANSITION = np.dtype([("start", "i8"), ("first", "i8"), ("end", "i8"), ("kind", "U8"), ("score", "f8")])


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

    The detector looks ahead, so frames wait for their labels. Every third glance is enough to give each
    shot a frame, and only those that are kept are scaled.
    """

    def __init__(self, settings: ShotSettings | None = None) -> None:
        self.settings = settings = settings or ShotSettings()
        super().__init__("shots", VERSION, cues.VERSION, settings.key, KEY_FRAMES, LONGEST_STRETCH_S)
        self.with_thumbnails = settings.region is None
        self.glances, self.scorer = Glances(), FrameScorer(settings.net)
        self.labeller = FrameLabeller(settings.sensitivity, self.glances.halfway)
        self.times_s, self.transitions = list[float](), list[Transition]()
        self.clean, self.blank = list[bool](), list[bool]()  # of each glance
        self.stretch_starts, self.key_frames = list[int](), list[list[int]]()
        self.waiting: deque[Frame] = deque()
        self.stretch = _OpenStretch(0)

    def see(self, frame: Frame) -> None:
        self.times_s.append(frame.time_s)
        if self.glances.takes(frame, thumbnail := self.settings.thumbnail_of(frame)):
            if (len(self.glances.frames) - 1) % SHORTEST_SHOT == 0:
                self.waiting.append(frame)
                self.latest = frame
            self._label(self.scorer.add(thumbnail))

    def finish(self, info: VideoInfo) -> None:
        super().finish(info)
        self._label(self.scorer.finish())
        for label in self.labeller.finish():
            self._place(label)
        if not self.stretch.held:  # the whole video is one transition
            self.stretch.offer(self.latest)
        self._next_stretch(info.frames)
        self._drop_closing_fade()

    def _label(self, scores: list[Score]) -> None:
        for score in scores:
            time_s = self.times_s[self.glances.frames[len(self.blank)]]
            self.blank.append(score[-1])
            for label in self.labeller.add(score, time_s):
                self._place(label)

    def _place(self, label: FrameLabel) -> None:
        if label.after:
            self.transitions.append(label.after)
            self._next_stretch(self.glances.jumps[label.after.start])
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

    def _drop_closing_fade(self) -> None:
        """Remove a fade that ends the video. The black after it, however long, belongs to the last shot."""
        if self.transitions and (last := self.transitions[-1]).kind == "fade" and all(self.blank[last.end :]):
            self.transitions.pop()
            kept = self.stretch_starts.index(self.glances.jumps[last.start])
            del self.stretch_starts[kept:], self.key_frames[kept:]
            self.clean[last.end :] = [False] * (len(self.clean) - last.end)

    def arrays(self) -> Arrays:
        jumps = self.glances.jumps
        transitions = [
            (jumps[each.start], jumps[each.first], jumps[each.end], each.kind, each.score)
            for each in self.transitions
        ]
        glance_of = np.searchsorted(self.glances.frames, np.arange(len(self.times_s)), "right") - 1
        return super().arrays() | {
            "times_s": np.array(self.times_s),
            "clean": np.array(self.clean)[glance_of],
            "transitions": np.array(transitions, TRANSITION),
            "stretch_starts": np.array(self.stretch_starts),
            "stretch_key_frames": np.array(self.key_frames),
        }


@dataclass(frozen=True)
class FoundShots:
    """A video's shots. Key frames are from outside the transitions.

    Attributes:
        times_s: (frames,), each frame's time.
        clean: (frames,), false inside a gradual transition.
        transitions: (shots - 1,), of the type `TRANSITION`.
        stretch_starts: (stretches,), each stretch's first frame.
        stretch_key_frames: (stretches, KEY_FRAMES).
    """

    info: VideoInfo
    times_s: NDArray[np.float64]
    clean: NDArray[np.bool_]
    transitions: NDArray[np.void]
    stretch_starts: NDArray[np.int64]
    stretch_key_frames: NDArray[np.int64]
    archive: Archive

    @property
    def starts(self) -> NDArray[np.int64]:
        """(shots,): each shot's first frame."""
        return np.append(0, self.transitions["start"])

    def without_short_shots(self, shortest_s: float) -> Self:
        durations_s, scores = np.diff(self.spans_s())[:, 0], self.transitions["score"]
        left = join_fragments(range(1, len(durations_s)), scores, durations_s, shortest_s - ROUNDING_S)
        return replace(self, transitions=self.transitions[[start - 1 for start in left]])

    def without_cuts_of_damage(self) -> Self:
        """The shots without the jumps that damage makes, unless the picture resumes on something else."""
        starts_s, is_kept = self.times_s[self.starts[1:]], np.ones(len(self.transitions), bool)
        for stretch in self.info.damage:
            within = np.flatnonzero((starts_s >= stretch.start_s) & (starts_s <= stretch.end_s))
            is_kept[within] = False
            is_kept[within[-1:]] = len(within) and self._differs_across(stretch)
        return replace(self, transitions=self.transitions[is_kept])

    def _differs_across(self, stretch: Span) -> bool:
        stills = stills_in(self.archive)
        before = [still for still in stills if still.time_s < stretch.start_s] or stills[:1]
        after = [still for still in stills if still.time_s >= stretch.end_s] or stills[-1:]
        colours = [colour_histogram(still.picture()) for still in (before[-1], after[0])]
        return bool(np.minimum(*colours).sum() < SAME_COLOURS)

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


def shots_key(settings: ShotSettings | None = None) -> object:
    """All that `find_shots` depends on, besides the video."""
    return ShotFinder(settings).key


def find_shots(video: Video, settings: ShotSettings | None = None, *others: Recorder) -> FoundShots:
    """Find the shots, unless that has been done.

    Args:
        others: recorders that share the decode, if there is one. Samples are always recorded, so that
            summarizing the video later needs none.
    """
    found = scan(video, ShotFinder(settings), also=[SampleRecorder(), *others])
    names = "times_s", "clean", "transitions", "stretch_starts", "stretch_key_frames"
    arrays = {name: found.arrays[name] for name in names}
    return FoundShots(VideoInfo.from_arrays(found.arrays), archive=found, **arrays).without_cuts_of_damage()
