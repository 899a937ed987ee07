"""Keyframes that people have ranked by importance."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..core.cache.archives import Arrays
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.splits import split_by_fold
from ..core.threads import map_in_threads
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_ranks
from ..formats.rank_labels import RankedKeyframe, read_rank_labels
from ..summary.importance import DETECTION_SIDE, FEATURES, ImportanceExtractor, default_importance
from ..video.frames import Picture
from ..video.pictures import read_picture
from .base import Columns, DataModule, DataSpec


@dataclass(frozen=True)
class Keyframes:
    """A row per keyframe. `untrained` is the importance that `summarize` gives with no checkpoint."""

    videos: list[str]
    paths: list[Path]
    video: NDArray[np.int64]
    ranks: NDArray[np.int64]
    features: NDArray[np.float32]
    untrained: NDArray[np.floating]

    def __len__(self) -> int:
        return len(self.ranks)

    def items(self) -> Columns:
        return Columns(item=np.arange(len(self)), video=self.video, rank=self.ranks, features=self.features)


class RankedKeyframes(DataModule):
    """Fold k of `folds` tests the videos whose position in name order is k modulo `folds`.

    Args:
        features: a key of `summary.importance.FEATURES`.
        detector: a COCO detector, by hub name or folder.
    """

    task = "importance"
    splits: dict[str, Keyframes]

    def __init__(
        self,
        root: str,
        labels_file: str | None,
        backbone: Mapping[str, Any],
        detector: str,
        features: str,
        fold: int,
        folds: int,
        batch_size: int,
        num_workers: int,
    ) -> None:
        super().__init__(root, batch_size, num_workers)
        if features not in FEATURES:
            raise ShotlabError(f"datamodule.features is {features!r}. Choose from {', '.join(FEATURES)}.")
        self.labels_file, self.extractor = (
            labels_file,
            ImportanceExtractor(BackboneSpec(**backbone), detector),
        )
        self.features, self.fold, self.folds = features, fold, folds

    def write_demo(self, root: Path) -> None:
        write_demo_ranks(root)

    def read(self) -> DataSpec:
        labels = read_rank_labels(self.root, self.labels_file)
        names = split_by_fold(list(labels), self.fold, self.folds, 0.2, f"videos in {self.root}")
        described = {
            name: self._describe(labels[name]) for name in track(list(labels), "Describing keyframes")
        }

        def gather(videos: list[str]) -> Keyframes:
            inputs = [
                (described[name], np.array([keyframe.position for keyframe in labels[name]]))
                for name in videos
            ]
            return Keyframes(
                videos,
                [keyframe.path for name in videos for keyframe in labels[name]],
                np.arange(len(videos)).repeat([len(labels[name]) for name in videos]),
                np.array([keyframe.rank for name in videos for keyframe in labels[name]]),
                np.concatenate([FEATURES[self.features](*each) for each in inputs]),
                np.concatenate([default_importance(*each) for each in inputs]),
            )

        self.splits = {split: gather(videos) for split, videos in vars(names).items()}
        return DataSpec(
            {self.features: [self.splits["train"].features.shape[1]]},
            extractor=self.extractor.record(),
            demo=self.demo,
        )

    def _describe(self, keyframes: list[RankedKeyframe]) -> Arrays:
        def read(keyframe: RankedKeyframe) -> Picture:
            try:
                return read_picture(keyframe.path, DETECTION_SIDE)
            except ShotlabError as error:
                raise keyframe.place.error(str(error)) from None

        return self.extractor.of_pictures(map_in_threads(read, keyframes))

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self.splits["train"].items())

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.splits["val"].items())

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self.splits["test"].items())
