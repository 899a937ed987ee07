"""Generated shots and clips."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from .collage import collage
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
    start, end = random.uniform(0, 0.3, 2), random.uniform(0.5, 1, 2)
    corners = np.linspace(start, end, max(frames, 96))[:frames] * size
    return np.stack([picture[top : top + height, left : left + width] for left, top in corners.astype(int)])


def demo_clip(seed: int, seconds: float, rate: int = DEMO_RATE) -> NDArray[np.uint8]:
    """(frames, 126, 224, 3): a new collage every two seconds, each under a slow pan."""
    random, frames = np.random.default_rng([seed, 7]), list[NDArray[np.uint8]]()
    while len(frames) < seconds * rate:
        if (picture := collage(random, 288, 160)).std() > 25:
            shifts = np.arange(2 * rate) * 16 // rate
            frames += [picture[shift : shift + 126, 2 * shift : 2 * shift + 224] for shift in shifts]
    return np.stack(frames[: max(round(seconds * rate), 2)])
