"""What describes a shot: place, colour, cast, action and audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec, weights_digest
from ..video.frames import Picture
from ..video.pictures import colour_histogram, resize, to_jpeg
from .stream import OpenShot

if TYPE_CHECKING:
    from ..features.backbones import Backbone

MODALITIES = ("place", "colour", "cast", "action", "audio")
KEY_FRAMES = 3
THUMBNAIL_SIDE, DETECTION_SIDE = 192, 480
PERSON_SCORE, MOST_PEOPLE = 0.8, 5
VERSION = 1


@dataclass(frozen=True)
class ShotPictures:
    """All that is kept of a shot's frames. A list is empty if no modality needs it."""

    start_frame: int
    start_s: float
    key_frames: list[int]
    thumbnail: bytes
    squares: list[Picture]
    differences: list[Picture]
    large: list[Picture]


@dataclass(frozen=True)
class ShotExtractor:
    backbone: BackboneSpec
    modalities: tuple[str, ...]
    detector: str = DEFAULT_DETECTOR

    def __post_init__(self) -> None:
        if not self.modalities or set(self.modalities) - set(MODALITIES):
            raise ShotlabError(
                f"Cannot extract {list(self.modalities)}. Choose from {', '.join(MODALITIES)}."
            )

    @property
    def key(self) -> object:
        """What the features depend on."""
        people = weights_digest(self.detector) if "cast" in self.modalities else None
        return VERSION, self.backbone.key, sorted(self.modalities), people

    def record(self) -> dict[str, Any]:
        """What a data set and its checkpoints keep, to make the same features again."""
        settings = {"modalities": list(self.modalities), "detector": self.detector}
        return {"format": VERSION, "backbone": self.backbone.record()} | settings

    @classmethod
    def from_record(cls, record: dict[str, Any], owner: Path, backbone: str | None = None) -> Self:
        spec = BackboneSpec.from_record(record["backbone"], owner, backbone)
        return cls(spec, tuple(record["modalities"]), record["detector"])

    def load(self) -> "Backbone":
        from ..features.backbones import load_backbone

        return load_backbone(self.backbone)

    def describe(self, shots: Sequence[ShotPictures]) -> dict[str, NDArray[np.float32]]:
        """(shots, width) for each modality but audio."""

        def per_shot(pictures: list[list[Picture]]) -> NDArray[np.float32]:
            vectors = self.load().embed(np.concatenate(pictures))
            mean: NDArray[np.float32] = vectors.reshape(len(shots), KEY_FRAMES, -1).mean(1)
            return mean

        features = {"place": per_shot([shot.squares for shot in shots])}
        if "colour" in self.modalities:
            features["colour"] = np.stack(
                [colour_histogram(np.concatenate(s.squares)[::2, ::2]) for s in shots]
            )
        if "action" in self.modalities:  # TSN's two streams: frames, and frame differences
            features["action"] = np.hstack(
                [features["place"], per_shot([shot.differences for shot in shots])]
            )
        if "cast" in self.modalities:
            features["cast"] = np.zeros_like(features["place"])
            for row, shot in zip(features["cast"], shots, strict=True):
                if people := self._people(shot.large[0]):
                    row[:] = self.load().embed(np.stack(people)).mean(0)
        return {name: values for name, values in features.items() if name in self.modalities}

    def _people(self, picture: Picture) -> list[Picture]:
        from ..features.objects import load_detector

        found = load_detector(self.detector).detect(picture, PERSON_SCORE)
        boxes = [box.tolist() for name, box in zip(found.names, found.boxes, strict=True) if name == "person"]
        boxes.sort(key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))  # the largest first
        return [resize(picture, self.backbone.size, self.backbone.size, box) for box in boxes[:MOST_PEOPLE]]


def take_pictures(shot: OpenShot, extractor: ShotExtractor | None) -> ShotPictures:
    moments = shot.key_moments(KEY_FRAMES)
    middle = moments[KEY_FRAMES // 2].frame
    squares, differences, large = [], [], []
    if extractor:
        side = extractor.backbone.size
        squares = [moment.frame.picture(side, side) for moment in moments]
        if "action" in extractor.modalities:
            changes = [
                now.astype(np.int16) - m.previous.picture(side, side)
                for now, m in zip(squares, moments, strict=True)
            ]
            differences = [(128 + 2 * change).clip(0, 255).astype(np.uint8) for change in changes]
        if "cast" in extractor.modalities:
            large = [middle.picture(*middle.display.fit(DETECTION_SIDE, enlarge=True))]
    key_frames = [moment.frame.index for moment in moments]
    thumbnail = to_jpeg(middle.fitted(THUMBNAIL_SIDE))
    return ShotPictures(shot.start_frame, shot.start_s, key_frames, thumbnail, squares, differences, large)
