"""Clips as nets read them: evenly spaced frames of a range, and what a backbone makes of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..core.cache.packing import Packed, pack_rows
from ..core.threads import THREADS, map_ahead
from ..video import proxies, scan
from ..video.borders import Frames, content_box, without_idle_borders
from ..video.footage import Footage
from ..video.frames import LUMA
from ..video.pictures import resize
from .backbones import PretrainedNet, inference
from .devices import device_name, start_cuda_before_decord
from .extractor import Extractor
from .runners import load_runner
from .stored_clips import CompressedClips, RawClips, StoredClips
from .video_backbones import frozen_clip_backbone
from .weights import is_video_model

SpanS = tuple[float, float]
Inputs = dict[str, Tensor]  # a net's arguments, each (clips, frames, ...)

DECODED_SIDE = 1.5  # times the backbone's, so that a picture inside borders keeps its detail
FEW_CLIPS = 4  # for so few, threads would cost more than they save
STORED_TYPES = {"features": np.float16, "maps": np.float16, "thumbnails": np.uint8}
BEFORE_FORMAT_3 = {"views": 1, "grid": None, "thumbnail": None, "small_proxy": True}

_video_model_lock = Lock()


def equal_parts(start_s: float, end_s: float, longest_s: float) -> list[SpanS]:
    """A range cut into the fewest equal parts that are no longer than `longest_s`."""
    count = max(ceil((end_s - start_s) / longest_s), 1)
    return list(pairwise(np.linspace(start_s, end_s, count + 1).tolist()))


def moments(start_s: float, end_s: float, count: int, phase: float = 0.5) -> NDArray[np.float64]:
    """`count` evenly spaced moments of a range. `phase` shifts them within their spacing."""
    return start_s + (end_s - start_s) * (np.arange(count) + phase) / count


def spread(start_s: float, end_s: float, count: int, rate: float, phase: float = 0.5) -> NDArray[np.int64]:
    """The numbers of the samples at `count` evenly spaced `moments` of a range."""
    return (moments(start_s, end_s, count, phase) * rate).astype(np.int64)


def _resized(frames: Frames, size: tuple[int, int]) -> Frames:
    return np.stack([resize(frame, *size) for frame in frames])


def read_clip(
    proxy: Path, start_s: float, end_s: float, count: int, size: tuple[int, int], phase: float = 0.5
) -> Frames:
    """(count, height, width, 3): evenly spaced frames of a range of a small proxy, without borders."""
    start_cuda_before_decord()
    frames = proxies.read_proxy(proxy, spread(start_s, end_s, count, proxies.PROXY_FPS, phase))
    return _resized(content_box(frames).cut(frames), size)


def clip_inputs(
    frames: Tensor, features: Tensor, maps: Tensor, grid: int | None, thumbnail: int | None
) -> Inputs:
    """A net's inputs, from frames (clips, frames, height, width, 3) and what `embed_clips` makes of them."""
    inputs = {"features": features.float()}
    if grid:
        cells = functional.adaptive_avg_pool2d(maps.flatten(0, 1).float(), grid)
        inputs["maps"] = torch.unflatten(cells, 0, frames.shape[:2])
    if thumbnail:
        with torch.autocast(frames.device.type, enabled=False):
            grey = frames.float() @ torch.from_numpy(LUMA).to(frames.device)
        small = functional.interpolate(grey, thumbnail, mode="bilinear", antialias=True)
        inputs["thumbnails"] = small.round()
    return inputs


def inputs_of_frames(backbone: PretrainedNet, frames: Tensor, shapes: Mapping[str, Sequence[int]]) -> Inputs:
    """What the cache would hold of these frames, for a net that was sized by `shapes`."""
    grid, thumbnail = (shapes[name][-1] if name in shapes else None for name in ("maps", "thumbnails"))
    features, maps = backbone.embed_clips(frames)
    return clip_inputs(frames, features, maps, grid, thumbnail)


@dataclass(frozen=True)
class ClipExtractor(Extractor):
    """Extracts what clip classifiers read. Each array has a clip's views in a row, on its axis of frames.

    Attributes:
        frames: in each view. They are evenly spaced, and each view has other moments.
        grid: the side to which the backbone's last map but one is pooled, if nets are to have it.
        thumbnail: the side of the grey pictures, if nets are to have those.
        small_proxy: frames come from a copy of 128 pixels at 10 frames a second, and not from the video.
    """

    name = "clip"

    frames: int
    views: int = 1
    grid: int | None = None
    thumbnail: int | None = None
    small_proxy: bool = False

    def upstream(self) -> object:
        return scan.VERSION, proxies.ENCODING if self.small_proxy else DECODED_SIDE

    @classmethod
    def from_record(cls, record: dict[str, Any], owner: Path, backbone: str | None = None) -> Self:
        return super().from_record(BEFORE_FORMAT_3 | record, owner, backbone)

    def source_of(self, footage: Footage) -> Footage:
        """What this extractor reads in place of the footage. Ranges are cut by its length."""
        return footage.small_proxy() if self.small_proxy else footage

    def decode(self, footage: Footage, spans_s: Sequence[SpanS]) -> Iterator[Frames]:
        """Each clip's frames (views * frames, side, side, 3), without borders."""
        start_cuda_before_decord()
        phases = (np.arange(self.views) + 0.5) / self.views
        moments_s = np.array([[moments(*span, self.frames, phase) for phase in phases] for span in spans_s])
        side = self.backbone.size
        for frames in footage.clips(moments_s.reshape(len(spans_s), -1), round(DECODED_SIDE * side)):
            inner = content_box(frames).cut(frames) if self.small_proxy else without_idle_borders(frames)
            yield _resized(inner, (side, side))

    def store(self, footage: Footage, spans_s: Sequence[SpanS], compressed: bool) -> StoredClips:
        """The clips' frames as `decode` gives them, decoded once and kept in the cache."""
        settings = self.backbone.size, self.frames, self.views, self.upstream()
        key, decode = ("clips", footage.digest, spans_s, settings), partial(self.decode, footage, spans_s)
        if compressed:
            return CompressedClips.of(key, self.views * self.frames, decode)
        return RawClips.of(key, len(spans_s), decode)

    def of_spans(
        self, footage: Footage, spans_s: Sequence[SpanS], stored: StoredClips | None = None
    ) -> Packed:
        """(spans, views * frames): a net's inputs, a field for each. `stored` frames save decoding them again."""

        def rows() -> Iterator[NDArray[Any]]:
            count = len(spans_s)
            clips = (stored[clip] for clip in range(count)) if stored else self.decode(footage, spans_s)
            with map_ahead(self._describe, clips, THREADS if count > FEW_CLIPS else 1, 1) as described:
                yield from described

        key = self.key, footage.digest, spans_s, isinstance(stored, CompressedClips)
        return pack_rows(key, len(spans_s), rows)

    def _describe(self, clip: Frames) -> NDArray[Any]:
        frames = torch.tensor(clip)[None]
        inputs = clip_inputs(frames, *self._embed(frames), self.grid, self.thumbnail)
        fields = [(name, STORED_TYPES[name], each.shape[2:]) for name, each in inputs.items()]
        row = np.empty(len(clip), fields)
        for name, values in inputs.items():
            row[name] = values[0].numpy()
        return row

    def _embed(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        if not is_video_model(self.backbone.source):
            outputs = load_runner("maps", self.backbone.source).run(frames[0].numpy())
            features, maps = (torch.from_numpy(np.stack(each))[None] for each in zip(*outputs, strict=True))
            return features, maps
        device = torch.device(device_name())
        with _video_model_lock, inference(device):
            views = frames.reshape(self.views, self.frames, *frames.shape[2:]).to(device)
            features, maps = frozen_clip_backbone(self.backbone).to(device).embed_clips(views)
        return features.flatten(0, 1)[None].cpu(), maps.flatten(0, 1)[None].cpu()
