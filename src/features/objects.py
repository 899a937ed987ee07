"""Boxes around COCO objects, from a DETR-style model of transformers, such as DETR or YOLOS."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core.vectors import Values
from ..video.frames import Picture
from .runners import load_runner
from .weights import model_settings

LEAST_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Detections:
    """The objects in a picture. `boxes` is (count, 4): left, top, right and bottom, as shares of the picture."""

    names: list[str]
    scores: Values
    boxes: Values


def class_names(detector: str) -> dict[int, str]:
    """The detector's class names by number, without the background and the numbers that COCO leaves unused."""
    names = {int(number): name for number, name in model_settings(detector).get("id2label", {}).items()}
    return {number: name for number, name in sorted(names.items()) if number and name != "N/A"}


def detect_objects(
    detector: str, pictures: Iterable[Picture], least_score: float = LEAST_CONFIDENCE
) -> Iterator[Detections]:
    runner, classes = load_runner("detection", detector), class_names(detector)
    names = list(classes.values())
    for probabilities, boxes in runner.run(pictures):
        named = probabilities[:, list(classes)]
        kept = named.max(1) >= least_score
        centres, sizes = np.split(boxes[kept], 2, axis=1)
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        yield Detections([names[number] for number in named[kept].argmax(1)], named[kept].max(1), corners)
