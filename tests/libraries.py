"""Videos for the library's tests."""

import numpy as np

from shotlab.features.collage import collage
from shotlab.features.pictures import resize
from tests.videos import encode

RATE = 8


def clip(seed, seconds=6):
    """A new picture every two seconds, each under a slow pan: footage in which every moment differs."""
    random, frames = np.random.default_rng([seed, 7]), []
    while len(frames) < seconds * RATE:
        if (picture := collage(random, 288, 160)).std() > 25:
            frames += [picture[2 * n : 2 * n + 126, 4 * n : 4 * n + 224] for n in range(2 * RATE)]
    return np.stack(frames[: max(round(seconds * RATE), 2)])


def scaled(frames, width, height, box=(0, 0, 1, 1)):
    return np.stack([resize(frame, width, height, box) for frame in frames])


def save(folder, **videos):
    folder.mkdir(parents=True, exist_ok=True)
    return [encode(folder / f"{name}.mp4", frames, rate=RATE) for name, frames in videos.items()]
