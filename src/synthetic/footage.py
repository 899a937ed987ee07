"""Generated footage: textured layers that move before a restless camera.

It looks like nothing real. It has what fools shot detectors: pans, shake, passing objects, changing
light, flashes, focus pulls, repeated frames and noise.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from .collage import collage

TEXTURE_SIDE = 128  # of a texture


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def normal(random: Generator, *shape: int) -> Tensor:
    return torch.from_numpy(random.standard_normal(shape, dtype=np.float32))


def _clouds(random: Generator, channels: int, slope: float) -> Tensor:
    """Noise of unit spread whose amplitude falls with frequency, as that of photographs does."""
    stretch = log_uniform(random, 0.4, 2.5)
    down, across = torch.fft.fftfreq(TEXTURE_SIDE)[:, None], torch.fft.rfftfreq(TEXTURE_SIDE)
    frequency = torch.hypot(down * stretch, across / stretch)
    white = torch.fft.rfft2(normal(random, channels, TEXTURE_SIDE, TEXTURE_SIDE))
    spectrum = white / (frequency + 1 / TEXTURE_SIDE) ** slope
    field: Tensor = torch.fft.irfft2(spectrum)
    return (field - field.mean((1, 2), keepdim=True)) / field.std()


def texture(random: Generator, palette: Tensor) -> Tensor:
    """(3, TEXTURE_SIDE, TEXTURE_SIDE): patches and boxes in the palette's colours, with shading and grain."""
    regions = _clouds(random, len(palette), random.uniform(1.3, 2.6))
    picture = torch.einsum("kc,khw->chw", palette, (regions * log_uniform(random, 1, 30)).softmax(0))
    for _ in range(random.choice([0, 5, 30])):
        top, left = random.integers(TEXTURE_SIDE, size=2)
        height, width = (int(log_uniform(random, 2, TEXTURE_SIDE / 2)) for _ in range(2))
        colour = palette[random.integers(len(palette)), :, None, None]
        picture[:, top : top + height, left : left + width] = colour
    return picture * (1 + log_uniform(random, 0.02, 0.35) * _clouds(random, 1, random.uniform(0.6, 1.6)))


def wander(random: Generator, frames: int, pace: float) -> Tensor:
    """(frames,): a smooth random curve of spread about one, which turns about every `pace` frames."""
    knots = normal(random, 1, 1, 1, int(frames / pace) + 3)
    length = max(round((knots.shape[-1] - 1) * pace), frames)
    return functional.interpolate(knots, (1, length), mode="bicubic", align_corners=True).flatten()[:frames]


def burst(random: Generator, frames: int, shortest: float, longest: float) -> Tensor:
    """(frames,): a curve that rises smoothly from 0 to 1, at a random moment."""
    start, length = random.uniform(-4, frames), log_uniform(random, shortest, longest)
    ramp = ((torch.arange(frames) - start) / length).clamp(0, 1)
    return ramp if random.random() < 0.4 else ramp * ramp * (3 - 2 * ramp)


@dataclass(frozen=True)
class Setting:
    """A place. Several shots of one setting share their colours and textures, as in a real scene."""

    palette: Tensor
    backdrop: Tensor

    @classmethod
    def draw(cls, random: Generator) -> Self:
        count = int(random.integers(3, 8))
        light = log_uniform(random, 0.06, 0.7) if random.random() < 0.3 else random.uniform(0.25, 0.7)
        tones = light * (log_uniform(random, 0.15, 0.9) * normal(random, count, 1)).exp()
        saturation = 0 if random.random() < 0.12 else log_uniform(random, 0.04, 0.5)
        palette = (tones * (saturation * (normal(random, count, 3) + normal(random, 1, 3))).exp()).clamp(0, 1)
        if random.random() < 0.25:  # with the hard edges and the rows of made things
            pixels = collage(random, TEXTURE_SIDE, TEXTURE_SIDE) / 255
            picture = torch.from_numpy(pixels).float().permute(2, 0, 1)
            return cls(palette, picture * min(2 * light, 1))
        return cls(palette, texture(random, palette))


def film_shot(
    random: Generator, setting: Setting, frames: int, size: tuple[int, int], tripod: bool = False
) -> Tensor:
    """A shot (frames, 3, height, width) in about 0..1. On a `tripod`, the camera stands still before someone."""
    width, height = size
    time = torch.arange(frames, dtype=torch.float32)
    pan = _camera_path(random, frames) * (float(random.choice([0, 0, 0.05])) if tripod else 1)
    zoom = torch.full((frames,), log_uniform(random, 0.12, 1.3))
    roll = torch.full((frames,), random.normal(0, 0.15))
    if not tripod and random.random() < 0.25:
        zoom = zoom * (random.normal(0, 0.5) * burst(random, frames, 8, 120)).exp()
    if not tripod and random.random() < 0.25:  # a slow zoom, or a drone
        direction = int(random.choice([-1, 1]))
        zoom = zoom * ((time - frames / 2) * direction * log_uniform(random, 0.001, 0.015)).exp()
    if not tripod and random.random() < 0.15:
        roll = roll + log_uniform(random, 0.02, 0.4) * wander(random, frames, 25)

    def view(image: Tensor, centre: Tensor, scale: Tensor, angle: Tensor, padding: str) -> Tensor:
        cos, sin, flat = scale * angle.cos(), scale * angle.sin(), height / width
        theta = torch.stack([cos, -sin * flat, centre[:, 0], sin, cos * flat, centre[:, 1]], dim=1)
        grid = functional.affine_grid(theta.view(-1, 2, 3), [frames, 1, height, width], align_corners=False)
        seen = functional.grid_sample(image[None], grid.view(1, -1, width, 2), "bilinear", padding, False)
        return seen.view(-1, frames, height, width).transpose(0, 1)

    centre = normal(random, 2) + pan * zoom[0]
    video = view(setting.backdrop, centre, zoom, roll, "reflection")
    if random.random() < 0.12:  # a bare wall
        video = torch.lerp(video, video.mean((0, 2, 3), keepdim=True), random.uniform(0.7, 0.97))
    if random.random() < 0.15:  # water, smoke or leaves
        drift = centre + time[:, None] * normal(random, 2) * log_uniform(random, 0.003, 0.05)
        depth = random.uniform(0.05, 0.3)
        video = video * (1 + depth * view(_clouds(random, 1, 1.3), drift, zoom, roll, "reflection"))
    for _ in range(random.choice([1, 1, 2] if tripod else [0, 1, 1, 2, 3])):
        scale = zoom / zoom[0] / log_uniform(random, 0.15, 1.3)
        place = normal(random, 2) * torch.tensor([0.45, 0.25]) + pan * float(random.choice([0, 0, 1.0, 1.4]))
        pace = log_uniform(random, 4, 40)
        reach = min(log_uniform(random, 0.001, 0.06) * pace, 0.8)
        place = place + reach * torch.stack([wander(random, frames, pace) for _ in range(2)], dim=1)
        if not tripod and random.random() < 0.25:  # it crosses the picture
            speed = log_uniform(random, 0.02, 0.3) * random.choice([-1, 1])
            place[:, int(random.random() < 0.25)] += (time - random.uniform(0, frames)) * speed
        if random.random() < 0.2:  # it comes nearer, or leaves
            scale = scale * (random.normal(0, 0.7) * burst(random, frames, 8, 60)).exp()
        turn = roll + random.uniform(0, 6.3) + reach * wander(random, frames, pace)
        layer = view(_figure(random, setting), place * scale[:, None], scale, turn, "zeros")
        video = video * (1 - layer[:, 3:]) + layer[:, :3]
    return video


def _camera_path(random: Generator, frames: int) -> Tensor:
    """(frames, 2): the camera's position in each frame, in half widths of the picture."""
    path, time = torch.zeros(frames, 2), torch.arange(frames)[:, None]
    if random.random() < 0.3:
        return path
    if random.random() < 0.6:
        path += time * normal(random, 2) * torch.tensor([1, 0.4]) * log_uniform(random, 0.001, 0.15)
    if random.random() < 0.4:  # held by hand
        pace = log_uniform(random, 1.5, 20)
        reach = log_uniform(random, 0.002, 0.05) * pace
        path += reach * torch.stack([wander(random, frames, pace) for _ in range(2)], 1)
    if random.random() < 0.4:  # a whip pan
        direction = torch.tensor([random.choice([-1.0, 1.0]), random.normal(0, 0.3)]).float()
        length = log_uniform(random, 6, 48)
        ramp = burst(random, frames, length, length)[:, None]
        path += ramp * direction * length * log_uniform(random, 0.03, 0.3)
    return path


def _figure(random: Generator, setting: Setting) -> Tensor:
    """(4, TEXTURE_SIDE, TEXTURE_SIDE): a ragged blob, as colour times opacity, and opacity."""
    palette = setting.palette if random.random() < 0.5 else Setting.draw(random).palette
    axis = torch.linspace(-1, 1, TEXTURE_SIDE)
    radius = torch.hypot(axis[:, None], axis * random.uniform(1, 2))
    alpha = ((0.7 - radius + 0.12 * _clouds(random, 1, 2.0)) * log_uniform(random, 5, 50)).clamp(0, 1)
    return torch.cat([texture(random, palette) * alpha, alpha])


def held_frames(random: Generator, frames: int, longest: float) -> Tensor:
    """(frames,): the frame that is shown in the place of each, at a lower or an unsteady frame rate."""
    if random.random() < 0.15:
        is_held = torch.from_numpy(random.random(frames) < log_uniform(random, 0.03, 0.3))
        return torch.arange(frames).masked_fill(is_held, 0).cummax(0).values
    is_usual = random.random() < 0.6
    step = float(random.choice([1.2, 1.25, 2, 3])) if is_usual else log_uniform(random, 1.1, longest)
    return ((torch.arange(frames) / step).floor() * step).ceil().long().clamp(max=frames - 1)


def disturb(random: Generator, video: Tensor) -> Tensor:
    """Change a shot (frames, 3, height, width) in ways that do not end it."""
    frames, _, height, width = video.shape

    def patch() -> Tensor:
        field = functional.interpolate(normal(random, 1, 1, 2, 3), (height, width), mode="bicubic")
        return field.mul(2).sigmoid()

    def over_time(curve: Tensor) -> Tensor:
        return curve[:, None, None, None]

    if random.random() < 0.2:  # exposure, or a lamp
        change = over_time(burst(random, frames, 1, 40)) * random.uniform(-0.6, 0.6)
        where = patch() if random.random() < 0.5 else 1
        video = video * (change * where * (1 + 0.2 * normal(random, 3, 1, 1))).exp()
    if random.random() < 0.12:  # flicker
        depth, pace = log_uniform(random, 0.01, 0.15), log_uniform(random, 1, 5)
        video = video * (depth * over_time(wander(random, frames, pace))).exp()
    if random.random() < 0.1:  # a focus pull
        soft = functional.avg_pool2d(video, 3, 1, 1, count_include_pad=False)
        video = torch.lerp(video, soft, over_time(burst(random, frames, 4, 30)))
    if random.random() < 0.1:  # a caption or a logo comes or goes
        top, left = int(random.integers(height - 2)), int(random.integers(width // 2))
        rows, columns = int(random.integers(1, height // 4)), int(random.integers(3, width * 2 // 3))
        box = video[..., top : top + rows, left : left + columns]
        shown = over_time(burst(random, frames, 1, 12))
        pattern = torch.from_numpy(random.random(box.shape[-2:], np.float32))
        box.lerp_(pattern, shown if random.random() < 0.5 else 1 - shown)
    if random.random() < 0.16:
        video = video[held_frames(random, frames, 8)]
    for _ in range(random.choice([0, 1, 3], p=[0.8, 0.15, 0.05]) if frames > 12 else 0):
        start, strength = int(random.integers(3, frames - 6)), min(random.uniform(0.3, 1.4), 1)
        decay = [1.0] * int(random.integers(1, 3)) if random.random() < 0.7 else [1, 0.6, 0.3, 0.1]
        amount = strength * over_time(torch.tensor(decay)) * (patch() if random.random() < 0.3 else 1)
        lit = video[start : start + len(decay)]
        styles = lit + amount * (1 - lit), lit + amount, lit * (1 + 3 * amount), lit * (1 - amount)
        lit.copy_(styles[random.choice(4, p=[0.45, 0.25, 0.25, 0.05])])
    return video
