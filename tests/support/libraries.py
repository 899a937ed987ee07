"""Videos for the library's tests."""

import numpy as np

from shotlab.synthetic.clips import DEMO_RATE, demo_clip
from shotlab.video.pictures import resize
from tests.support.videos import encode

RATE = DEMO_RATE


def clip(seed, seconds=6):
    return demo_clip(seed, seconds)


def scaled(frames, width, height, box=(0, 0, 1, 1)):
    return np.stack([resize(frame, width, height, box) for frame in frames])


def save(folder, **videos):
    folder.mkdir(parents=True, exist_ok=True)
    return [encode(folder / f"{name}.mp4", frames, rate=RATE) for name, frames in videos.items()]
