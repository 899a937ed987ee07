"""Frames of a range of a proxy, as the copy datamodules give them to a backbone."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..video.borders import Frames, content_box
from ..video.pictures import resize
from ..video.proxies import RATE, read_proxy


def spread(start_s: float, end_s: float, count: int, rate: float, phase: float = 0.5) -> NDArray[np.int64]:
    """The samples at `count` evenly spaced moments of a range. `phase` shifts them within their spacing."""
    return ((start_s + (end_s - start_s) * (np.arange(count) + phase) / count) * rate).astype(np.int64)


def read_clip(
    proxy: Path, start_s: float, end_s: float, count: int, size: tuple[int, int], phase: float = 0.5
) -> Frames:
    """(count, height, width, 3), without borders."""
    frames = read_proxy(proxy, spread(start_s, end_s, count, RATE, phase))
    return np.stack([resize(frame, *size) for frame in content_box(frames).cut(frames)])


def augmented(frames: Frames, seed: int) -> Frames:
    """Copy-like edits, the same for every frame and for every use of `seed`."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        edited = _transforms(*frames.shape[1:3])(torch.from_numpy(frames).permute(0, 3, 1, 2))
    result: Frames = edited.permute(0, 2, 3, 1).contiguous().numpy()
    return result


@cache
def _transforms(height: int, width: int) -> Any:
    from torchvision.transforms import InterpolationMode, v2

    aspect = width / height
    return v2.Compose(
        [
            v2.RandomResizedCrop((height, width), scale=(0.45, 1), ratio=(0.75 * aspect, aspect / 0.75)),
            v2.RandomHorizontalFlip(),
            v2.RandomApply([v2.RandomRotation(12, InterpolationMode.BILINEAR)], p=0.15),
            v2.RandomPerspective(0.25, p=0.1),
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.5, 0.05)], p=0.4),
            v2.RandomGrayscale(0.2),
            v2.RandomErasing(0.2, scale=(0.02, 0.12), ratio=(0.1, 1), value=255),  # a caption or a logo
            v2.RandomApply([v2.GaussianBlur(5, (0.3, 1.5))], p=0.3),
            v2.RandomPosterize(5, p=0.15),
        ]
    )
