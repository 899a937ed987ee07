"""Short clips, each with a class: class folders, UCF101, HMDB51, lists of frames, or VCDB's annotated ranges."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader

from ..core.cache.folder import size_limit
from ..core.errors import ShotlabError
from ..core.splits import Member, Splits
from ..core.threads import THREADS
from ..features.clips import ClipExtractor, SpanS, equal_parts
from ..features.weights import BackboneSpec, is_video_model
from ..formats.demo_sets import write_demo_orders
from ..formats.groups import GROUPS_FILE, find_groups_file, groups_by_pattern, read_groups
from ..formats.topic_sets import LabelledSpan, TopicVideo, is_vcdb, read_topic_set
from ..video.folders import find_videos
from ..video.footage import PictureFootage, VideoFootage
from ..video.source import Video
from .augmentation import Augmentation, CropAndLight, augmented
from .base import DataModule, Roots
from .clip_items import FRAME_ORDERS, ClippedVideo, Clips
from .clip_splits import Videos, split_by_group, split_by_topic, split_by_video
from .sources import Parts, all_members, keep
from .spec import DataSpec

SPLIT_RULES = ("group", "video", "topic")
FITTED = ("train", "val")  # the splits that are read in every epoch
FRAMES_SHARE = 0.5  # of the cache: the most that their decoded frames may take
SHARED_FOOTAGE = "the test shares its footage with training: the task is to recognise copies of it."


class VCDBSegments(DataModule):
    """Short clips, each with a class. docs/classifiers.md gives the layouts, and explains the settings.

    Args:
        split_by: `group` tests fold `fold` of whole groups. `video` splits each class 70/15/15, if there are no
            groups. `topic` holds out whole classes, which measures retrieval of unseen material.
        groups_file: a table with `video,group`, in each root. `group_pattern` finds groups in names instead.
        frames, views, grid, thumbnail, small_proxy: see `ClipExtractor`. Only tests and predictions have views.
        shortest_s: shorter ranges are left out, and counted.
        longest_s: longer ranges are cut into equal clips. None cuts none.
        balance: train on every class equally often.
        frame_order: `shuffle` is for all splits. `reverse` is for the test, since a net can learn any direction.
        augment: change the training clips. None does so if there is an `augmentation`, or in fine-tuning.
        fine_tune: give frames throughout, for a backbone that is being trained.
    """

    task = "topics"

    def __init__(
        self,
        root: Roots,
        backbone: Mapping[str, Any],
        split_by: str = "group",
        split_seed: int = 0,
        fold: int = 0,
        folds: int | None = None,
        frames: int = 16,
        shortest_s: float = 0,
        longest_s: float | None = 4,
        augment: bool | None = None,
        fine_tune: bool = False,
        *,
        groups_file: str | None = GROUPS_FILE,
        group_pattern: str | None = None,
        views: int = 1,
        grid: int | None = 5,
        thumbnail: int | None = 64,
        small_proxy: bool = False,
        balance: bool = True,
        frame_order: str = "forward",
        augmentation: Augmentation | None = None,
        **shared: Any,
    ) -> None:
        self.split_by = split_by
        super().__init__(root, **shared)
        _check_choice("split_by", split_by, SPLIT_RULES)
        _check_choice("frame_order", frame_order, FRAME_ORDERS)
        counts = {"frames": frames, "views": views, "grid": grid, "thumbnail": thumbnail, "folds": folds}
        for name, count in counts.items():
            if count is not None and not (isinstance(count, int) and count > 0):
                raise ShotlabError(f"datamodule.{name} is {count!r}. Give a whole number above 0.")
        if split_by == "video" and fold:
            raise ShotlabError("split_by=video has no folds. For other videos, set datamodule.split_seed.")
        self.extractor = ClipExtractor(BackboneSpec(**backbone), frames, views, grid, thumbnail, small_proxy)
        self.split_seed, self.fold, self.folds = split_seed, fold, folds
        self.groups_file, self.group_pattern = groups_file, group_pattern
        self.shortest_s, self.longest_s = shortest_s, longest_s
        self.balance, self.frame_order, self.fine_tune = balance, frame_order, fine_tune
        wanted = bool(augmentation or fine_tune) if augment is None else augment
        self.augmentation = (augmentation or CropAndLight()) if wanted else None

    def write_demo(self, root: Path) -> None:
        if self.split_by == "topic":
            write_demo_orders(root, videos=8, pictures=4, topics=12)
        else:
            write_demo_orders(root)

    def demo_name(self) -> str:
        return f"{super().demo_name()}-by-{'topic' if self.split_by == 'topic' else 'video'}"

    def _list(self, root: Path, labelled: bool) -> Videos:
        if not labelled:
            paths = find_videos([root])
            return [Member(path.relative_to(root).as_posix(), TopicVideo(path, "")) for path in paths]
        is_split_here = self.split_by != "topic" and root in self.sources.roots
        found = read_topic_set(root, self.fold if is_split_here else 0)
        self.listed_topics += found.topics
        unmarked = [video.name for video in found.videos if not video.item.spans]
        self.sources.note_left_out(unmarked, "video(s) with no annotated range")
        videos = [video for video in found.videos if video.item.spans]
        if self.split_by == "topic":
            return [replace(video, split=None, group=None) for video in videos]
        return self._grouped(videos, root)

    def _grouped(self, videos: Videos, root: Path) -> Videos:
        names = [video.name for video in videos]
        if self.group_pattern:
            groups = groups_by_pattern(str(self.group_pattern), names)
        elif not self.groups_file:
            groups = {}
        elif file := find_groups_file(root, self.groups_file):
            groups = read_groups(file, names)
        else:
            return videos
        return [replace(video, group=groups.get(video.name)) for video in videos]

    def _split(self, videos: Videos, root: Path) -> Splits[Member[TopicVideo]]:
        if self.split_by == "topic":
            return split_by_topic(videos, self.fold, self.folds, root)
        if self.split_by == "video" and not any(video.group for video in videos):
            return split_by_video(videos, self.split_seed)
        return split_by_group(videos, self.fold, self.folds, self.split_seed, root)

    def _cut(self, video: TopicVideo) -> ClippedVideo:
        if video.frames is not None:  # a list's line is one clip, of unknown frame rate
            footage = self.extractor.source_of(PictureFootage.of(video.pictures()))
            return ClippedVideo(footage, video.topic, [(0, footage.duration_s)], 0)
        footage = self.extractor.source_of(VideoFootage.of(Video.at(video.path)))
        for span in video.spans:
            if span.place and span.start_s > footage.duration_s:
                raise span.place.error(
                    f"{span.start_s:g} s is past the end of {video.path.name}, {footage.duration_s:.1f} s."
                )
        shortest_s = self.shortest_s if video.topic else 0
        spans_s, too_short = cut(video.spans, footage.duration_s, shortest_s, self.longest_s or inf)
        return ClippedVideo(footage, video.topic, spans_s, too_short)

    def _extractor_for(self, split: str) -> ClipExtractor:
        return replace(self.extractor, views=1) if split in FITTED else self.extractor

    def _order_for(self, split: str) -> str:
        return "forward" if self.frame_order == "reverse" and split != "test" else self.frame_order

    def _needs_frames(self, split: str) -> bool:
        """Whether a split needs its pictures: to fine-tune, to augment, or to reorder them for a video model.

        A video model's features of a frame depend on the frames around it, so they cannot be reordered.
        """
        is_reordered = self._order_for(split) != "forward" and is_video_model(self.extractor.backbone.source)
        return bool(self.fine_tune or is_reordered or (self.augmentation and split == "train"))

    def _described(self, parts: Parts[ClippedVideo]) -> Parts[ClippedVideo]:
        """The parts with their nets' inputs, and their frames where needed.

        Frames that would fill the cache are compressed. The test's never are, so it sees what commands see.
        """
        fitted = [video for split in FITTED if self._needs_frames(split) for video in parts[split]]
        clip_bytes = self.extractor.frames * self.extractor.backbone.size**2 * 3
        fits = sum(len(video.item.spans_s) for video in fitted) * clip_bytes <= FRAMES_SHARE * size_limit()

        def describe(work: tuple[str, ClippedVideo]) -> ClippedVideo:
            split, video = work
            extractor, clips = self._extractor_for(split), (video.footage, video.spans_s)
            compressed = split in FITTED and not fits
            stored = extractor.store(*clips, compressed) if self._needs_frames(split) else None
            return replace(video, inputs=extractor.of_spans(*clips, stored), frames=stored)

        work = {split: [each.holding((split, each.item)) for each in part] for split, part in parts.items()}
        return self.sources.read_each(work, describe, "Describing", THREADS)

    def read(self) -> DataSpec:
        self.listed_topics: list[str] = []
        sources = self.sources
        parts = sources.read_each(sources.divide(self._list, self._split), self._cut, "Reading", THREADS)
        short = [video.name for video in all_members(parts) for _ in range(video.item.too_short)]
        sources.note_left_out(short, f"range(s) under datamodule.shortest_s, {self.shortest_s:g} s, in")
        parts = sources.settle(keep(parts, lambda video: video.spans_s), _identify, _content)
        sources.require(parts, "clip")
        self.parts = self._described(parts)
        sources.require(self.parts, "clip")
        classes = self._classes()
        self.topics = {topic: n for n, topic in enumerate(dict.fromkeys([*classes, *self.listed_topics, ""]))}
        inputs = all_members(self.parts)[0].item.inputs
        assert inputs is not None
        names = inputs.dtype.names or ()
        shapes = {name: [self.extractor.frames, *inputs.dtype[name].shape] for name in names}
        record = self.extractor.record() | {"clip_s": self.longest_s}
        caption = SHARED_FOOTAGE if self._shares_footage() else ""
        return DataSpec(shapes, classes, record, self.demo, caption=caption, **sources.declared())

    def _classes(self) -> tuple[str, ...]:
        trained, tested = ({video.item.topic for video in self.parts[split]} for split in ("train", "test"))
        if self.sources.roots and len(tested if self.split_by == "topic" else trained) < 2:
            raise ShotlabError(f"{self.sources}: has too few classes. Give two classes three videos each.")
        if self.split_by != "topic" and trained:
            untrained = sorted(tested - trained)
            self.sources.note_left_out(untrained, "class(es) with no training clip from the accuracy")
        return tuple(topic for topic in dict.fromkeys(self.listed_topics) if topic in trained)

    def _shares_footage(self) -> bool:
        """Whether the test shows footage that trains, as in VCDB, where a topic's videos are copies of each other."""
        trained = {video.item.topic for video in self.parts["train"]}
        tested_sets = [self.sources.test_root] if self.sources.test_root else self.sources.roots
        tested = {video.item.topic for video in self.parts["test"]}
        return any(map(is_vcdb, tested_sets)) and bool(tested & trained)

    def _clips(self, split: str) -> Clips:
        return Clips(self.parts[split], self.topics, self._extractor_for(split), self._order_for(split))

    def on_after_batch_transfer(self, batch: dict[str, Any], dataloader_idx: int) -> dict[str, Any]:
        if self.augmentation and self.trainer and self.trainer.training:
            return batch | {"frames": augmented(batch["frames"], self.augmentation)}
        return batch

    def train_dataloader(self) -> DataLoader[Any]:
        clips = self._clips("train")
        return self.training_loader(clips, clips.topics if self.balance else None)

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("val"))

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._clips("predict"))


def _check_choice(setting: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ShotlabError(f"datamodule.{setting} is {value!r}. Choose from {', '.join(choices)}.")


def _identify(video: ClippedVideo) -> list[str]:
    return [video.footage.digest]


def _content(video: ClippedVideo) -> object:
    return video.footage.digest, video.topic, video.spans_s


def cut(
    spans: tuple[LabelledSpan, ...], duration_s: float, shortest_s: float, longest_s: float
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
