"""Generated clips whose class is a motion alone."""

import numpy as np
from numpy.typing import NDArray

from .collage import collage

MOTION_FPS = 15
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def moving_box(
    seed: int, direction: str, seconds: float = 2, size: tuple[int, int] = (128, 96)
) -> NDArray[np.uint8]:
    """(frames, height, width, 3): a box that crosses a still collage.

    Its colour, size, speed and path come from the seed, so opposite directions show the same frames.
    """
    random, sides = np.random.default_rng([seed, 11]), np.array(size)
    frames = np.repeat(collage(random, *size)[None], max(round(seconds * MOTION_FPS), 2), axis=0)
    box = round(random.uniform(0.12, 0.25) * min(size))
    travel = random.uniform(0.3, 0.6) * sides * np.array(DIRECTIONS[direction])
    room = sides - box - np.abs(travel)
    middle = np.abs(travel) / 2 + random.random(2) * room
    colour = (frames[0].mean((0, 1)) + random.uniform(90, 165, 3)) % 256
    corners = (middle + np.linspace(-0.5, 0.5, len(frames))[:, None] * travel).round().astype(int)
    for frame, (left, top) in zip(frames, corners, strict=True):
        frame[top : top + box, left : left + box] = colour
    return frames
