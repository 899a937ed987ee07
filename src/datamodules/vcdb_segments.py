"""VCDB's annotated ranges as short clips, each labelled with its topic."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from ..core.cache.packing import Packed
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.splits import Splits, hold_out
from ..features.clips import ClipExtractor, read_clip
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_orders
from ..formats.vcdb import Range, check_within, read_vcdb
from ..synthetic.edits import edit_clip
from ..video.batch import every_video
from ..video.proxies import proxy_duration_s, proxy_of
from .base import DataModule, DataSpec

HELD_SHARE = 0.15  # of each topic's videos, for validation and again for the test


@dataclass(frozen=True)
class TopicClip:
    """Its frozen features are `features[row]`, of shape (frames, width)."""

    span: Range
    topic: int
    proxy: Path
    features: Packed
    row: int


@dataclass(frozen=True)
class TopicClips:
    """Items are cached features or, if `side` is given, frames (frames, side, side, 3) from the proxy."""

    segments: list[TopicClip]
    side: int | None
    augment: bool = False

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = (key, 0) if isinstance(key, int) else key
        segment = self.segments[index]
        item = {"item": index, "topic": segment.topic}
        if self.side is None:
            return item | {"features": segment.features.open()[segment.row].astype(np.float32)}
        span, count = segment.span, segment.features.shape[1]
        frames = read_clip(segment.proxy, span.start_s, span.end_s, count, (self.side, self.side))
        return item | {"frames": edit_clip(frames, np.random.default_rng(seed)) if self.augment else frames}


class VCDBSegments(DataModule):
    """Split by video within each topic, so copies of one footage lie on both sides of the split.

    Args:
        frames: sampled evenly from each segment.
        augment: edit the training clips.
        fine_tune: give frames throughout, for a backbone that is being trained.
    """

    task = "topics"
    segments: Splits[TopicClip]

    def __init__(
        self,
        root: str,
        backbone: Mapping[str, Any],
        split_seed: int,
        frames: int,
        shortest_s: float,
        longest_s: float,
        augment: bool,
        fine_tune: bool,
        batch_size: int,
        num_workers: int,
    ) -> None:
        super().__init__(root, batch_size, num_workers)
        self.backbone, self.split_seed, self.frames = BackboneSpec(**backbone), split_seed, frames
        self.shortest_s = shortest_s
        self.longest_s = longest_s
        self.augment = augment
        self.fine_tune = fine_tune

    def write_demo(self, root: Path) -> None:
        write_demo_orders(root)

    def read(self) -> DataSpec:
        copies, ranges = read_vcdb(self.root), defaultdict(list)
        for pair in copies.pairs:
            ranges[pair.a.video].append(pair.a)
            ranges[pair.b.video].append(pair.b)
        proxies = dict(zip(ranges, every_video(list(ranges), proxy_of, "Proxies"), strict=True))
        durations_s = {video: proxy_duration_s(proxy) for video, proxy in proxies.items()}
        check_within(copies.pairs, durations_s)
        extractor = ClipExtractor(self.backbone, self.frames)
        random, self.segments = np.random.default_rng(self.split_seed), Splits([], [], [])
        for topic, videos in enumerate(track(list(copies.topics.values()), "Describing")):
            spans = {
                v: cut(ranges[v], durations_s[v], self.shortest_s, self.longest_s)
                for v in videos
                if v in ranges
            }
            usable = [video for video in spans if spans[video]]
            dealt = hold_out([usable[number] for number in random.permutation(len(usable))], HELD_SHARE)
            for split, part in vars(dealt).items():
                for video in part:
                    features = extractor.of_spans(
                        proxies[video], [(s.start_s, s.end_s) for s in spans[video]]
                    )
                    vars(self.segments)[split] += [
                        TopicClip(span, topic, proxies[video], features, row)
                        for row, span in enumerate(spans[video])
                    ]
        if len({segment.topic for segment in self.segments.test}) < 2:
            raise ShotlabError(
                f"{self.root}: needs two topics with three videos that have an annotated range."
            )
        shapes = {"features": list(self.segments.test[0].features.shape[1:])}
        return DataSpec(shapes, tuple(copies.topics), extractor.record(), self.demo)

    def train_dataloader(self) -> DataLoader[Any]:
        side = self.backbone.size if self.augment or self.fine_tune else None
        return self.training_loader(TopicClips(self.segments.train, side, self.augment))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(
            TopicClips(self.segments.val, self.backbone.size if self.fine_tune else None)
        )

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(
            TopicClips(self.segments.test, self.backbone.size if self.fine_tune else None)
        )


def cut(ranges: list[Range], duration_s: float, shortest_s: float, longest_s: float) -> list[Range]:
    """The union of one video's ranges, in equal parts that are neither too short nor too long."""
    merged: list[list[float]] = []
    for span in sorted(ranges, key=lambda span: span.start_s):
        if merged and span.start_s <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], min(span.end_s, duration_s))
        else:
            merged.append([span.start_s, min(span.end_s, duration_s)])
    edges = (np.linspace(start, end, ceil((end - start) / longest_s) + 1).tolist() for start, end in merged)
    return [Range(ranges[0].video, a, b) for each in edges for a, b in pairwise(each) if b - a >= shortest_s]
