"""Videos for the library's tests."""

from dataclasses import astuple

import numpy as np
from PIL import Image, ImageDraw

from references.plain_writer import encode
from shotlab.synthetic.clips import DEMO_RATE, demo_clip, demo_shot
from shotlab.video.pictures import resize

RATE = DEMO_RATE


def clip(seed, seconds=6):
    return demo_clip(seed, seconds)


def scaled(frames, width, height, box=(0, 0, 1, 1)):
    return np.stack([resize(frame, width, height, box) for frame in frames])


def save(folder, **videos):
    folder.mkdir(parents=True, exist_ok=True)
    return [encode(folder / f"{name}.mp4", frames, rate=RATE) for name, frames in videos.items()]


def spans(match):
    return np.array([astuple(segment) for segment in match.segments])


def take(seed, seconds=6, busy_s=(0, 999)):
    """One room before a fixed camera, and a figure that wanders through it while it is `busy_s`."""
    room, figure = demo_shot(90, 1, size=(224, 126))[0], clip(91, 1)[0, 40:80, 90:114]
    times_s = np.arange(seconds * RATE) / RATE
    turns = np.random.default_rng(seed).uniform((0, 0), (86, 200), (seconds + 1, 2))
    frames = np.repeat(room[None], len(times_s), axis=0)
    for frame, time_s in zip(frames, times_s, strict=True):
        top, left = (round(np.interp(time_s, np.arange(seconds + 1), each)) for each in turns.T)
        if busy_s[0] <= time_s < busy_s[1]:
            frame[top : top + 40, left : left + 24] = figure
    return frames


def slide(seconds):
    """Lines of text that creep up a white page: footage of another kind than `clip`'s."""
    page = Image.new("RGB", clip(0, 1).shape[2:0:-1], "white")
    ImageDraw.Draw(page).multiline_text(
        (12, 20), "Minutes of the meeting\n1. Accounts\n2. The roof\n3. Elections", "black", font_size=15
    )
    return np.stack([np.roll(page, -(step // 8), axis=0) for step in range(seconds * RATE)])
