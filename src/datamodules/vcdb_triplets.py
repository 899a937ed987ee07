"""Pairs of copied clips, from which triplets are mined within each batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from torch.utils.data import DataLoader

from .. import synthetic
from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.splits import Splits, split_by_fold
from ..features.clips import read_clip, spread
from ..features.layer_maxima import LayerMaxima, Maxima
from ..features.views import WHOLE, view_size
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_copies
from ..formats.vcdb import CopySet, Range, check_within, read_reviews, read_vcdb
from ..synthetic.edits import edit_clip
from ..video.batch import every_video
from ..video.folders import find_videos
from ..video.proxies import proxy_of
from ..video.sampling import RATE
from ..video.source import Video
from .base import DataModule, DataSpec

EDITED_CLIP_S = 8.0
EDITED_SAMPLES = 16


@dataclass(frozen=True)
class Footage:
    """`maxima` is (samples, width), zero where a frame is blank."""

    path: Path
    name: str
    topic: int
    duration_s: float
    maxima: Packed

    def shown(self) -> Maxima:
        maxima = self.maxima.open()
        return maxima[maxima.any(1)] if maxima.any() else maxima[:1].copy()


@dataclass(frozen=True)
class Gallery:
    """Videos to rank against each other. `relevant` is (videos, videos)."""

    videos: list[Footage]
    relevant: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"item": index, "maxima": self.videos[index].shown()}


@dataclass(frozen=True)
class Pairs:
    """Two clips of the same footage: a labelled pair, or with no second range two edits of one clip.

    Clips are maxima (2, frames, width) or, where there are `proxies`, frames (2, frames, height, width, 3).
    """

    ranges: list[tuple[Range, Range | None]]
    footage: dict[Path, Footage]
    proxies: dict[Path, Path]
    frames: int
    size: tuple[int, int]

    def __len__(self) -> int:
        return len(self.ranges)

    def __getitem__(self, draw: tuple[int, int]) -> dict[str, Any]:
        (a, b), random = self.ranges[draw[0]], np.random.default_rng(draw[1])
        share = random.uniform(0.4, 1) if b else min(EDITED_CLIP_S / (a.end_s - a.start_s), 1)
        offset, clips = random.uniform(0, 1 - share), []
        for side in (a, b or a):
            start_s, end_s = side.start_s + (side.end_s - side.start_s) * np.array([offset, offset + share])
            if self.proxies:
                frames = read_clip(
                    self.proxies[side.video], start_s, end_s, self.frames, self.size, random.random()
                )
                clips.append(edit_clip(frames, random))
            else:
                samples = spread(start_s, end_s, self.frames, RATE, random.random())
                clips.append(self.footage[side.video].maxima.open().take(samples, axis=0, mode="clip"))
        return {"frames" if self.proxies else "maxima": np.stack(clips), "topic": self.footage[a.video].topic}


class VCDBTriplets(DataModule):
    """VCDB's layout, or any folder of videos. It is split by topic, so test footage is unseen.

    In a plain folder, each video is its own topic, unless reviews join it to others. A topic with no
    labelled pair gets its copies from edits.

    Args:
        reviews_file: from `shotlab review --export`. Its accepted pairs are further positives.
        augment: edit the labelled pairs too. Frames then come from proxies, and not from cached features.
        frames: per training clip.
    """

    task = "fingerprints"
    galleries: dict[str, Gallery]

    def __init__(
        self,
        root: str,
        backbone: Mapping[str, Any],
        fold: int,
        folds: int,
        reviews_file: str | None,
        augment: bool,
        frames: int,
        batch_size: int,
        num_workers: int,
    ) -> None:
        super().__init__(root, batch_size, num_workers)
        self.backbone, self.fold, self.folds = BackboneSpec(**backbone), fold, folds
        self.extractor = LayerMaxima(self.backbone)
        self.reviews_file, self.augment, self.frames = reviews_file, augment, frames

    def write_demo(self, root: Path) -> None:
        write_demo_copies(root)

    def read(self) -> DataSpec:
        copies = self._read_labels()
        topics = split_by_fold(list(copies.topics), self.fold, self.folds, 0.25, f"topics in {self.root}")
        if min(len(part) for part in vars(topics).values()) < 2:
            raise ShotlabError(
                f"{self.root}: has {len(copies.topics)} topics or videos. Two a split are needed."
            )
        self.footage = self._describe(copies)
        check_within(copies.pairs, {path: video.duration_s for path, video in self.footage.items()})
        self.pairs = [pair for pair in copies.pairs if pair.a.video != pair.b.video]
        self.videos = Splits(
            *([v for topic in part for v in copies.topics[topic]] for part in vars(topics).values())
        )
        self.galleries = {"val": self._gallery(self.videos.val), "test": self._gallery(self.videos.test)}
        self.training_pairs = self._training_pairs()
        width = max(video.maxima.shape[1] for video in self.footage.values())
        return DataSpec({"maxima": [width]}, extractor=self.extractor.record(), demo=self.demo)

    def _read_labels(self) -> CopySet:
        if (self.root / "annotation").is_dir():
            copies = read_vcdb(self.root)
        else:
            copies = CopySet({str(video): [video.resolve()] for video in find_videos([self.root])}, [])
        pairs = copies.pairs + (read_reviews(Path(self.reviews_file)) if self.reviews_file else [])
        topic_of = {video: topic for topic, videos in copies.topics.items() for video in videos}
        joined = DisjointSet(copies.topics)
        for pair in pairs:
            if outside := [side.video for side in (pair.a, pair.b) if side.video not in topic_of]:
                raise pair.place.error(f"{outside[0]} is not under {self.root}. Choose a root that holds it.")
            joined.merge(topic_of[pair.a.video], topic_of[pair.b.video])
        topics = {
            min(names): [v for name in sorted(names) for v in copies.topics[name]]
            for names in joined.subsets()
        }
        return CopySet(dict(sorted(topics.items())), pairs)

    def _describe(self, copies: CopySet) -> dict[Path, Footage]:
        topic_of = {video: number for number, videos in enumerate(copies.topics.values()) for video in videos}

        def describe(video: Video) -> Footage:
            sampled = self.extractor.of_video(video)
            if not sampled.maxima.any():
                raise ShotlabError(f"{video.path}: is blank throughout. Take it out of the set.")
            maxima = pack(
                ("whole view", video.digest, self.extractor.key), [], lambda: sampled.maxima[:, WHOLE]
            )
            return Footage(video.path, video.path.name, topic_of[video.path], sampled.info.duration_s, maxima)

        return {footage.path: footage for footage in every_video(list(topic_of), describe, "Describing")}

    def _unpaired(self, videos: list[Path]) -> list[Path]:
        paired = {self.footage[pair.a.video].topic for pair in self.pairs}
        return [video for video in videos if self.footage[video].topic not in paired]

    def _gallery(self, videos: list[Path]) -> Gallery:
        position = {video: number for number, video in enumerate(videos)}
        links = [(position[p.a.video], position[p.b.video]) for p in self.pairs if p.a.video in position]
        unpaired = self._unpaired(videos)
        links += [(position[video], len(videos) + number) for number, video in enumerate(unpaired)]
        items = [self.footage[video] for video in videos] + [self._edited_copy(video) for video in unpaired]
        relevant = np.zeros((len(items), len(items)), bool)
        relevant[tuple(np.transpose(links))] = True
        return Gallery(items, relevant | relevant.T)

    def _edited_copy(self, video: Path) -> Footage:
        source, original = self.footage[video], Video.at(video)
        proxy = proxy_of(original)

        def describe() -> Maxima:
            frames = read_clip(proxy, 0, source.duration_s, EDITED_SAMPLES, view_size(self.backbone.size))
            edited = edit_clip(frames, np.random.default_rng(int(original.digest, 16)))
            return self.extractor.of_views({WHOLE: frame} for frame in edited)[:, WHOLE]

        maxima = pack(
            ("edited", proxy.name, synthetic.VERSION, EDITED_SAMPLES, self.extractor.key), [], describe
        )
        return Footage(video, f"{video.name}, edited", source.topic, source.duration_s, maxima)

    def _training_pairs(self) -> Pairs:
        videos = set(self.videos.train)
        ranges: list[tuple[Range, Range | None]] = [(p.a, p.b) for p in self.pairs if p.a.video in videos]
        unpaired = self._unpaired(self.videos.train)
        ranges += [(Range(video, 0, self.footage[video].duration_s), None) for video in unpaired]
        proxies = {}
        if self.augment or unpaired:
            proxies = dict(
                zip(self.videos.train, every_video(self.videos.train, proxy_of, "Proxies"), strict=True)
            )
        return Pairs(ranges, self.footage, proxies, self.frames, view_size(self.backbone.size))

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self.training_pairs)

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.galleries["val"], whole=True)

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.galleries["test"], whole=True)
