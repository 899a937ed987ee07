"""Frames described by the spatial maxima of several backbone layers (Kordopatis-Zilos et al., 2017)."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import astuple, dataclass
from itertools import islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ..core.console import progress
from ..core.errors import ModelError, ShotlabError
from ..core.threads import map_ahead, run_ahead
from ..video.frames import Picture
from ..video.reader import VideoInfo, VideoReader
from ..video.sampling import sample_frames
from .cache import Arrays, cached
from .views import MIDDLE, SOURCE_SIDE, TURNED_RIGHT, views_of, without_borders
from .weights import BackboneSpec

if TYPE_CHECKING:
    from torch import Tensor

RATE = 2  # samples a second
LAYERS = 3
BATCH = 48
VIDEOS_AT_ONCE = 4
VERSION = 1

Maxima = NDArray[np.float16]  # (samples, views, width); zero where a frame is blank or lacks the view
ViewedFrame = dict[int, Picture]


@dataclass(frozen=True)
class SampledVideo:
    info: VideoInfo
    maxima: Maxima


def pool(maps: "list[Tensor]") -> "Tensor":
    """(batch, 2, width): over the whole picture, and over its middle third. Each layer has unit length."""
    import torch

    layers = []
    for layer in maps[-LAYERS:]:
        columns = layer.amax(2).float()
        third = columns.shape[2] // 3
        maxima = torch.stack([columns.amax(2), columns[..., third : columns.shape[2] - third].amax(2)], dim=1)
        layers.append(torch.nn.functional.normalize(maxima.sign() * maxima.abs().sqrt(), dim=2))
    return torch.cat(layers, dim=2)


def describe_views(frames: Iterable[ViewedFrame], spec: BackboneSpec) -> Maxima:
    """Two views for a video that is all landscape, and five for any other."""
    from .backbones import load_backbone

    rows: dict[tuple[int, int], NDArray[np.float16]] = {}
    numbered, count = enumerate(frames), 0
    while batch := list(islice(numbered, BATCH)):
        by_shape = defaultdict(list)
        for number, views in batch:
            for view, picture in views.items():
                by_shape[picture.shape].append((number, view, len(views) == 1, picture))
        for group in by_shape.values():
            pictures = np.stack([entry[-1] for entry in group])
            pooled = load_backbone(spec).describe(pictures, pool).astype(np.float16)
            for (number, view, landscape, _), (whole, middle) in zip(group, pooled, strict=True):
                rows[number, view] = whole
                if landscape:
                    rows[number, MIDDLE] = middle
        count += len(batch)
    views_used = MIDDLE + 1 if all(view <= MIDDLE for _, view in rows) else TURNED_RIGHT + 1
    maxima = np.zeros((count, views_used, len(next(iter(rows.values()), [0]))), np.float16)
    for place, row in rows.items():
        maxima[place] = row
    return maxima


def describe_pictures(pictures: Sequence[Picture], spec: BackboneSpec) -> Maxima:
    """Unrelated still pictures, each treated as a frame of a video would be."""
    return describe_views(
        (views_of(next(without_borders([picture])), spec.size) for picture in pictures), spec
    )


def _viewed_frames(reader: VideoReader, spec: BackboneSpec, stop: Event) -> Iterator[ViewedFrame]:
    pictures = (frame.fitted(SOURCE_SIDE) for frame in sample_frames(reader, RATE))
    with progress(reader.path.name, reader.expected_s) as report:
        for number, picture in enumerate(without_borders(pictures)):
            if stop.is_set():
                raise CancelledError
            report(number / RATE)
            yield views_of(picture, spec.size)


def sample_video(path: Path, content: str, spec: BackboneSpec, stop: Event | None = None) -> SampledVideo:
    """A video's maxima, from the cache if they are there. `content` is the file's digest."""

    def compute() -> Arrays:
        with VideoReader(path, rough=True) as reader:
            with run_ahead(_viewed_frames(reader, spec, stop or Event()), 2 * BATCH) as frames:
                maxima = describe_views(frames, spec)
            return {"maxima": maxima, "info": np.array(astuple(reader.info))}

    arrays = cached(content, ("maxima", VERSION, spec.key), compute)
    return SampledVideo(VideoInfo.from_numbers(arrays["info"].tolist()), arrays["maxima"])


def sample_videos(
    files: Iterable[tuple[Path, str]], spec: BackboneSpec, skip: Container[str] = ()
) -> Iterator[tuple[Path, str, SampledVideo | ShotlabError | OSError | None]]:
    """`sample_video` for each path and digest, in order and a few at a time. A bad file gives its error.

    Args:
        skip: digests that give None, and are not read.
    """
    stop = Event()

    def sample(path: Path, content: str) -> tuple[Path, str, SampledVideo | ShotlabError | OSError | None]:
        try:
            return path, content, None if content in skip else sample_video(path, content, spec, stop)
        except ModelError:
            raise
        except (ShotlabError, OSError) as error:
            return path, content, error

    # Idle BLAS threads would spin on the cores that the decoders and the backbone need.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(VIDEOS_AT_ONCE) as workers:
        try:
            yield from map_ahead(workers, sample, files, 4 * VIDEOS_AT_ONCE)
        finally:
            stop.set()
