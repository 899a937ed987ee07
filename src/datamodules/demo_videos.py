"""Generated videos, and sets of them in the real layouts. They show that code runs, no more."""

from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from ..features.collage import collage
from ..features.edits import edit_clip
from ..files import write_text
from ..video.writer import write_video
from .footage import texture

DEMO_RATE = 8


def demo_shot(
    seed: int, frames: int, place: int | None = None, size: tuple[int, int] = (160, 90)
) -> NDArray[np.uint8]:
    """(frames, height, width, 3): a slow pan over a coloured texture. Shots of one `place` share colours."""
    random = np.random.default_rng([seed, 0])
    colours = np.random.default_rng([seed if place is None else place, 1])
    palette = (0.6 * colours.random(3) + colours.normal(0.15, 0.2, (6, 3))).clip(0.03, 1)
    width, height = size
    backdrop = texture(random, torch.from_numpy(palette).float())[None]
    backdrop = functional.interpolate(backdrop, (2 * height, 2 * width), mode="bicubic").clamp(0, 1)
    picture = (backdrop[0].permute(1, 2, 0) * 255).byte().numpy()
    corners = (
        np.linspace(random.uniform(0, 0.3, 2), random.uniform(0.5, 1, 2), max(frames, 96))[:frames] * size
    )
    return np.stack([picture[top : top + height, left : left + width] for left, top in corners.astype(int)])


def demo_clip(seed: int, seconds: float, rate: int = DEMO_RATE) -> NDArray[np.uint8]:
    """(frames, 126, 224, 3): a new collage every two seconds, each under a slow pan."""
    random, frames = np.random.default_rng([seed, 7]), list[NDArray[np.uint8]]()
    while len(frames) < seconds * rate:
        if (picture := collage(random, 288, 160)).std() > 25:
            shifts = np.arange(2 * rate) * 16 // rate
            frames += [picture[shift : shift + 126, 2 * shift : 2 * shift + 224] for shift in shifts]
    return np.stack(frames[: max(round(seconds * rate), 2)])


def write_demo_copies(root: Path, topics: int = 12, copies: int = 3) -> None:
    """VCDB's layout: each topic is one clip and edited copies of it."""
    for topic in range(topics):
        source, random = demo_clip(topic, 4), np.random.default_rng(topic)
        clips = [source, *(edit_clip(source, random) for _ in range(copies - 1))]
        _write_topic(root, f"topic{topic:02}", clips, 4)


def write_demo_orders(root: Path, videos: int = 20) -> None:
    """VCDB's layout: every video shows the same three pictures, and its topic is only their order."""
    random = np.random.default_rng(0)
    pictures = [demo_clip(seed, 1) for seed in range(3)]
    for order in ((0, 1, 2), (2, 1, 0), (1, 0, 2), (2, 0, 1)):
        clips = [
            edit_clip(np.concatenate([pictures[n] for n in order])[:, ::2, ::2][:, :62], random)
            for _ in range(videos)
        ]
        _write_topic(root, "order" + "".join(map(str, order)), clips, 3)


def _write_topic(root: Path, topic: str, clips: list[NDArray[np.uint8]], seconds: int) -> None:
    names = [f"{topic}_{number}.mp4" for number in range(len(clips))]
    for name, clip in zip(names, clips, strict=True):
        write_video(root / "core_dataset" / topic / name, clip, DEMO_RATE)
    whole = f"00:00:00,00:00:{seconds:02}"
    write_text(
        root / "annotation" / f"{topic}.txt",
        "".join(f"{a},{b},{whole},{whole}\n" for a, b in combinations(names, 2)),
    )
