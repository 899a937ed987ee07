"""Keyframes labelled with concepts, grouped into videos."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..concepts.keyframes import KeyframeExtractor
from ..core.cache.packing import Packed, pack
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import digest, read_json
from ..core.splits import deal_folds, deal_shared_folds
from ..features.weights import BackboneSpec
from ..formats.demo_sets import write_demo_concepts
from ..formats.labels import read_vectors
from ..formats.multisensor import numbered_keyframes, read_concept_labels, read_names
from .base import Columns, DataModule, DataSpec

HELD_OUT = -1  # the fold of a video that only validates


class Keyframes(Columns):
    """Features stay on disk, and `item` is their row. `folds` (concepts,) are those of the keyframe's video."""

    def __init__(self, features: Packed, **columns: NDArray[Any]) -> None:
        super().__init__(**columns)
        self.features = features

    def __getitem__(self, key: Any) -> dict[str, Any]:
        rows = super().__getitem__(key)
        return rows | {"features": self.features.open()[rows["item"]]}


class Multisensor(DataModule):
    """The four MULTISENSOR files. Every video is tested, by the model of the fold that leaves it out.

    Args:
        features_file: or a folder of numbered keyframes, which `backbone` embeds.
        shared_folds: one set of folds for all concepts, with some videos set aside to validate. A model
            whose concepts share weights needs this; otherwise each concept has its own folds.

    Attributes:
        labels: (keyframes, concepts).
        video_labels: (videos, concepts).
        video_folds: (videos, concepts).
    """

    task = "concepts"

    def __init__(
        self,
        root: str,
        backbone: Mapping[str, Any],
        features_file: str,
        keyframe_annotation_file: str,
        video_annotation_file: str,
        video_to_keyframes_file: str,
        names_file: str,
        folds: int,
        split_seed: int,
        shared_folds: bool,
        batch_size: int,
        num_workers: int,
    ) -> None:
        super().__init__(root, batch_size, num_workers)
        self.backbone = BackboneSpec(**backbone)
        self.folds = folds
        self.split_seed = split_seed
        self.shared_folds = shared_folds
        self.features_path, self.names_path = self.root / features_file, self.root / names_file
        self.label_paths = [
            self.root / name
            for name in (video_to_keyframes_file, keyframe_annotation_file, video_annotation_file)
        ]

    def write_demo(self, root: Path) -> None:
        write_demo_concepts(root)

    def read(self) -> DataSpec:
        if self.folds < 2:
            raise ShotlabError(f"datamodule.folds is {self.folds}. Choose 2 or more.")
        self.features, extractor = self._read_features()
        ranges, by_keyframe, by_video = self.label_paths
        found = read_concept_labels(ranges, by_keyframe, by_video, self.features.shape[0])
        names = read_names(self.names_path, found.concepts)
        self.videos, self.video_of = found.videos, found.video_of
        positive = np.logical_or.reduceat(found.present, np.flatnonzero(np.diff(self.video_of, prepend=-1)))
        usable = (positive.sum(0) >= self.folds) & ~found.present.all(0)
        self.left_out = {
            name: "never negative"
            if count >= self.folds
            else f"positive in {count} video(s), and needs {self.folds}"
            for name, count, ok in zip(names, positive.sum(0), usable, strict=True)
            if not ok
        }
        if not usable.any():
            raise ShotlabError(
                f"{by_video}: no concept is positive in {self.folds} videos. Label more videos."
            )
        for name, reason in self.left_out.items():
            messages.print(f"warning: the concept {name} is left out: it is {reason}.")
        self.labels, self.video_labels = found.present[:, usable], positive[:, usable]
        self.video_folds = self._deal()
        shapes = {"features": list(self.features.shape), "folds": [self.folds]}
        concepts = tuple(name for name in names if name not in self.left_out)
        identity = digest(self.video_of.tolist(), self.video_folds.tolist(), self.labels.tobytes().hex())
        return DataSpec(shapes, concepts, extractor, self.demo, identity)

    def _deal(self) -> NDArray[np.int64]:
        random = np.random.default_rng(self.split_seed)
        if not self.shared_folds:
            return np.column_stack([deal_folds(column, self.folds, random) for column in self.video_labels.T])
        folds = deal_shared_folds(self.video_labels, self.folds + 1, random) + HELD_OUT
        return folds[:, None].repeat(self.video_labels.shape[1], axis=1)

    def _read_features(self) -> tuple[Packed, dict[str, Any] | None]:
        source = self.features_path
        if not source.exists() and (self.root / "keyframes").is_dir():
            source = self.root / "keyframes"
        if source.is_dir():
            extractor = KeyframeExtractor(self.backbone)
            features = pack(extractor.key, [source], lambda: extractor.of_files(numbered_keyframes(source)))
            return features, extractor.record()
        if not source.exists():
            raise ShotlabError(
                f"{source}: no such file, and no folder keyframes/ beside it. Set datamodule.features_file."
            )
        record = source.with_name("extractor.json")
        return pack("vectors", [source], partial(read_vectors, source)), read_json(
            record
        ) if record.exists() else None

    def _keyframes(self, held_out: bool) -> Keyframes:
        folds = self.video_folds[self.video_of]
        rows = np.flatnonzero((folds[:, 0] == HELD_OUT) == held_out)
        return Keyframes(self.features, item=rows, labels=self.labels[rows], folds=folds[rows])

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self._keyframes(held_out=False))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes(held_out=self.shared_folds))

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(self._keyframes(held_out=False))
