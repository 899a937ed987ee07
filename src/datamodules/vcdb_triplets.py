"""Pairs of copied clips, from which triplets are mined within each batch."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from torch.utils.data import DataLoader

from .. import synthetic
from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.splits import SPLITS, Member, Splits, split_by_fold
from ..features.clips import read_clip, spread
from ..features.layer_maxima import LayerMaxima, Maxima
from ..features.views import WHOLE, view_size
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_copies
from ..formats.vcdb import CopiedPair, CopySet, VideoSpan, check_within, read_reviews, read_vcdb
from ..synthetic.edits import edit_clip
from ..video.folders import find_videos
from ..video.proxies import proxy_of
from ..video.sampling import SAMPLES_PER_S
from ..video.source import Video
from .base import DataModule, Roots
from .sources import all_members, keep
from .spec import DataSpec

EDITED_CLIP_S, MOMENT_S = 8.0, 3.0
EDITED_SAMPLES = 16
VAL_SHARE = 0.25  # of the topics that are not tested


@dataclass(frozen=True)
class Footage:
    """A video with its features. `maxima` is (samples, width), zero where a frame is blank."""

    path: Path
    name: str
    topic: int
    duration_s: float
    maxima: Packed
    digest: str


@dataclass(frozen=True)
class Gallery:
    """Videos to rank against each other. `relevant` is (videos, videos)."""

    videos: list[Footage]
    relevant: NDArray[np.bool_]
    topics: list[str]

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        video = self.videos[index]
        return {
            "item": index,
            "name": video.name,
            "duration_s": video.duration_s,
            "maxima": video.maxima.open().copy(),
            "topic": video.topic,
            "topic_name": self.topics[video.topic],
            "copies": np.flatnonzero(self.relevant[index]),
        }


@dataclass(frozen=True)
class Pairs:
    """Two clips of the same footage: a labelled pair, or with no second range two edits of one clip.

    Clips are maxima (2, frames, width) or, where there are `proxies`, frames (2, frames, height, width, 3). With
    `other_moments` they are short, and a third shows another moment of the first one's video.
    """

    ranges: list[tuple[VideoSpan, VideoSpan | None]]
    footage: dict[Path, Footage]
    proxies: dict[Path, Path]
    frames: int
    size: tuple[int, int]
    other_moments: bool = False

    def __len__(self) -> int:
        return len(self.ranges)

    def __getitem__(self, draw: tuple[int, int]) -> dict[str, Any]:
        (a, b), random = self.ranges[draw[0]], np.random.default_rng(draw[1])
        share = random.uniform(0.4, 1) if b else min(EDITED_CLIP_S / (a.end_s - a.start_s), 1)
        if self.other_moments:
            share = min(MOMENT_S / (a.end_s - a.start_s), 1 / 3)
        same = random.uniform(0, 1 - share)
        parts, clips = [(a, same), (b or a, same)], []
        if self.other_moments:
            parts.append((a, (same + random.uniform(share, 1 - 2 * share)) % (1 - share)))
        for side, offset in parts:
            start_s, end_s = side.start_s + (side.end_s - side.start_s) * np.array([offset, offset + share])
            if self.proxies:
                proxy = self.proxies[side.video]
                frames = read_clip(proxy, start_s, end_s, self.frames, self.size, random.random())
                clips.append(edit_clip(frames, random))
            else:
                samples = spread(start_s, end_s, self.frames, SAMPLES_PER_S, random.random())
                clips.append(self.footage[side.video].maxima.open().take(samples, axis=0, mode="clip"))
        return {"frames" if self.proxies else "maxima": np.stack(clips), "topic": self.footage[a.video].topic}


class VCDBTriplets(DataModule):
    """Pairs of copies, from VCDB's layout or any folder of videos. It is split by topic, so test footage is unseen.

    In a plain folder, each video is its own topic, unless reviews join it to others. A topic with no
    labelled pair gets its copies from edits.

    Args:
        reviews_file: from `shotlab review --export`. Its accepted pairs are further positives.
        augment: edit the labelled pairs too. Frames then come from proxies, and not from cached features.
        frames: per training clip.
        other_moments: train against other moments of the same video too.
    """

    task = "fingerprints"
    galleries: dict[str, Gallery]

    def __init__(
        self,
        root: Roots,
        backbone: Mapping[str, Any],
        fold: int = 0,
        folds: int = 4,
        reviews_file: str | None = None,
        augment: bool = False,
        frames: int = 8,
        other_moments: bool = False,
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        self.backbone, self.fold, self.folds = BackboneSpec(**backbone), fold, folds
        self.extractor = LayerMaxima(self.backbone)
        self.reviews_file, self.augment, self.frames = reviews_file, augment, frames
        self.other_moments = bool(other_moments)

    def write_demo(self, root: Path) -> None:
        write_demo_copies(root)

    def read(self) -> DataSpec:
        def identify(videos: list[Path]) -> list[str]:
            return [self.footage[video].digest for video in videos]

        def content(videos: list[Path]) -> object:
            return identify(videos), [ranges_of[video] for video in videos]

        sources, self.pairs = self.sources, list[CopiedPair]()
        self.reviews = read_reviews(Path(self.reviews_file)) if self.reviews_file else []
        parts = sources.divide(self._list, self._split)
        placed = {(pair.a, pair.b) for pair in self.pairs}
        if sources.roots and (outside := [pair for pair in self.reviews if (pair.a, pair.b) not in placed]):
            raise outside[0].place.error(
                f"its videos are not both under {sources}. Choose a root that holds them."
            )
        topics = all_members(parts)
        self.topics, self.footage = [topic.name for topic in topics], self._describe(topics)
        for topic in topics:
            topic.item[:] = filter(self.footage.__contains__, topic.item)
        ranges_of = defaultdict(list)
        for a, b in ((pair.a, pair.b) for pair in self.pairs):
            ranges_of[a.video].append((a.start_s, a.end_s, b.video.name, b.start_s, b.end_s))
        parts = sources.settle(keep(parts, len), identify, content)
        if sources.roots and min(len(parts[name]) for name in SPLITS) < 2:
            raise ShotlabError(f"{sources}: has {len(topics)} topics or videos. Two a split are needed.")
        sources.require(parts, "video")
        videos = {name: [video for topic in part for video in topic.item] for name, part in parts.items()}
        unlabelled = [self.footage[video] for video in videos.pop("predict")]
        self.videos, labelled = Splits(**videos), {video for part in videos.values() for video in part}
        pairs = [pair for pair in self.pairs if {pair.a.video, pair.b.video} <= labelled]
        check_within(pairs, {path: video.duration_s for path, video in self.footage.items()})
        self.pairs = [pair for pair in pairs if pair.a.video != pair.b.video]
        self.galleries = {name: self._gallery(videos[name]) for name in ("val", "test") if sources.roots}
        self.galleries["predict"] = Gallery(unlabelled, np.zeros((len(unlabelled), 0), bool), self.topics)
        self.training_pairs = self._training_pairs()
        shapes = {"maxima": [max(video.maxima.shape[1] for video in self.footage.values())]}
        return DataSpec(shapes, (), self.extractor.record(), self.demo, **sources.declared())

    def _split(self, topics: list[Member[list[Path]]], root: Path) -> Splits[Member[list[Path]]]:
        return split_by_fold(topics, self.fold, self.folds, VAL_SHARE, f"topics in {root}")

    def _list(self, root: Path, labelled: bool) -> list[Member[list[Path]]]:
        """The topics, each with its videos. Topics that a pair links are joined."""
        if labelled and (root / "annotation").is_dir():
            copies = read_vcdb(root)
        else:
            copies = CopySet({v.relative_to(root).as_posix(): [v.resolve()] for v in find_videos([root])}, [])
        topic_of = {video: topic for topic, videos in copies.topics.items() for video in videos}
        reviews = self.reviews if labelled else []
        reviewed = [pair for pair in reviews if {pair.a.video, pair.b.video} <= topic_of.keys()]
        joined = DisjointSet(copies.topics)
        for pair in copies.pairs + reviewed:
            self.pairs.append(pair)
            joined.merge(topic_of[pair.a.video], topic_of[pair.b.video])
        groups = sorted(sorted(names) for names in joined.subsets())
        return [
            Member(names[0], [video for name in names for video in copies.topics[name]]) for names in groups
        ]

    def _describe(self, topics: list[Member[list[Path]]]) -> dict[Path, Footage]:
        topic_of = {video: number for number, topic in enumerate(topics) for video in topic.item}

        def describe(video: Video) -> Footage:
            sampled = self.extractor.of_video(video)
            if not sampled.maxima.any():
                raise ShotlabError(f"{video.path}: is blank throughout. Take it out of the set.")
            key = "whole view", video.digest, self.extractor.key
            maxima = pack(key, [], lambda: sampled.maxima[:, WHOLE])
            topic, duration_s = topic_of[video.path], sampled.info.duration_s
            return Footage(video.path, video.path.name, topic, duration_s, maxima, video.digest)

        return self.sources.read_videos(topic_of, describe, "Describing")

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
        return Gallery(items, relevant | relevant.T, self.topics)

    def _edited_copy(self, video: Path) -> Footage:
        source, original = self.footage[video], Video.at(video)
        proxy = proxy_of(original)

        def describe() -> Maxima:
            frames = read_clip(proxy, 0, source.duration_s, EDITED_SAMPLES, view_size(self.backbone.size))
            edited = edit_clip(frames, np.random.default_rng(int(original.digest, 16)))
            return self.extractor.of_views({WHOLE: frame} for frame in edited)[:, WHOLE]

        key = "edited", proxy.name, synthetic.VERSION, EDITED_SAMPLES, self.extractor.key
        maxima = pack(key, [], describe)
        return replace(source, name=f"{source.name}, edited", maxima=maxima)

    def _training_pairs(self) -> Pairs:
        videos = set(self.videos.train)
        pairs = [pair for pair in self.pairs if pair.a.video in videos]
        ranges: list[tuple[VideoSpan, VideoSpan | None]] = [(pair.a, pair.b) for pair in pairs]
        unpaired = self._unpaired(self.videos.train)
        ranges += [(VideoSpan(0, self.footage[video].duration_s, video), None) for video in unpaired]
        proxies = {}
        if self.augment or unpaired:
            proxies = self.sources.read_videos(self.videos.train, proxy_of, "Proxies")
        size = view_size(self.backbone.size)
        return Pairs(ranges, self.footage, proxies, self.frames, size, self.other_moments)

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self.training_pairs)

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.galleries["val"], whole=True)

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.galleries["test"], whole=True)

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.galleries["predict"], whole=True)
