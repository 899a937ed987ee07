"""The frames that are on screen at regular moments."""

from collections.abc import Iterator
from itertools import count

from .frames import Frame
from .reader import VideoReader


def sample_frames(reader: VideoReader, rate: float) -> Iterator[Frame]:
    """Sample n is the frame shown at (n + 0.5) / rate seconds. The shortest video gives one sample."""
    moments_s = ((number + 0.5) / rate for number in count())
    frames = reader.frames()
    shown, due_s = next(frames), next(moments_s)
    for frame in frames:
        while frame.time_s > due_s:
            yield shown
            due_s = next(moments_s)
        shown = frame
    while due_s < max(reader.info.duration_s, 1 / rate):
        yield shown
        due_s = next(moments_s)
