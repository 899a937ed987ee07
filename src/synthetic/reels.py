"""Reels: shots joined by cuts, dissolves, fades and wipes, with a label for every frame."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..video.frames import THUMBNAIL
from .footage import Setting, disturb, film_shot, log_uniform

NONE, CUT, GRADUAL = 0, 1, 2
KINDS = {"cut": 0.52, "dissolve": 0.3, "fade": 0.14, "wipe": 0.04}
Thumbnails = NDArray[np.uint8]


def make_reel(
    seed: int, shots: int, clips: Sequence[Thumbnails] = ()
) -> tuple[Thumbnails, NDArray[np.int64]]:
    """Thumbnails (frames, 18, 32, 3) and labels (frames,). A cut is marked on the frame after it.

    Args:
        clips: real single shots, which stand in for half of the generated ones.
    """
    random = np.random.default_rng(seed)
    kinds = random.choice(list(KINDS), shots - 1, p=list(KINDS.values()))
    overlaps = [0, *(0 if kind == "cut" else int(log_uniform(random, 4, 50)) for kind in kinds), 0]
    setting, tail = Setting.draw(random), torch.empty(0)
    pieces, labels = [], []
    for number in range(shots):
        lead, trail = overlaps[number : number + 2]
        steady = int(log_uniform(random, 5, 20) if random.random() < 0.15 else random.integers(20, 80))
        if random.random() < 0.65:
            setting = Setting.draw(random)
        shot = _shot(random, setting, lead + steady + trail, clips)
        if lead:
            pieces.append(_join(random, kinds[number - 1], tail, shot[:lead]))
            labels += [GRADUAL] * len(pieces[-1])
        pieces.append(shot[lead : lead + steady])
        labels += [CUT if number and not lead else NONE] + [NONE] * (steady - 1)
        tail = shot[lead + steady :]
    video = _broadcast(random, torch.cat(pieces))
    return (video.clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).contiguous().numpy(), np.array(labels)


def _shot(random: Generator, setting: Setting, frames: int, clips: Sequence[Thumbnails]) -> Tensor:
    if clips and random.random() < 0.5:
        clip = clips[int(random.integers(len(clips)))]
        there_and_back = np.concatenate([clip, clip[::-1]])
        chosen = there_and_back.take(random.integers(len(clip)) + np.arange(frames), axis=0, mode="wrap")
        video = torch.from_numpy(chosen).permute(0, 3, 1, 2) / 255
    else:
        video = functional.avg_pool2d(
            film_shot(random, setting, frames, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1])), 2
        )
    video = disturb(random, video).clamp(0, 1)
    return _barred(random, video) if random.random() < 0.08 else video


def _join(random: Generator, kind: str, leaving: Tensor, coming: Tensor) -> Tensor:
    count = len(leaving)
    share = torch.linspace(0, 1, count + 2)[1:-1, None, None, None]
    if random.random() < 0.25:
        share = share * share * (3 - 2 * share)
    if kind == "dissolve":
        gamma = random.choice([1, 2.2], p=[0.85, 0.15])  # mixed as code values, or as light
        mixed: Tensor = torch.lerp(leaving**gamma, coming**gamma, share) ** (1 / gamma)
        return mixed
    if kind == "wipe":
        rows, columns = torch.meshgrid(
            *(torch.linspace(-1, 1, side) for side in leaving.shape[2:]), indexing="ij"
        )
        order = (rows, -rows, columns, -columns, torch.hypot(rows, columns))[random.integers(5)]
        order = (order - order.min()) / (order.max() - order.min())
        return torch.lerp(leaving, coming, ((share - order) * 20 + 0.5).clamp(0, 1))
    blank = torch.full_like(leaving, float(random.random() < 0.15))
    out, back = torch.lerp(leaving, blank, share), torch.lerp(blank, coming, share)
    halves = [(out, back), (out, back[:0]), (out[:0], back)][random.choice(3, p=[0.7, 0.15, 0.15])]
    return torch.cat([halves[0], blank[:1].expand(random.choice([0, 1, 2, 6, 12]), -1, -1, -1), halves[1]])


def _barred(random: Generator, video: Tensor) -> Tensor:
    axis = int(random.integers(2, 4))
    bar = int(random.integers(1, video.shape[axis] // 3))
    for start in (0, video.shape[axis] - bar):
        video.narrow(axis, start, bar).zero_()
    return video


def _broadcast(random: Generator, video: Tensor) -> Tensor:
    """What happens to a whole reel: bars, a logo, lifted blacks, grain, and a codec's key frames."""
    if random.random() < 0.25:
        video = _barred(random, video)
    if random.random() < 0.15:
        video[..., 1:3, -6:-2] = float(random.random())
    if random.random() < 0.2:
        video = video * random.uniform(0.6, 1) + random.uniform(0, 0.12)
    grain = torch.from_numpy(random.standard_normal((len(video), 1, *video.shape[2:]), dtype=np.float32))
    group = torch.arange(len(video)) // int(random.integers(10, 100))
    return (
        video + grain * log_uniform(random, 0.0002, 0.01) + grain[group] * log_uniform(random, 0.0005, 0.008)
    )
