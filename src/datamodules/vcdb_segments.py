"""Short clips, each labelled with its topic: VCDB's annotated ranges, class folders, or lists of frames."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from ..core.cache.packing import Packed
from ..core.errors import ShotlabError
from ..core.files import file_digest
from ..core.splits import SPLITS, Member, Splits, hold_out, split_by_fold
from ..core.threads import THREADS
from ..features.clips import ClipExtractor, SpanS, equal_parts, read_clip
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_orders
from ..formats.topic_sets import Span, TopicVideo, read_topic_set
from ..synthetic.edits import edit_clip
from ..video.folders import find_videos
from ..video.proxies import proxy_duration_s, proxy_of, proxy_of_pictures
from ..video.source import Video
from .base import DataModule, Roots
from .sources import Parts, all_members, keep
from .spec import DataSpec

HELD_SHARE = 0.15  # of each topic's videos, for validation and again for the test
VAL_TOPICS = 0.25  # of the topics that are not tested


@dataclass(frozen=True)
class ClippedVideo:
    """`features` is (clips, frames, width). `too_short` counts the ranges that gave no clip."""

    digest: str
    topic: str
    proxy: Path
    spans_s: list[SpanS]
    too_short: int
    features: Packed | None


@dataclass(frozen=True)
class TopicClips:
    """Each item has its cached features and, if `side` is given, frames (frames, side, side, 3) as well."""

    videos: list[Member[ClippedVideo]]
    clips: list[tuple[int, int]]  # a video, and a row of its features
    topics: Mapping[str, int]
    side: int | None
    augment: bool

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = (key, 0) if isinstance(key, int) else key
        number, row = self.clips[index]
        name, video = self.videos[number].name, self.videos[number].item
        assert video.features is not None
        (start_s, end_s), features = video.spans_s[row], video.features.open()[row].astype(np.float32)
        item = {"item": index, "video": number, "name": name, "start_s": start_s, "end_s": end_s}
        item |= {"topic": self.topics[video.topic], "features": features}
        if self.side is None:
            return item
        frames = read_clip(video.proxy, start_s, end_s, len(features), (self.side, self.side))
        return item | {"frames": edit_clip(frames, np.random.default_rng(seed)) if self.augment else frames}


class VCDBSegments(DataModule):
    """docs/fingerprints.md gives the layouts.

    Args:
        split_by: `video` splits each topic's videos, so copies of one footage lie on both sides. `topic` tests
            fold `fold` of `folds` of the topics, which measures retrieval of unseen material.
        frames: sampled evenly from each clip.
        shortest_s: shorter ranges are left out, and counted.
        longest_s: longer ranges are cut into equal clips. None cuts none.
        augment: edit the training clips.
        fine_tune: give frames throughout, for a backbone that is being trained.
    """

    task = "topics"

    def __init__(
        self,
        root: Roots,
        backbone: Mapping[str, Any],
        split_by: str = "video",
        split_seed: int = 0,
        fold: int = 0,
        folds: int = 4,
        frames: int = 30,
        shortest_s: float = 0,
        longest_s: float | None = 4,
        augment: bool = False,
        fine_tune: bool = False,
        **shared: Any,
    ) -> None:
        self.split_by = split_by
        super().__init__(root, **shared)
        if split_by not in ("video", "topic"):
            raise ShotlabError(f"datamodule.split_by is {split_by!r}. Choose video or topic.")
        if split_by == "video" and fold:
            raise ShotlabError(
                "datamodule.fold needs split_by=topic. For other videos, set datamodule.split_seed."
            )
        self.extractor = ClipExtractor(BackboneSpec(**backbone), frames)
        self.split_seed, self.fold, self.folds = split_seed, fold, folds
        self.shortest_s, self.longest_s = shortest_s, longest_s
        self.augment, self.fine_tune = augment, fine_tune

    def write_demo(self, root: Path) -> None:
        if self.split_by == "topic":
            write_demo_orders(root, videos=8, pictures=4, topics=12)
        else:
            write_demo_orders(root)

    def demo_name(self) -> str:
        return f"{super().demo_name()}-by-{self.split_by}"

    def _list(self, root: Path, labelled: bool) -> list[Member[TopicVideo]]:
        if not labelled:
            return [
                Member(path.relative_to(root).as_posix(), TopicVideo(path, ""))
                for path in find_videos([root])
            ]
        found = read_topic_set(root)
        self.listed_topics += found.topics
        unmarked = [video.name for video in found.videos if not video.item.spans]
        self.sources.note_left_out(unmarked, "video(s) with no annotated range")
        videos = [video for video in found.videos if video.item.spans]
        return [replace(video, split=None) for video in videos] if self.split_by == "topic" else videos

    def _split(self, videos: list[Member[TopicVideo]], root: Path) -> Splits[Member[TopicVideo]]:
        by_topic: dict[str, list[Member[TopicVideo]]] = {}
        for video in videos:
            by_topic.setdefault(video.item.topic, []).append(video)
        if self.split_by == "topic":
            topics = split_by_fold(
                list(by_topic.values()), self.fold, self.folds, VAL_TOPICS, f"topics in {root}"
            )
            return Splits(*([video for topic in part for video in topic] for part in vars(topics).values()))
        random = np.random.default_rng(self.split_seed)
        dealt = [
            hold_out([each[n] for n in random.permutation(len(each))], HELD_SHARE)
            for each in by_topic.values()
        ]
        return Splits(*([video for topic in dealt for video in getattr(topic, name)] for name in SPLITS))

    def _describe(self, video: TopicVideo) -> ClippedVideo:
        if video.frames is None:
            source = Video.at(video.path)
            content, proxy = source.digest, proxy_of(source)
            duration_s = proxy_duration_s(proxy)
            for span in video.spans:
                if span.place and span.start_s > duration_s:
                    raise span.place.error(
                        f"{span.start_s:g} s is past the end of {video.path.name}, {duration_s:.1f} s."
                    )
            shortest_s = self.shortest_s if video.topic else 0
            spans_s, too_short = cut(video.spans, duration_s, shortest_s, self.longest_s or inf)
        else:  # a list's line is one clip, of unknown frame rate
            proxy = proxy_of_pictures(video.pictures())
            content, spans_s, too_short = file_digest(proxy), [(0, proxy_duration_s(proxy))], 0
        features = self.extractor.of_spans(proxy, spans_s) if spans_s else None
        return ClippedVideo(content, video.topic, proxy, spans_s, too_short, features)

    def read(self) -> DataSpec:
        self.listed_topics: list[str] = []
        sources = self.sources
        parts = sources.read_each(
            sources.divide(self._list, self._split), self._describe, "Describing", THREADS
        )
        short = [video.name for video in all_members(parts) for _ in range(video.item.too_short)]
        sources.note_left_out(short, f"range(s) under datamodule.shortest_s, {self.shortest_s:g} s, in")
        self.parts: Parts[ClippedVideo] = sources.settle(
            keep(parts, lambda video: video.spans_s), _identify, _content
        )
        if sources.roots and len({video.item.topic for video in self.parts["test"]}) < 2:
            raise ShotlabError(
                f"{sources}: the test split needs two topics. Give two topics three videos each."
            )
        sources.require(self.parts, "clip")
        trained = {video.item.topic for video in self.parts["train"]}
        classes = [topic for topic in dict.fromkeys(self.listed_topics) if topic in trained]
        self.topics = {topic: n for n, topic in enumerate(dict.fromkeys([*classes, *self.listed_topics, ""]))}
        features = all_members(self.parts)[0].item.features
        assert features is not None
        record = self.extractor.record() | {"clip_s": self.longest_s}
        declared = sources.declared()
        return DataSpec({"features": list(features.shape[1:])}, tuple(classes), record, self.demo, **declared)

    def _clips(self, split: str, augment: bool = False) -> TopicClips:
        videos = self.parts[split]
        clips = [
            (number, row) for number, video in enumerate(videos) for row in range(len(video.item.spans_s))
        ]
        side = self.extractor.backbone.size if augment or self.fine_tune else None
        return TopicClips(videos, clips, self.topics, side, augment)

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self._clips("train", self.augment))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("val"))

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("predict"))


def _identify(video: ClippedVideo) -> list[str]:
    return [video.digest]


def _content(video: ClippedVideo) -> object:
    return video.digest, video.topic, video.spans_s


def cut(
    spans: tuple[Span, ...], duration_s: float, shortest_s: float, longest_s: float
) -> tuple[list[SpanS], int]:
    """The union of one video's ranges in equal parts, and the number of parts that are too short to keep."""
    merged: list[list[float]] = []
    for span in sorted(spans, key=lambda span: span.start_s):
        if merged and span.start_s <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], min(span.end_s, duration_s))
        else:
            merged.append([span.start_s, min(span.end_s, duration_s)])
    parts = [part for start_s, end_s in merged for part in equal_parts(start_s, end_s, longest_s)]
    kept = [(start_s, end_s) for start_s, end_s in parts if end_s - start_s >= shortest_s]
    return kept, len(parts) - len(kept)
