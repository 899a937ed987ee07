"""Keyframes that people have ranked by importance."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..core.errors import ShotlabError
from ..core.splits import Member, Splits, split_by_fold
from ..core.threads import map_in_threads
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec
from ..formats.demo_sets import write_demo_ranks
from ..formats.rank_labels import UNRANKED, RankedKeyframe, list_keyframes, read_rank_labels
from ..summary.bars import without_bars
from ..summary.importance import FEATURES, PICTURE_SIDE, ImportanceExtractor, default_importance
from ..video.frames import Picture
from ..video.pictures import pictures_digest, read_picture
from .base import DataModule, Roots
from .loaders import Columns
from .sources import all_members
from .spec import DataSpec

VAL_VIDEO_SHARE = 0.2  # of the videos that are not tested


@dataclass(frozen=True)
class DescribedVideo:
    """A video's keyframes and features. `baseline` is the importance that `summarize` gives with no checkpoint."""

    keyframes: list[RankedKeyframe]
    digest: str
    features: NDArray[np.float32]
    baseline: NDArray[np.floating]


class RankedKeyframes(DataModule):
    """Keyframes with importance ranks. Fold k of `folds` tests the videos at position k modulo `folds`, by name.

    Args:
        features: a key of `summary.importance.FEATURES`.
        detector: a COCO detector, by hub name or folder.
        cut_bars: describe the pictures without their black bars, as `summarize` does.
    """

    task = "importance"

    def __init__(
        self,
        root: Roots,
        backbone: Mapping[str, Any],
        labels_file: str | None = None,
        detector: str = DEFAULT_DETECTOR,
        features: str = "content",
        fold: int = 0,
        folds: int = 5,
        cut_bars: bool = True,
        **shared: Any,
    ) -> None:
        super().__init__(root, **shared)
        if features not in FEATURES:
            raise ShotlabError(f"datamodule.features is {features!r}. Choose from {', '.join(FEATURES)}.")
        self.extractor = ImportanceExtractor(BackboneSpec(**backbone), detector)
        self.labels_file, self.features, self.fold, self.folds = labels_file, features, fold, folds
        self.cut_bars = cut_bars

    def write_demo(self, root: Path) -> None:
        write_demo_ranks(root)

    def _list(self, root: Path, labelled: bool) -> list[Member[list[RankedKeyframe]]]:
        videos = read_rank_labels(root, self.labels_file) if labelled else list_keyframes(root)
        return [Member(name, keyframes) for name, keyframes in videos.items()]

    def _split(self, videos: list[Member[Any]], root: Path) -> Splits[Member[Any]]:
        return split_by_fold(videos, self.fold, self.folds, VAL_VIDEO_SHARE, f"videos in {root}")

    def read(self) -> DataSpec:
        def identify(video: DescribedVideo) -> list[str]:
            return [video.digest]

        def content(video: DescribedVideo) -> object:
            return video.digest, [(keyframe.position, keyframe.rank) for keyframe in video.keyframes]

        sources = self.sources
        listed = sources.divide(self._list, self._split)
        parts = sources.read_each(listed, self._describe, "Describing keyframes")
        self.parts = sources.settle(parts, identify, content)
        sources.require(self.parts, "video")
        shapes = {self.features: [all_members(self.parts)[0].item.features.shape[1]]}
        declared = sources.declared()
        return DataSpec(shapes, extractor=self.extractor.record(), demo=self.demo, **declared)

    def _describe(self, keyframes: list[RankedKeyframe]) -> DescribedVideo:
        def read(keyframe: RankedKeyframe) -> Picture:
            try:
                return read_picture(keyframe.path, PICTURE_SIDE)
            except ShotlabError as error:
                raise (error if keyframe.rank == UNRANKED else keyframe.place.error(str(error))) from None

        pictures = map_in_threads(read, keyframes)
        described = self.extractor.of_pictures(without_bars(pictures) if self.cut_bars else pictures)
        inputs = described, np.array([keyframe.position for keyframe in keyframes])
        features, baseline = FEATURES[self.features](*inputs), default_importance(*inputs)
        return DescribedVideo(keyframes, pictures_digest(pictures), features, baseline)

    def _keyframes(self, split: str) -> Columns:
        videos = [member.item for member in self.parts[split]]
        keyframes = [keyframe for video in videos for keyframe in video.keyframes]
        video_of = np.arange(len(videos)).repeat([len(video.keyframes) for video in videos])
        return Columns(
            item=np.arange(len(keyframes)),
            video=video_of,
            name=np.array([member.name for member in self.parts[split]])[video_of],
            path=np.array([str(keyframe.path) for keyframe in keyframes]),
            rank=np.array([keyframe.rank for keyframe in keyframes]),
            features=np.concatenate([video.features for video in videos]),
            baseline=np.concatenate([video.baseline for video in videos]),
        )

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self._keyframes("train"))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes("val"))

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes("test"))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes("predict"))
