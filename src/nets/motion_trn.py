"""A TRN that sees appearance, motion and position, as several streams that each classify a clip."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .clip_net import ClipNet
from .clip_streams import (
    STRETCHES,
    GridCells,
    LinearStream,
    MotionStem,
    RelationStream,
    RunningStandardiser,
    centred,
    maps_by_stretch,
    signed_root,
    steps,
)

# Of the streams' logits, where validation does not show otherwise.
USUAL_WEIGHTS = {
    "appearance": 0.2,
    "change": 0.6,
    "timing": 0.3,
    "order": 0.2,
    "position": 0.3,
    "motion": 0.3,
    "motion anywhere": 0.3,
}
QUIET = 0.003  # a feature that changes less than this is at rest


def anywhere(maps: Tensor) -> Tensor:
    """(..., channels, rows, columns) -> (..., 2 * channels): each channel's mean and maximum."""
    return torch.cat([maps.mean((-2, -1)), maps.amax((-2, -1))], dim=-1)


def summary_of_change(features: Tensor, maps: Tensor | None) -> Tensor:
    """(clips, 2 * width + 3 * channels): how much changes from frame to frame, how restlessly, and what it is."""
    change = steps(features).abs().mean(1)
    restlessness = (change + QUIET).log() - (centred(features).abs().mean(1) + QUIET).log()
    if maps is None:
        return torch.cat([signed_root(change), restlessness], dim=1)
    cell_change = steps(maps).abs().mean(1)
    attention = functional.normalize(cell_change.mean(1).square().flatten(1), p=1)
    what_moves = (maps.mean(1).flatten(2) * attention[:, None]).sum(2)
    parts = [signed_root(change), restlessness, signed_root(anywhere(cell_change)), what_moves]
    return torch.cat(parts, dim=1)


class MotionTRN(ClipNet):
    """A mix of clip classifiers, each trained alone, since in one net the easiest would learn the clips by heart.

    | stream | reads |
    |---|---|
    | appearance | the mean of the features, and of the `maps` |
    | change | `summary_of_change` |
    | timing | the cells of the `maps` in each quarter of the clip |
    | order | relations between frames' features, without the clip's mean |
    | position | the same for the maps' cells |
    | motion | the same for a stem's maps of the `thumbnails` |
    | motion anywhere | those maps, wherever in the picture |

    Args:
        shapes: `features` is (frames, width). `maps`, (frames, channels, rows, columns), and `thumbnails`,
            (frames, side, side), add their streams if they are there.
        scales: the sizes of the tuples.
        tuples: how many of each size are drawn in training.
        backbone: `source` and `size` of a backbone to hold and to train; None reads features.

    Attributes:
        stream_weights: of the streams' logits, set on validation data.
        embedding_shares: how much of a cosine the appearance, the relations and the classes' probabilities
            decide. They are set there too.
    """

    stream_weights: Tensor
    embedding_shares: Tensor

    def __init__(
        self,
        shapes: Mapping[str, Sequence[int]],
        classes: int,
        scales: Sequence[int] = (2, 3, 4, 5, 6, 7, 8),
        tuples: int = 3,
        hidden: int = 128,
        dropout: float = 0.3,
        backbone: Mapping[str, Any] | None = None,
    ) -> None:
        frames, width = shapes["features"]
        super().__init__(frames, scales, backbone)
        linear = partial(LinearStream, classes=classes, dropout=dropout)
        relations = partial(
            RelationStream,
            classes=classes,
            frames=frames,
            scales=scales,
            tuples=tuples,
            hidden=hidden,
            dropout=dropout,
        )
        map_channels = shapes["maps"][1] if "maps" in shapes else 0
        self.standardise = RunningStandardiser(width)
        self.appearance_width = width + map_channels
        self.streams = nn.ModuleDict({"appearance": linear(self.appearance_width)})
        self.streams["change"] = linear(2 * width + 3 * map_channels)
        self.streams["order"] = relations(width)
        self.cells = GridCells(*shapes["maps"][1:]) if "maps" in shapes else None
        if self.cells:
            self.streams["timing"] = linear(2 * STRETCHES * prod(shapes["maps"][1:]))
            self.streams["position"] = relations(self.cells.width)
        self.stem = MotionStem(shapes["thumbnails"][1]) if "thumbnails" in shapes else None
        if self.stem:
            self.streams["motion"] = relations(self.stem.channels * self.stem.side**2)
            self.streams["motion anywhere"] = relations(2 * self.stem.channels)
        self.relating = [name for name, each in self.streams.items() if isinstance(each, RelationStream)]
        self.standardise_relations = RunningStandardiser(hidden * len(self.relating))
        self.usual_weights = [USUAL_WEIGHTS[name] for name in self.streams]
        self.register_buffer("stream_weights", torch.tensor(self.usual_weights))
        self.register_buffer("embedding_shares", torch.tensor([1.0, 0.0, 0.0]))

    def by_stream(
        self, features: Tensor, maps: Tensor | None = None, thumbnails: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits (clips, streams, classes), and the embedding's appearance and relations, each of unit length."""
        layers = [signed_root(features).mean(1)]
        seen = {"change": summary_of_change(features, maps), "order": self.standardise(centred(features))}
        if self.cells and maps is not None:
            layers.append(maps.mean((1, 3, 4)))
            seen |= {"timing": torch.cat(maps_by_stretch(maps), dim=1), "position": self.cells(maps)}
        if self.stem and thumbnails is not None:
            motion = self.stem(thumbnails)
            seen |= {"motion": motion.flatten(2), "motion anywhere": anywhere(motion)}
        seen["appearance"] = torch.cat(layers, dim=1)
        outputs = {name: stream(seen[name]) for name, stream in self.streams.items()}
        appearance = outputs["appearance"][1]
        relations = [outputs[name][1] for name in self.relating]
        # The narrow layer tells footage apart as well as the wide one, so the two weigh the same.
        by_layer = [functional.normalize(each) for each in appearance.split([x.shape[1] for x in layers], 1)]
        parts = torch.cat(by_layer, dim=1), self.standardise_relations(torch.cat(relations, dim=1))
        embedding = torch.cat([functional.normalize(part) for part in parts], dim=1)
        return torch.stack([logits for logits, _ in outputs.values()], dim=1).float(), embedding

    def mix(self, logits: Tensor, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """Combine the outputs of `by_stream` into the net's logits and embedding."""
        mixed = (logits * self.stream_weights[:, None]).sum(1)
        appearance, relations = embedding.tensor_split([self.appearance_width], dim=1)
        parts = zip((appearance, relations, mixed.softmax(1).sqrt()), self.embedding_shares, strict=True)
        return mixed, torch.cat([part * share.sqrt() for part, share in parts], dim=1)

    def forward(
        self, features: Tensor, maps: Tensor | None = None, thumbnails: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits (clips, classes), and an embedding of unit length."""
        return self.mix(*self.by_stream(features, maps, thumbnails))
