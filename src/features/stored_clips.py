"""A video's clips in the cache, cut and scaled already, so that a loader has only to fetch them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from ..core.cache.entries import Entry
from ..core.cache.packing import Packed, pack_rows
from ..video.borders import Frames
from ..video.proxies import ENCODING, PROXY_FPS, read_proxy
from ..video.writer import write_video
from .devices import start_cuda_before_decord

Decode = Callable[[], Iterable[Frames]]

CLIP_ENCODING = ENCODING | {"crf": "18", "sc_threshold": "0"}


@dataclass(frozen=True)
class RawClips:
    """Clips as a memory-mapped array (clips, frames, side, side, 3)."""

    array: Packed

    @classmethod
    def of(cls, key: object, clips: int, decode: Decode) -> Self:
        return cls(pack_rows(key, clips, decode))

    def __getitem__(self, clip: int) -> Frames:
        frames: Frames = self.array.open()[clip]
        return frames


@dataclass(frozen=True)
class CompressedClips:
    """Clips as one H.264 file, for decord. Each clip begins with a key frame."""

    path: Path
    frames: int

    @classmethod
    def of(cls, key: object, frames: int, decode: Decode) -> Self:
        options = CLIP_ENCODING | {"g": str(frames)}

        def write(path: Path) -> None:
            write_video(path, chain.from_iterable(decode()), PROXY_FPS, **options)

        return cls(Entry("proxies", (key, options), ".mp4").leased(write), frames)

    def __getitem__(self, clip: int) -> Frames:
        start_cuda_before_decord()
        return read_proxy(self.path, clip * self.frames + np.arange(self.frames))


StoredClips = RawClips | CompressedClips
