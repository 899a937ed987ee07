"""Proxies: small constant-rate H.264 copies, which decord reads exactly and every browser plays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.entries import Entry
from ..core.files import stamp_of
from .frames import Frame, Picture
from .opening import VideoFile
from .pictures import read_picture, resize
from .reader import Fidelity
from .sampling import SampleStream
from .scan import VERSION
from .source import Video
from .writer import DEFAULT_OPTIONS, write_video

PROXY_FPS = 10
SHORT_SIDE = 128
LONGEST_PROXY_SHAPE = 4  # the long side over the short one
# Frequent key frames and no reordering make seeking quick. With one thread, the result does not depend on the cores.
ENCODING = {"g": "20", "bf": "0", "tune": "fastdecode", "crf": "22", "threads": "1"}


def proxy_of(video: Video, short_side: int = SHORT_SIDE) -> Path:
    """The proxy in the cache, made on first use. Frame n shows the time (n + 0.5) / PROXY_FPS."""

    def scaled(frame: Frame) -> Picture:
        return frame.picture(*scaled_size((frame.display.width, frame.display.height), short_side))

    def write(path: Path) -> None:
        write_video(path, SampleStream(video, scaled, Fidelity.EXACT, PROXY_FPS), PROXY_FPS, **ENCODING)

    key = video.digest, VERSION, PROXY_FPS, short_side, DEFAULT_OPTIONS | ENCODING
    return Entry("proxies", key, ".mp4").leased(write)


def proxy_of_pictures(paths: Sequence[Path]) -> Path:
    """The proxy of a clip that comes as a file per frame. Frame n is picture n."""

    def write(path: Path) -> None:
        height, width = read_picture(paths[0], LONGEST_PROXY_SHAPE * SHORT_SIDE).shape[:2]
        size = scaled_size((width, height), SHORT_SIDE)
        pictures = (resize(read_picture(each, 2 * max(size)), *size) for each in paths)
        write_video(path, pictures, PROXY_FPS, **ENCODING)

    stamps = [(path.resolve(), stamp_of(path)) for path in paths]
    return Entry("proxies", (stamps, SHORT_SIDE, DEFAULT_OPTIONS | ENCODING), ".mp4").leased(write)


def scaled_size(sides: tuple[int, int], short_side: int) -> tuple[int, int]:
    """An even width and height of the same shape, with this short side."""
    longest = LONGEST_PROXY_SHAPE * short_side
    width, height = (min(round(side * short_side / min(sides) / 2) * 2, longest) for side in sides)
    return width, height


def proxy_duration_s(proxy: Path) -> float:
    with VideoFile(proxy) as file:
        return file.stream.frames / PROXY_FPS


def read_proxy(proxy: Path, indices: NDArray[np.integer]) -> NDArray[np.uint8]:
    """A proxy's frames at these indices, as (count, height, width, 3). An index past the end gives the last frame.

    decord is imported and opened here, inside the worker, and closed again: it deadlocks if it is open
    across a fork, crashes if it is imported before CUDA starts, and leaks while it is idle.
    """
    import decord

    reader = decord.VideoReader(str(proxy), num_threads=1)
    frames: NDArray[np.uint8] = reader.get_batch(indices.clip(0, len(reader) - 1).tolist()).asnumpy()
    return frames
