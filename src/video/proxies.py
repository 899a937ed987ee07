"""Proxies: small constant-rate H.264 copies, which decord reads exactly and every browser plays."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache import cache_dir, has_entry, new_entry
from ..core.files import digest
from .frames import Frame, Picture
from .reader import VideoReader
from .sampling import sample_frames
from .writer import write_video

RATE = 10
SHORT_SIDE = 128
# Frequent key frames and no reordering make seeking quick.
ENCODING = {"g": "20", "bf": "0", "tune": "fastdecode", "crf": "22"}


def proxy_of(video: Path, content: str, short_side: int = SHORT_SIDE) -> Path:
    """The proxy in the cache, made on first use. Frame n shows the time (n + 0.5) / RATE."""
    path = cache_dir() / "proxies" / f"{content}-{digest(RATE, short_side, ENCODING)}.mp4"
    if not has_entry(path):
        with VideoReader(video) as reader, new_entry(path) as scratch:
            pictures = (_scaled(frame, short_side) for frame in sample_frames(reader, RATE))
            write_video(scratch, pictures, RATE, **ENCODING)
    return path


def _scaled(frame: Frame, short_side: int) -> Picture:
    sides = frame.display.width, frame.display.height
    return frame.picture(
        *(min(round(side * short_side / min(sides) / 2) * 2, 4 * short_side) for side in sides)
    )


def proxy_duration_s(proxy: Path) -> float:
    with VideoReader(proxy) as reader:
        return reader.stream.frames / RATE


def read_proxy(proxy: Path, indices: NDArray[np.integer]) -> NDArray[np.uint8]:
    """(count, height, width, 3). An index past the end gives the last frame.

    decord is imported and opened here, inside the worker, and closed again: it deadlocks if it is open
    across a fork, crashes if it is imported before CUDA starts, and leaks while it is idle.
    """
    import decord

    reader = decord.VideoReader(str(proxy), num_threads=1)
    frames: NDArray[np.uint8] = reader.get_batch(indices.clip(0, len(reader) - 1).tolist()).asnumpy()
    return frames
