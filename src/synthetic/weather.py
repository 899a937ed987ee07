"""What changes much of a picture smoothly, as a dissolve does, and ends no shot: water, steam and light."""

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from .footage import burst, log_uniform, normal, wander


def add_weather(random: Generator, video: Tensor) -> Tensor:
    """At random, add water, steam or lamps to a shot (frames, 3, height, width)."""
    for effect, chance in ((_water, 0.2), (_steam, 0.08), (_lamps, 0.12)):
        if random.random() < chance:
            video = effect(random, video.clamp(0, 1))
    return video


def _turbulence(random: Generator, video: Tensor, channels: int, cells: float, pace: float) -> Tensor:
    """(frames, channels, height, width): noise with about `cells` rows, which renews itself in `pace` frames."""
    frames, _, height, width = video.shape
    rows, columns = int(cells) + 1, int(cells * log_uniform(random, 0.5, 2.5)) + 1
    knots = normal(random, 1, channels * rows * columns, 1, int(frames / pace) + 3)
    length = max(round((knots.shape[-1] - 1) * pace), frames)
    coarse = functional.interpolate(knots, (1, length), mode="bicubic")[0, :, 0, :frames]
    by_frame = coarse.T.reshape(frames, channels, rows, columns)
    return functional.interpolate(by_frame, (height, width), mode="bilinear")


def _warped(video: Tensor, shifts: Tensor) -> Tensor:
    """The video with its pixels displaced by `shifts` (frames, 2, height, width), in half sides of the picture."""
    grid = functional.affine_grid(torch.eye(2, 3)[None], [1, *video.shape[1:]], align_corners=False)
    return functional.grid_sample(video, grid + shifts.permute(0, 2, 3, 1), "bilinear", "reflection", False)


def _water(random: Generator, video: Tensor) -> Tensor:
    pace = log_uniform(random, 5, 80)
    ripples = _turbulence(random, video, 1, log_uniform(random, 4, 18), pace * random.uniform(0.3, 1))
    swell = _turbulence(random, video, 1, log_uniform(random, 2, 6), pace)
    lit = video * (log_uniform(random, 0.02, 0.3) * ripples + log_uniform(random, 0.02, 0.3) * swell).exp()
    flow = _turbulence(random, video, 2, log_uniform(random, 1, 6), 2 * pace)
    return _warped(lit, log_uniform(random, 0.01, 0.3) * flow)


def _steam(random: Generator, video: Tensor) -> Tensor:
    """Veil the video in steam, foam or dust. It billows, which a dissolve does not."""
    pace = log_uniform(random, 8, 60)
    billows = _turbulence(random, video, 1, log_uniform(random, 1.5, 6), pace)
    billows = billows + 0.4 * _turbulence(random, video, 1, log_uniform(random, 6, 14), pace / 2)
    growth = burst(random, len(video), 10, 80)[:, None, None, None] * random.uniform(-2, 2)
    density = ((billows + growth - 0.7) * log_uniform(random, 0.8, 4)).sigmoid() * random.uniform(0.4, 1)
    colour = video.mean((0, 2, 3), keepdim=True) * random.uniform(0, 1) + random.uniform(0.1, 0.7)
    return torch.lerp(video, colour, density)


def _lamps(random: Generator, video: Tensor) -> Tensor:
    """Coloured spots that move, swell and flash, as on a stage."""
    frames, _, height, width = video.shape
    rows, columns = torch.linspace(-1, 1, height)[:, None], torch.linspace(-1, 1, width)

    def curve(pace: float) -> Tensor:
        return wander(random, frames, pace)[:, None, None, None]

    for _ in range(random.integers(1, 5)):
        reach, pace = log_uniform(random, 0.01, 0.6), log_uniform(random, 6, 50)
        distances = [
            (axis - random.uniform(-1, 1) - reach * curve(pace)) / log_uniform(random, 0.1, 1.2)
            for axis in (rows, columns)
        ]
        power = (curve(log_uniform(random, 3, 40)) * log_uniform(random, 0.7, 6)).sigmoid()
        colour = (normal(random, 3, 1, 1) * random.uniform(0, 1)).exp() * log_uniform(random, 0.15, 1)
        light = (-distances[0].square() - distances[1].square()).exp() * power * colour
        video = video * (1 + 2 * light) + light * random.uniform(0, 0.6)
    return video
