"""What a keyframe's importance is judged from, and how it is judged with no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..core.cache.archives import Arrays
from ..core.vectors import Values, unit
from ..features.extractor import Extractor
from ..features.objects import class_names, detect_objects
from ..features.runners import embed
from ..features.weights import DEFAULT_DETECTOR, BackboneSpec
from ..video.cards import Flatness
from ..video.frames import Picture
from ..video.pictures import fit_within, pictures_digest, resize
from .writing import find_writing

NEIGHBOURS, COCO_CLASSES = 12, 80
OBJECT_SIDE, PICTURE_SIDE = 352, 1280
REPEAT = 0.25  # keyframes nearer than this show the same thing
LEVEL_SHARES = (0.2, 0.4, 0.7, 1.0)  # of the keyframes, in ranks 0 to k
NEAR_REPEAT, REPEAT_SOFTNESS = 0.28, 0.035
SURE_PERSON, EDGE, SHARPEST_SHARE = 0.8, 0.02, 0.01
# A chosen keyframe lowers the scores of those around it, out to this share of all keyframes.
CROWDING, CROWDING_REACH = 2, 0.2
TALLEST_TITLE = 0.6
DESCRIPTION = 5  # a version, for the cache alone: earlier features keep their meaning
DEFAULT_WEIGHTS = {
    "shown before": -1,
    "repeats": -0.5,
    "people": 2,
    "recognised": 1,
    "contrast": 1,
    "edges": 1,
    "title": 4,
    "other text": -1,
}


def sharpness(picture: Picture) -> float:
    """The log of the mean absolute Laplacian."""
    return float(np.log(_laplacian(picture).mean() + 0.1))


def _laplacian(picture: Picture) -> Values:
    grey = np.pad(picture[..., 1].astype(np.float32), 1, mode="edge")
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    strength: Values = np.abs(4 * grey[1:-1, 1:-1] - around)
    return strength


@dataclass(frozen=True)
class ImportanceExtractor(Extractor):
    """What the importance of keyframes is estimated from. `detector` is a COCO detector."""

    name = "importance"

    detector: str = DEFAULT_DETECTOR

    def further_models(self) -> dict[str, str]:
        return {"detector": self.detector}

    def upstream(self) -> object:
        return DESCRIPTION

    def of_pictures(self, pictures: Sequence[Picture]) -> Arrays:
        """Per keyframe: `embeddings`, `objects` (80), `colours` (hue, saturation, luminance), `looks` (contrast,
        sharpness), `edges` (the strength of the sharpest), `slides` and `titles`.

        `boxes` has a row per detection: keyframe, whether it is a person, confidence, four sides.
        """
        content = pictures_digest(pictures)
        return self.cached(content, lambda: _describe(pictures, self.backbone, self.detector))


def _describe(pictures: Sequence[Picture], backbone: BackboneSpec, detector: str) -> Arrays:
    names = class_names(detector).values()
    classes = {name: number for number, name in enumerate(names) if number < COCO_CLASSES}
    detections = detect_objects(detector, (fit_within(picture, OBJECT_SIDE) for picture in pictures))
    shares, confidences = np.zeros((2, len(pictures), COCO_CLASSES), np.float32)
    squares, colours, looks, edges, boxes = [], [], [], [], []
    for number, (picture, found) in enumerate(zip(pictures, detections, strict=True)):
        for name, score, box in zip(found.names, found.scores, found.boxes, strict=True):
            place = number, classes.get(name, COCO_CLASSES - 1)
            shares[place] = max(shares[place], (box[2:] - box[:2]).prod())
            confidences[place] = max(confidences[place], score)
            boxes.append([number, name == "person", score, *box])
        squares.append(square := resize(picture, backbone.size, backbone.size))
        image = Image.fromarray(square)
        hue, saturation, _ = np.asarray(image.convert("HSV")).mean((0, 1)) / 255
        grey = np.asarray(image.convert("L")) / 255
        colours.append([hue, saturation, grey.mean()])
        looks.append([grey.std(), sharpness(square)])
        edges.append(np.log1p(np.quantile(_laplacian(square), 1 - SHARPEST_SHARE)))
    flatness = [Flatness.of(square) for square in squares]
    titles = [
        _title_size(picture) if each.is_card else 0 for picture, each in zip(pictures, flatness, strict=True)
    ]
    return {
        "embeddings": embed(backbone.source, squares),
        "objects": shares * confidences,
        "colours": np.array(colours, np.float32),
        "looks": np.array(looks, np.float32),
        "edges": np.array(edges, np.float32),
        "slides": np.array([each.is_slide for each in flatness]),
        "titles": np.array(titles, np.float32),
        "boxes": np.array(boxes, np.float32).reshape(-1, 7),
    }


def _title_size(card: Picture) -> float:
    """The height of its tallest writing, as a share of its own. A page of credits does not count."""
    heights = np.diff(find_writing(card)[:, 1::2])
    return float(heights.max(initial=0)) if heights.sum() <= TALLEST_TITLE else 0


def distances(embeddings: Values) -> Values:
    """(keyframes, keyframes) cosine distances."""
    vectors = unit(embeddings)
    return (1 - vectors @ vectors.T).clip(0, 2).astype(np.float32)


def published_features(described: Arrays, positions: NDArray[np.number]) -> Values:
    """(keyframes, 107): distances to the 12 keyframes before and after (0 past the ends), objects, colours."""
    apart = np.pad(distances(described["embeddings"]), ((0, 0), (NEIGHBOURS, NEIGHBOURS)))
    offsets = np.delete(np.arange(2 * NEIGHBOURS + 1), NEIGHBOURS)
    rows = np.arange(len(apart))[:, None]
    return np.hstack([apart[rows, rows + offsets], described["objects"], described["colours"]])


def ranks_by_share(importance: NDArray[np.floating]) -> NDArray[np.int64]:
    """Ranks that fill the four levels in `LEVEL_SHARES`, whatever the scale of the scores."""
    places = np.argsort(np.argsort(-importance, kind="stable"))
    return np.searchsorted(np.ceil(np.multiply(LEVEL_SHARES, len(importance))), places, "right")


def _standardised(columns: list[NDArray[Any]]) -> Values:
    """The columns as z-scores over the video's keyframes, since ranks are relative within a video."""
    table = np.column_stack(columns).astype(np.float32)
    scaled: Values = ((table - table.mean(0)) / (table.std(0) + 1e-3)).clip(-3, 3)
    return scaled


def _novelty(apart: Values) -> Values:
    """The distance to the nearest earlier keyframe."""
    nearest: Values = np.where(np.tri(len(apart), k=-1, dtype=bool), apart, apart.max()).min(1)
    return nearest


def context_features(described: Arrays, positions: NDArray[np.number]) -> Values:
    """(keyframes, 22): how each keyframe looks, how it stands out from the others, and when it comes."""
    apart, order = distances(np.sqrt(described["embeddings"].clip(min=0))), np.arange(len(positions))
    objects = np.sqrt(described["objects"])
    looks = [*described["colours"].T, *described["looks"].T, np.linalg.norm(described["embeddings"], axis=1)]
    looks += [objects[:, 0], objects[:, 1:].max(1), (objects > 0).sum(1)]
    steps = np.pad(apart.diagonal(1), 1, constant_values=np.median(apart))
    novelty = _novelty(apart), _novelty(apart[::-1, ::-1])[::-1]
    likeness: list[NDArray[Any]] = [steps[:-1], steps[1:], apart.mean(1), *novelty, (apart < REPEAT).sum(1)]
    usual = np.median(np.diff(positions)) if len(order) > 1 else 1
    gaps = np.pad(np.diff(positions) / usual, 1, constant_values=1)
    share = (positions - positions[0]) / (np.ptp(positions) or 1)
    crowding = np.exp(-np.abs(np.subtract.outer(positions, positions)) / usual).sum(1)
    place = [share, np.abs(share - 0.5), order == 0, order == order[-1]]
    timing = [*place, np.log(gaps[:-1]), np.log(gaps[1:]), crowding]
    return _standardised(looks + likeness + timing)


def _evidence(described: Arrays) -> dict[str, NDArray[Any]]:
    """Named signs of importance. `thing` is the main object's size; `recognised`, how strongly the backbone answers."""
    apart = distances(np.sqrt(described["embeddings"].clip(min=0)))
    alike, count = 1 / (1 + np.exp((apart - NEAR_REPEAT) / REPEAT_SOFTNESS)), len(apart)
    keyframe, is_person, confidence, left, top, right, _ = described["boxes"].T
    is_in_view = np.min([left, top, 1 - right], axis=0) > EDGE  # unlike an arm, or a body without its head
    people = np.bincount(keyframe.astype(int), is_person * (confidence > SURE_PERSON) * is_in_view, count)
    is_title = (np.arange(count) == described["titles"].argmax()) & (described["titles"] > 0)
    return {
        "shown before": np.log1p(np.tril(alike, -1).sum(1)),
        "repeats": np.log1p(alike.sum(1)),
        "people": np.log1p(people),
        "thing": np.sqrt(described["objects"][:, 1:].max(1)),
        "recognised": np.linalg.norm(described["embeddings"], axis=1),
        "contrast": described["looks"][:, 0],
        "edges": described["edges"],
        "title": is_title,
        "other text": described["slides"] & ~is_title,
    }


def default_importance(described: Arrays, positions: NDArray[np.number]) -> Values:
    """Each keyframe's importance with no training: new, clear pictures with people come first, as does a title."""
    evidence = _evidence(described)
    columns = _standardised([evidence[name] for name in DEFAULT_WEIGHTS])
    return _suppress_neighbours(columns @ np.array([*DEFAULT_WEIGHTS.values()], np.float32))


def _suppress_neighbours(scores: Values) -> Values:
    """Lower the scores near each better keyframe, so the first ranks cover the whole video, not its best passage."""
    left, places = scores.copy(), np.linspace(0, 1, len(scores))
    importance = np.zeros_like(scores)
    for _ in scores:
        best = left.argmax()
        importance[best], left[best] = left[best], -np.inf
        left -= CROWDING * (1 - np.abs(places - places[best]) / CROWDING_REACH).clip(min=0)
    return importance


def content_features(described: Arrays, positions: NDArray[np.number]) -> Values:
    """(keyframes, 15): the evidence above, colours, sharpness and place in the order. No times are used."""
    order = np.linspace(0, 1, len(positions))
    looks = [*described["colours"].T, described["looks"][:, 1]]
    return _standardised([*_evidence(described).values(), *looks, order, np.abs(order - 0.5)])


FEATURES = {"content": content_features, "context": context_features, "published": published_features}
