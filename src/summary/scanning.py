"""One pass over a video that gives what keyframes are chosen from, and a second that fetches them."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ..core.console import progress
from ..core.threads import run_ahead
from ..features.cache import Arrays, cached
from ..features.weights import BackboneSpec
from ..shots.boundaries import label_frames
from ..shots.detector import frame_scores, shipped_weights
from ..video.frames import THUMBNAIL, Picture
from ..video.pictures import LUMA
from ..video.reader import VideoReader
from .importance import sharpness

RATE = 2.0  # samples a second
LEAST_SAMPLES = 120  # a short video is sampled more densely, up to every frame
PICTURE_SIDE = 1280
VERSION = 1


@dataclass(frozen=True)
class Samples:
    """Each array has a row per sample. `clean` is false inside a dissolve or a fade; `shots` numbers the shots."""

    frames: NDArray[np.int64]
    times_s: NDArray[np.float64]
    embeddings: NDArray[np.float32]
    luminance: NDArray[np.float64]
    sharpness: NDArray[np.float64]
    clean: NDArray[np.bool_]
    shots: NDArray[np.int64]


def scan(video: Path, content: str, backbone: BackboneSpec, least: int = 0) -> Samples:
    """At least `least` samples, if the video has that many frames. `content` is the file's digest."""
    with VideoReader(video, rough=True) as reader:
        rate = max(RATE, max(least, LEAST_SAMPLES) / (reader.expected_s or 30))
        arrays = cached(
            content, ("samples", VERSION, backbone.key, rate), lambda: _scan(reader, backbone, rate)
        )
    return Samples(**arrays)


def _scan(reader: VideoReader, backbone: BackboneSpec, rate: float) -> Arrays:
    taken: deque[tuple[int, float, Picture, Picture]] = deque()
    steady: list[bool] = []
    starts: list[int] = []
    stop = Event()

    def thumbnails() -> Iterator[Picture]:
        due = 0
        with progress(reader.path.name, reader.expected_s) as report:
            for frame in reader.frames():
                if stop.is_set():
                    return
                thumbnail = frame.picture(*THUMBNAIL)
                if frame.time_s * rate >= due - 1e-3:
                    due = int(frame.time_s * rate + 1e-3) + 1
                    taken.append(
                        (frame.index, frame.time_s, thumbnail, frame.picture(backbone.size, backbone.size))
                    )
                    report(frame.time_s)
                yield thumbnail

    def samples() -> Iterator[tuple[int, float, Picture, Picture]]:
        for verdict in label_frames(frame_scores(shipped_weights(), thumbnails())):
            steady.append(verdict.clean)
            if verdict.starts is not None:
                starts.append(verdict.starts)
            while taken:
                yield taken.popleft()

    rows, embeddings = [], []
    with threadpool_limits(1, "blas"), run_ahead(samples(), 256, stop) as ready:
        from ..features.backbones import load_backbone

        while batch := list(islice(ready, 24)):
            rows += [(index, time_s, small, sharpness(square)) for index, time_s, small, square in batch]
            embeddings.append(load_backbone(backbone).embed(np.stack([entry[-1] for entry in batch])))
    frames, times_s, small, sharp = map(np.array, zip(*rows, strict=True))
    return {
        "frames": frames,
        "times_s": times_s,
        "embeddings": np.concatenate(embeddings),
        "luminance": small.mean((1, 2)) @ LUMA / 255,
        "sharpness": sharp,
        "shots": np.searchsorted(starts, frames, "right"),
        "clean": np.array(steady)[frames] & ~blended(small, times_s),
    }


def blended(thumbnails: NDArray[np.uint8], times_s: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Samples that are a mix of two unlike pictures around them, in a fade too slow for the shot detector."""
    coarse = thumbnails.reshape(len(thumbnails), 9, 2, 16, 2, 3).mean((2, 4), dtype=np.float32)
    pixels = (coarse - coarse.mean((1, 2), keepdims=True)).reshape(len(coarse), -1)
    mixed = np.zeros(len(pixels), bool)
    for reach_s in (1, 2, 4, 8):
        before, after = (
            pixels[times_s.searchsorted(times_s + shift_s).clip(max=len(pixels) - 1)]
            for shift_s in (-reach_s, reach_s)
        )
        span = np.square(after - before).mean(1) + 1e-6
        share = ((pixels - before) * (after - before)).mean(1) / span
        off = np.square(pixels - before - share[:, None] * (after - before)).mean(1)
        unlike = span > 0.3 * (np.square(before).mean(1) + np.square(after).mean(1)) + 25
        mixed |= unlike & (np.abs(share - 0.5) < 0.35) & (off < 0.25 * share * (1 - share) * span)
    return mixed


def fetch_frames(video: Path, indices: Sequence[int]) -> list[Picture]:
    """These frames, in rising order. They are decoded from the start: seeking is not exact in every format."""
    wanted = set(indices)
    with VideoReader(video) as reader, progress("Fetching keyframes", max(wanted)) as report:
        pictures = []
        for frame in islice(reader.frames(), max(wanted) + 1):
            if frame.index in wanted:
                pictures.append(frame.fitted(PICTURE_SIDE))
                report(frame.index)
    return pictures
