"""Keyframes labelled with concepts, grouped into videos."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..concepts.keyframe_sets import KeyframeSet, read_keyframe_set
from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.files import content_digest, digest, folded
from ..core.splits import NO_FOLD, SPLITS, Member, Splits, deal_folds, deal_shared_folds, folds_in_order
from ..features.extractor import same_features
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_concepts
from ..formats.multisensor import FileNames
from .base import DataModule, Roots
from .loaders import Columns
from .sources import Parts
from .spec import DataSpec


@dataclass(frozen=True)
class KeyframedVideo:
    """The video numbered `number` in `source`. `rows` are its keyframes there."""

    source: KeyframeSet
    number: int
    rows: slice

    def identify(self) -> list[str]:
        features = self.source.features.open()[self.rows]
        return [digest(self.source.videos[self.number], content_digest(features.tobytes()))]

    def content(self) -> object:
        labels = self.source.present[self.rows].tobytes(), self.source.stated[self.number].tobytes()
        return self.identify(), self.source.concepts, list(map(content_digest, labels))


class Keyframes(Columns):
    """Keyframes as a loader's items. Their features stay on disk, and `item` is each one's row there."""

    def __init__(self, features: Packed, **columns: NDArray[Any]) -> None:
        super().__init__(**columns)
        self.features = features

    def __getitem__(self, key: Any) -> dict[str, Any]:
        rows = super().__getitem__(key)
        return rows | {"features": self.features.open()[rows["item"]]}


class WholeVideos:
    def __init__(self, videos: list[Member[KeyframedVideo]]) -> None:
        self.videos = videos

    def __len__(self) -> int:
        return len(self.videos)

    def __getitem__(self, index: int) -> dict[str, Any]:
        video = self.videos[index]
        features = video.item.source.features.open()[video.item.rows].copy()
        count = len(features)
        return {"video": np.full(count, index), "name": [video.name] * count, "features": features}


class Multisensor(DataModule):
    """The four MULTISENSOR files. Every video is tested, by the model of the fold that leaves it out.

    With a `test_root` or a `split_file`, only the test videos are, by the model of all training videos.

    Args:
        split_seed: None deals the videos in name order, as the original code does.
        shared_folds: one set of folds for all concepts, with some videos set aside to validate. A model
            whose concepts share weights needs this; otherwise each concept has its own folds.

    Attributes:
        labels: (keyframes, concepts).
        video_folds: (videos, concepts).
        video_splits: (videos,).
    """

    task = "concepts"

    def __init__(
        self,
        root: Roots,
        backbone: Mapping[str, Any],
        features_file: str = FileNames.features,
        keyframe_annotation_file: str = FileNames.by_keyframe,
        video_annotation_file: str = FileNames.by_video,
        video_to_keyframes_file: str = FileNames.ranges,
        names_file: str = FileNames.names,
        folds: int = 3,
        split_seed: int | None = 0,
        shared_folds: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        self.backbone = BackboneSpec(**backbone)
        self.folds, self.split_seed, self.shared_folds = folds, split_seed, shared_folds
        self.file_names = FileNames(
            features_file,
            keyframe_annotation_file,
            video_annotation_file,
            video_to_keyframes_file,
            names_file,
        )

    def write_demo(self, root: Path) -> None:
        write_demo_concepts(root)

    def _list(self, root: Path, labelled: bool) -> list[Member[KeyframedVideo]]:
        found = read_keyframe_set(root, self.file_names, self.backbone, labelled)
        if found.disagreement:
            self.sources.note(found.disagreement)
        self.sets.append(found)
        starts = found.video_of.searchsorted(np.arange(len(found.videos) + 1)).tolist()
        return [
            Member(name, KeyframedVideo(found, number, slice(*starts[number : number + 2])))
            for number, name in enumerate(found.videos)
        ]

    def read(self) -> DataSpec:
        if self.folds < 2:
            raise ShotlabError(f"datamodule.folds is {self.folds}. Choose 2 or more.")
        self.sets: list[KeyframeSet] = []
        parts = self.sources.divide(self._list, lambda videos, _: Splits(videos, [], []))
        parts = self.sources.settle(parts, KeyframedVideo.identify, KeyframedVideo.content)
        self.unlabelled, first = parts["predict"], self.sets[0]
        for other in self.sets:
            has_same_width = other.features.shape[1] == first.features.shape[1]
            if not has_same_width or not same_features(other.extractor, first.extractor):
                raise ShotlabError(
                    f"{other.root}: has other features than {first.root}. Extract both in one way."
                )
        if not self.sources.roots:
            shapes = {"features": list(first.features.shape)}
            return DataSpec(shapes, extractor=first.extractor, demo=self.demo)
        self.cross_validates = not self.sources.test_root and not self.sources.split_file
        if not parts["train"] or not (self.cross_validates or parts["test"]):
            raise ShotlabError(f"{self.sources}: leaves no video to train on, or none to test. Add some.")
        concepts = self._join(parts)
        learned = self.video_splits[self.video_of] != "test"
        shapes = {"features": [int(learned.sum()), first.features.shape[1]], "folds": [self.folds]}
        identity = digest(
            self.video_of[learned].tolist(),
            self.video_folds[self.video_splits != "test"].tolist(),
            self.labels[learned].tobytes().hex(),
        )
        declared = self.sources.declared()
        spec = DataSpec(
            shapes, tuple(concepts), first.extractor, self.demo, identity, left_out=self.left_out, **declared
        )
        if self.cross_validates:
            return replace(spec, tested={each: m.name for m in parts["train"] for each in m.item.identify()})
        return spec

    def _join(self, parts: Parts[KeyframedVideo]) -> list[str]:
        """Put all labelled videos into one table, and return the concepts that it has."""
        members = [member for name in SPLITS for member in parts[name]]
        videos = [member.item for member in members]
        sets = list({id(video.source): video.source for video in videos}.values())
        names = {folded(name): name for each in reversed(sets) for name in each.concepts}
        columns = {id(each): {folded(name): n for n, name in enumerate(each.concepts)} for each in sets}
        common = [name for name in columns[id(sets[0])] if all(name in each for each in columns.values())]
        lacking = [names[name] for name in names if name not in common]
        self.sources.note_left_out(lacking, "concept(s) that a set lacks")
        chosen = {key: [column[name] for name in common] for key, column in columns.items()}
        present = [video.source.present[video.rows][:, chosen[id(video.source)]] for video in videos]
        stated = np.stack([video.source.stated[video.number, chosen[id(video.source)]] for video in videos])

        self.videos = [member.name for member in members]
        self.video_splits = np.repeat(SPLITS, [len(parts[name]) for name in SPLITS])
        self.video_of = np.arange(len(videos)).repeat([len(each) for each in present])
        key = [(video.source.features.path.name, video.rows.start, video.rows.stop) for video in videos]
        self.features = pack(("joined", key), [], partial(_joined_features, videos))
        concepts = [names[name] for name in common]
        usable = self._usable(concepts, present[: len(parts["train"])])
        self.labels = np.concatenate(present)[:, usable]
        self._assign_folds(stated[:, usable])
        return [name for name, ok in zip(concepts, usable, strict=True) if ok]

    def _usable(self, concepts: list[str], training: list[NDArray[np.bool_]]) -> NDArray[np.bool_]:
        positives = np.sum([video.any(0) for video in training], axis=0)
        usable: NDArray[np.bool_] = (positives >= self.folds) & ~np.concatenate(training).all(0)
        if not usable.any():
            raise ShotlabError(
                f"{self.sources}: no concept is positive in {self.folds} videos. Label more videos."
            )
        self.left_out = {
            name: "never negative"
            if count >= self.folds
            else f"positive in {count} video(s), and needs {self.folds}"
            for name, count, ok in zip(concepts, positives, usable, strict=True)
            if not ok
        }
        for name, reason in self.left_out.items():
            self.sources.note(f"the concept {name} is left out: it is {reason}.")
        return usable

    def _assign_folds(self, positive: NDArray[np.bool_]) -> None:
        """Give the training videos their folds, and set some aside if the model needs that."""
        training = np.flatnonzero(self.video_splits == "train")
        random = np.random.default_rng(self.split_seed or 0)
        self.video_folds = np.full(positive.shape, NO_FOLD)
        if self.shared_folds:
            set_aside = "val" not in self.video_splits
            folds = deal_shared_folds(positive[training], self.folds + set_aside, random) - set_aside
            self.video_folds[training] = folds[:, None]
            self.video_splits[training[folds == NO_FOLD]] = "val"
        elif self.split_seed is None:
            by_name = sorted(training, key=self.videos.__getitem__)
            by_concept = [folds_in_order(each, self.folds) for each in positive[by_name].T]
            self.video_folds[by_name] = np.column_stack(by_concept)
        else:
            by_concept = [deal_folds(each, self.folds, random) for each in positive[training].T]
            self.video_folds[training] = np.column_stack(by_concept)

    def _keyframes(self, split: str) -> Keyframes:
        rows = np.flatnonzero(self.video_splits[self.video_of] == split)
        video = self.video_of[rows]
        where = {"item": rows, "video": video, "name": np.array(self.videos)[video]}
        return Keyframes(self.features, **where, labels=self.labels[rows], folds=self.video_folds[video])

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self._keyframes("train"))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes("val"))

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes("train" if self.cross_validates else "test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(WholeVideos(self.unlabelled), whole=True)


def _joined_features(videos: list[KeyframedVideo]) -> NDArray[np.float32]:
    return np.concatenate([video.source.features.open()[video.rows] for video in videos])
