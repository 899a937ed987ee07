"""Stills: small pictures that a scan keeps, so that models need not decode the video again.

A still is a JPEG whether or not it comes from the cache, so results do not depend on what ran before.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.cache.archives import Archive, Arrays
from ..core.cache.folder import Kind
from ..core.files import digest
from .frames import Frame, Picture
from .pictures import from_jpeg, resize, to_jpeg
from .reader import Fidelity
from .sampling import SAMPLES_PER_S, Sampler
from .scan import Recorder, scan
from .source import Video

SIDE, QUALITY = 224, 98  # enough for the usual backbones, and for SigLIP
SAMPLE_SIDE, SAMPLE_QUALITY = 160, 95  # the default backbone's size


@dataclass(frozen=True, slots=True)
class Still:
    time_s: float
    archive: Archive
    number: int

    def jpeg(self) -> bytes:
        return self.archive.read(f"{self.number}.jpg")

    def picture(self, size: tuple[int, int] | None = None) -> Picture:
        """The still's pixels, as they were kept or stretched to a width and a height."""
        picture = from_jpeg(self.jpeg())
        return resize(picture, *size, sharp=True) if size else picture


def stills_in(archive: Archive) -> list[Still]:
    """What a `StillRecorder` kept, in time order."""
    times_s = archive.arrays["still_s"].tolist()
    return [Still(time_s, archive, number) for number, time_s in enumerate(times_s)]


class StillRecorder(Recorder):
    """A recorder that keeps some of the frames."""

    kind: ClassVar[Kind] = "stills"
    side, quality = SIDE, QUALITY

    def __init__(self, *settings: object) -> None:
        super().__init__(*settings, self.side, self.quality)
        self.kept_s: list[float] = []

    def keep(self, frame: Frame) -> None:
        self.writer.add(f"{len(self.kept_s)}.jpg", self.encode(frame))
        self.kept_s.append(frame.time_s)

    def encode(self, frame: Frame) -> bytes:
        """A frame as a JPEG, squeezed into a square, which is how models take their pictures."""
        picture = frame.picture(min(frame.display.width, self.side), min(frame.display.height, self.side))
        return to_jpeg(picture, self.quality)

    def arrays(self) -> Arrays:
        return {"still_s": np.array(self.kept_s)}


class SampleRecorder(Sampler, StillRecorder):
    """Keeps each frame that the sampler takes, once."""

    side, quality = SAMPLE_SIDE, SAMPLE_QUALITY

    def __init__(self, rate: float = SAMPLES_PER_S) -> None:
        super().__init__("samples", float(rate))
        self.rate = rate

    def take(self, frame: Frame, repeats: int) -> None:
        self.keep(frame)


class Picker(StillRecorder):
    """Keeps the frames that are shown at given times, in their true shape.

    Args:
        longest: frames are scaled down until no side is longer.
    """

    every_frame, fidelity = False, Fidelity.EXACT

    def __init__(self, times_s: Iterable[float], longest: int, quality: int = QUALITY) -> None:
        self.times_s, self.side, self.quality = sorted(set(times_s)), longest, quality
        super().__init__("picked", digest(self.times_s))

    def wants(self, start_s: float, end_s: float) -> bool:
        return bisect_left(self.times_s, start_s) < bisect_left(self.times_s, end_s)

    def see(self, frame: Frame) -> None:
        if self.wants(frame.time_s, frame.end_s):
            self.keep(frame)

    def encode(self, frame: Frame) -> bytes:
        return to_jpeg(frame.fitted(self.side), self.quality)


def stills_at(archive: Archive, times_s: Iterable[float]) -> list[Still]:
    """For each time, the latest still that does not come after it."""
    stills = stills_in(archive)
    return [stills[number - 1] for number in archive.arrays["still_s"].searchsorted(list(times_s), "right")]


def pick(video: Video, times_s: Sequence[float], longest: int, quality: int = QUALITY) -> list[Still]:
    """The frames shown at these times, larger than other stills are. Only what they need is decoded."""
    archive = scan(video, Picker(times_s, longest, quality))
    return stills_at(archive, times_s)


def squares(video: Video, stills: Sequence[Still], side: int) -> Iterable[Picture]:
    """A model's input for each still. For a model that takes more than a still has, frames are read again."""
    if side > SIDE:
        stills = pick(video, [still.time_s for still in stills], longest=2 * side)
    return (still.picture((side, side)) for still in stills)
