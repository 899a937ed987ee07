"""Shots, each with a few of its frames, while a video is still being decoded."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from ..core.threads import run_ahead
from ..nets.transition_numpy import Weights
from ..video.frames import THUMBNAIL, Frame, Picture
from .boundaries import SHORTEST_SHOT, FrameLabel, label_frames
from .detector import frame_scores

MOST_HELD = 12  # frames of one shot


@dataclass(frozen=True, slots=True)
class Moment:
    """A frame and, where motion is wanted, the frame before it."""

    frame: Frame
    previous: Frame


@dataclass
class OpenShot:
    """Holds evenly spaced frames of a shot whose end is not known, by halving them as it grows."""

    start_frame: int
    start_s: float
    held: list[Moment] = field(default_factory=list)
    offered: int = 0
    stride: int = 1

    def offer(self, moment: Moment) -> None:
        if self.offered % self.stride == 0:
            self.held.append(moment)
        self.offered += 1
        if len(self.held) > MOST_HELD:
            self.held, self.stride = self.held[::2], 2 * self.stride

    def key_moments(self, count: int) -> list[Moment]:
        """The middles of `count` equal parts. A very short shot repeats a frame."""
        return [self.held[len(self.held) * (2 * part + 1) // (2 * count)] for part in range(count)]


def stream_shots(
    frames: Iterable[Frame], weights: Weights, with_motion: bool = False, longest_s: float = float("inf")
) -> Iterator[OpenShot]:
    """Yield each shot as it ends, with frames from outside its transitions.

    The detector looks ahead, so frames wait for their verdict. Every third one is enough to give each
    shot a frame, and is converted to RGB only if it is chosen.

    Args:
        longest_s: a shot is yielded in stretches of this length.
    """
    times_s: list[float] = []
    waiting: deque[Moment] = deque()

    def thumbnails() -> Iterator[Picture]:
        previous = None
        for frame in frames:
            times_s.append(frame.time_s)
            if frame.index % SHORTEST_SHOT == 0:
                waiting.append(Moment(frame, previous or frame))
            previous = frame if with_motion else None
            yield frame.picture(*THUMBNAIL)

    def verdicts() -> Iterator[FrameLabel]:
        """Decoding goes on in a thread of its own while a block of frames is scored."""
        remaining = thumbnails()
        with run_ahead(iter(lambda: list(islice(remaining, 16)), []), depth=3) as bundles:
            yield from label_frames(frame_scores(weights, chain.from_iterable(bundles)))

    shot, moment = OpenShot(0, 0.0), None
    for index, verdict in enumerate(verdicts()):
        if verdict.starts is not None:
            yield shot
            shot = OpenShot(verdict.starts, times_s[verdict.starts])
        if index % SHORTEST_SHOT == 0:
            moment = waiting.popleft()
            if verdict.clean:
                if shot.held and moment.frame.time_s - shot.start_s >= longest_s:
                    yield shot
                    shot = OpenShot(index, moment.frame.time_s)
                shot.offer(moment)
    if moment and not shot.held:  # the whole video is one transition
        shot.offer(moment)
    yield shot
