"""The streams of `MotionTRN`. Each looks at a clip in one way, and classifies it alone."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn
from torch.nn import functional

STATISTICS_BATCHES = 50  # the running statistics forget over about this many
LEAST_SPREAD = 0.1  # of the mean spread, so that a feature that hardly varies is not blown up
MOST_DEVIATIONS = 10
LINEAR_GAIN = 8  # with it, a linear stream of any width learns about as fast as the others
EVALUATION_TUPLES = 8  # of each size
CELL_CHANNELS = 32
STRETCHES = 4  # of a clip, side by side
STEM_CHANNELS = (8, 16, 32)  # each layer halves the picture
LARGE_STEP = 25  # of 255: differences in level saturate from about here
MOST_JITTER_SHIFT, MOST_JITTER_ZOOM = 0.06, 0.08  # as shares of a side


def signed_root(values: Tensor) -> Tensor:
    """The square root of each value's size, with its sign. Its gradient is finite at zero."""
    return values / (values.abs() + 1e-4).sqrt()


def centred(frames: Tensor) -> Tensor:
    """(clips, frames, ...) without each clip's own mean, which says who and where."""
    return frames - frames.mean(1, keepdim=True)


def steps(frames: Tensor) -> Tensor:
    """(clips, frames, ...): each frame minus the one before it. The first is zero."""
    return frames.diff(dim=1, prepend=frames[:, :1])


def by_stretch(frames: Tensor) -> Tensor:
    """(clips, frames, ...) -> (clips, width): the mean of each of a few equal stretches of the clip."""
    return functional.adaptive_avg_pool1d(frames.flatten(2).mT, STRETCHES).flatten(1)


def maps_by_stretch(maps: Tensor) -> list[Tensor]:
    """What is unusual in each cell of the maps, and how much the cell changes, in each stretch of the clip."""
    return [by_stretch(centred(maps)), signed_root(by_stretch(steps(maps).abs()))]


def jittered(maps: Tensor) -> Tensor:
    """(clips, frames, channels, rows, columns), each clip shifted and stretched a little at random."""
    stacked = maps.flatten(1, 2)
    zoom, shift = 2 * torch.rand(2, len(maps), 2, device=maps.device) - 1
    scales = (1 + MOST_JITTER_ZOOM * zoom).diag_embed()
    transforms = torch.cat([scales, 2 * MOST_JITTER_SHIFT * shift[..., None]], dim=2)
    grid = functional.affine_grid(transforms, list(stacked.shape), align_corners=False)
    return functional.grid_sample(stacked, grid, padding_mode="border", align_corners=False).view_as(maps)


def spread_tuples(frames: int, size: int, count: int, generator: torch.Generator | None = None) -> Tensor:
    """(count, size): frame numbers in time order, one from each of `size` equal stretches of the clip."""
    within = torch.rand(count, size, generator=generator, device="cpu")
    return ((torch.arange(size, device="cpu") + within) * frames / size).long().clamp(max=frames - 1)


class RunningStandardiser(nn.Module):
    """Centres and scales the last axis by the training set's statistics. Unlike a batch norm, it suits any batch."""

    mean: Tensor
    square: Tensor
    batches: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("square", torch.ones(width))
        self.register_buffer("batches", torch.tensor(0))

    def forward(self, values: Tensor) -> Tensor:
        values = values.float()
        if self.training:
            rows = values.detach().flatten(0, -2)
            self.batches += 1
            share = 1 / self.batches.clamp(max=STATISTICS_BATCHES)
            self.mean.lerp_(rows.mean(0), share)
            self.square.lerp_(rows.square().mean(0), share)
        spread = (self.square - self.mean.square()).clamp(min=1e-10).sqrt()
        standard = (values - self.mean) / (spread + LEAST_SPREAD * spread.mean())
        return standard.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)


class LinearStream(nn.Module):
    """A linear classifier: (clips, width) -> logits, and the standardised input."""

    def __init__(self, width: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.standardise, self.drop = RunningStandardiser(width), nn.Dropout(dropout)
        self.classify, self.gain = nn.Linear(width, classes, bias=False), LINEAR_GAIN / width**0.5
        nn.init.zeros_(self.classify.weight)

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        standard = self.standardise(summary)
        return self.gain * self.classify(self.drop(standard)), standard


class RelationStream(nn.Module):
    """A TRN whose tuples span the clip: (clips, frames, width) -> logits, and the mean relation (clips, hidden)."""

    fixed: Tensor

    def __init__(
        self,
        width: int,
        classes: int,
        frames: int,
        scales: Sequence[int],
        tuples: int,
        hidden: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.frames, self.scales, self.tuples = frames, list(scales), tuples
        self.project = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(width, hidden), nn.LayerNorm(hidden), nn.ReLU()
        )
        self.relations = nn.ModuleList(nn.Linear(size * hidden, hidden) for size in scales)
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(len(scales) * hidden, classes))
        self.register_buffer("fixed", self._draw(EVALUATION_TUPLES, torch.Generator().manual_seed(0)))

    def _draw(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        return torch.cat([spread_tuples(self.frames, size, count, generator) for size in self.scales], dim=1)

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        frames = self.project(frames)
        tuples = self._draw(self.tuples).to(frames.device) if self.training else self.fixed
        relations = [
            relate(frames[:, chosen].flatten(2)).relu().mean(1)
            for relate, chosen in zip(self.relations, tuples.split(self.scales, dim=1), strict=True)
        ]
        return self.classify(torch.cat(relations, dim=1)), torch.stack(relations).mean(0)


class GridCells(nn.Module):
    """What is unusual in each cell of a backbone's map, and how much the cell has just changed.

    (clips, frames, channels, rows, columns) -> (clips, frames, `width`).
    """

    def __init__(self, channels: int, rows: int, columns: int) -> None:
        super().__init__()
        self.width = CELL_CHANNELS * rows * columns
        self.reduce = nn.Sequential(
            RunningStandardiser(2 * channels), nn.Linear(2 * channels, CELL_CHANNELS), nn.ReLU()
        )

    def forward(self, maps: Tensor) -> Tensor:
        cells = torch.cat([centred(maps), steps(maps).abs()], dim=2).movedim(2, -1)
        reduced: Tensor = self.reduce(cells).movedim(-1, 2).contiguous()
        return (jittered(reduced) if self.training else reduced).flatten(2)


class MotionStem(nn.Module):
    """A small convolutional net on the differences between grey thumbnails. It sees direction and speed.

    (clips, frames, side, side) in 0..255 -> maps (clips, frames, `channels`, `side`, `side`).
    """

    channels = STEM_CHANNELS[-1]

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = ceil(side / 2 ** len(STEM_CHANNELS))
        self.layers = nn.Sequential()
        for number, (narrow, wide) in enumerate(pairwise((3, *STEM_CHANNELS))):
            kernel = 3 if number else 5
            convolution = nn.Conv2d(narrow, wide, kernel, stride=2, padding=kernel // 2, bias=False)
            self.layers.extend([convolution, nn.BatchNorm2d(wide), nn.ReLU(inplace=True)])

    def forward(self, thumbnails: Tensor) -> Tensor:
        grey = thumbnails.float()
        if self.training:
            grey = jittered(grey[:, :, None])[:, :, 0]
        before = functional.softsign(steps(grey) / LARGE_STEP)
        unusual = functional.softsign(centred(grey) / LARGE_STEP)
        pictures = torch.stack([before, before.roll(-1, dims=1), unusual], dim=-1).flatten(0, 1)
        maps: Tensor = self.layers(pictures.permute(0, 3, 1, 2))
        return torch.unflatten(maps, 0, thumbnails.shape[:2])
