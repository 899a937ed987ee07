"""Frames of a range of a proxy, as the copy datamodules give them to a backbone."""

import multiprocessing
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed, pack
from ..video.borders import Frames, content_box
from ..video.pictures import resize
from ..video.proxies import RATE, read_proxy
from .devices import device_name
from .extractor import Extractor
from .runners import embed

SpanS = tuple[float, float]


def equal_parts(start_s: float, end_s: float, longest_s: float) -> list[SpanS]:
    """The fewest that are no longer than `longest_s`."""
    count = max(ceil((end_s - start_s) / longest_s), 1)
    return list(pairwise(np.linspace(start_s, end_s, count + 1).tolist()))


def spread(start_s: float, end_s: float, count: int, rate: float, phase: float = 0.5) -> NDArray[np.int64]:
    """The samples at `count` evenly spaced moments of a range. `phase` shifts them within their spacing."""
    return ((start_s + (end_s - start_s) * (np.arange(count) + phase) / count) * rate).astype(np.int64)


def read_clip(
    proxy: Path, start_s: float, end_s: float, count: int, size: tuple[int, int], phase: float = 0.5
) -> Frames:
    """(count, height, width, 3), without borders."""
    if not multiprocessing.current_process().daemon:  # a loader's worker never uses CUDA
        device_name()  # this starts CUDA, which crashes if decord has been imported before
    frames = read_proxy(proxy, spread(start_s, end_s, count, RATE, phase))
    return np.stack([resize(frame, *size) for frame in content_box(frames).cut(frames)])


@dataclass(frozen=True)
class ClipExtractor(Extractor):
    """What TRN reads: the embeddings of evenly spaced frames."""

    name = "clip"

    frames: int

    def of_spans(self, proxy: Path, spans_s: Sequence[SpanS]) -> Packed:
        """(spans, frames, width)."""

        def compute() -> NDArray[np.float16]:
            size = self.backbone.size, self.backbone.size
            frames = (frame for span in spans_s for frame in read_clip(proxy, *span, self.frames, size))
            return (
                embed(self.backbone.source, frames).reshape(len(spans_s), self.frames, -1).astype(np.float16)
            )

        return pack((self.key, proxy.name, spans_s), [], compute)
