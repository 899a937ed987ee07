"""What clips are cut from: a video, a folder of frames, or a proxy. Each gives its frames at any moments."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays, cached
from ..core.files import digest, file_digest, stamp_of
from .borders import Frames
from .frames import Frame, Picture
from .info import VideoInfo
from .pictures import read_picture, resize
from .proxies import (
    LONGEST_PROXY_SHAPE,
    PROXY_FPS,
    proxy_duration_s,
    proxy_of,
    proxy_of_pictures,
    read_proxy,
    scaled_size,
)
from .reader import Fidelity
from .sampling import MomentStream
from .scan import Recorder, scan
from .source import Video

Moments = NDArray[np.float64]  # (clips, frames), in seconds; no clip begins before the one above it has ended


@dataclass(frozen=True)
class Footage:
    """A source of clips. `digest` names its content."""

    digest: str
    duration_s: float

    def clips(self, moments_s: Moments, short_side: int) -> Iterator[Frames]:
        """Each clip's frames in their true shape, scaled down to about `short_side` if they are larger."""
        raise NotImplementedError

    def small_proxy(self) -> ProxyFootage:
        """A copy of 128 pixels at 10 frames a second, whatever the footage has."""
        raise NotImplementedError


@dataclass(frozen=True)
class ProxyFootage(Footage):
    path: Path

    @classmethod
    def at(cls, path: Path, content: str) -> Self:
        return cls(content, proxy_duration_s(path), path)

    def clips(self, moments_s: Moments, short_side: int) -> Iterator[Frames]:
        return (read_proxy(self.path, (clip * PROXY_FPS).astype(np.int64)) for clip in moments_s)


def _no_larger(width: int, height: int, short_side: int) -> tuple[int, int]:
    return scaled_size((width, height), max(min(short_side, width, height), 2))


class _Length(Recorder):
    """Records only a video's info. It asks for no frame, so most files are read through and not decoded."""

    every_frame = False

    def __init__(self) -> None:
        super().__init__("length")

    def wants(self, start_s: float, end_s: float) -> bool:
        return False

    def arrays(self) -> Arrays:
        return {}


@dataclass(frozen=True)
class VideoFootage(Footage):
    video: Video
    info: VideoInfo

    @classmethod
    def of(cls, video: Video) -> Self:
        info = VideoInfo.from_arrays(scan(video, _Length()).arrays)
        without_scans = replace(video, scanned={})  # each holds a file open
        return cls(video.digest, info.duration_s, without_scans, info)

    def clips(self, moments_s: Moments, short_side: int) -> Iterator[Frames]:
        size = _no_larger(self.info.width, self.info.height, short_side)

        def scaled(frame: Frame) -> Picture:
            return frame.picture(*size)

        in_order = np.sort(moments_s, axis=1)
        stream = MomentStream(self.video, scaled, Fidelity.FINE, in_order.ravel())
        for number, pictures in enumerate(batched(stream, moments_s.shape[1])):
            yield np.stack(pictures)[in_order[number].searchsorted(moments_s[number])]

    def small_proxy(self) -> ProxyFootage:
        return ProxyFootage.at(proxy_of(self.video), self.digest)


@dataclass(frozen=True)
class PictureFootage(Footage):
    """Footage with a file for each frame. Their rate is unknown, and is taken to be `PROXY_FPS`."""

    paths: Sequence[Path]

    @classmethod
    def of(cls, paths: Sequence[Path]) -> Self:
        def name_content() -> Arrays:
            return {"digest": np.array(digest([file_digest(path) for path in paths]))}

        stamps = [(path.resolve(), stamp_of(path)) for path in paths]
        return cls(str(cached(("pictures", stamps), name_content)["digest"]), len(paths) / PROXY_FPS, paths)

    def clips(self, moments_s: Moments, short_side: int) -> Iterator[Frames]:
        for numbers in (moments_s * PROXY_FPS).astype(int).clip(max=len(self.paths) - 1):
            longest = LONGEST_PROXY_SHAPE * short_side
            pictures = [read_picture(self.paths[number], longest) for number in numbers]
            height, width = pictures[0].shape[:2]
            size = _no_larger(width, height, short_side)
            yield np.stack([resize(picture, *size) for picture in pictures])

    def small_proxy(self) -> ProxyFootage:
        path = proxy_of_pictures(self.paths)
        return ProxyFootage.at(path, file_digest(path))
