"""What must stay whole in a keyframe: where DINOv2 looks, the people and animals that DETR finds, and writing."""

from collections.abc import Sequence
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.cache.archives import Arrays, cached
from ..features.runners import load_runner
from ..features.weights import DINO_MODEL, model_key, model_settings
from ..video.cards import Flatness
from ..video.frames import Picture
from ..video.pictures import pictures_digest, resize
from .carving import Mask
from .writing import find_writing

SALIENT = 50  # of 255
PATCHES, PIXELS_PER_PATCH = 12 * 21, 16
IGNORED_SHARE, SATURATED_SHARE = 0.5, 0.98  # quantiles of the attention, which become 0 and 255
SURE_DETECTION = 0.7
MOSTLY = 0.5
MINOR = 0.4  # a salient part with less than this share of the main one's attention is not protected
SCENERY_FROM = 0.65  # of the width: attention that spreads so far, with no object found, is on water or land
AROUND_BOXES = (-0.02, -0.07, 0.02, 0.02)  # of the picture: a head needs room above it


def saliency_maps(pictures: Sequence[Picture]) -> list[NDArray[np.uint8]]:
    """The class token's last attention, in each picture's shape."""
    grids = [_grid(picture) for picture in pictures]

    def attend() -> Arrays:
        patch = model_settings(DINO_MODEL)["patch_size"]
        sizes = [(columns * patch, rows * patch) for rows, columns in grids]
        scaled = (resize(picture, *size) for picture, size in zip(pictures, sizes, strict=True))
        outputs = load_runner("attention", DINO_MODEL).run(scaled)
        return {str(number): attention for number, (attention,) in enumerate(outputs)}

    attention = cached(("attention", model_key(DINO_MODEL), pictures_digest(pictures), grids), attend)
    maps = []
    for number, (rows, columns) in enumerate(grids):
        looks = attention[str(number)][-rows * columns :].reshape(rows, columns)
        looks = ndimage.median_filter(looks, 3)  # single background patches draw attention as scratch space
        low, high = np.quantile(looks, [IGNORED_SHARE, SATURATED_SHARE])
        levels = (255 * (looks - low) / (high - low + 1e-9)).clip(0, 255).astype(np.uint8)
        maps.append(resize(levels, columns * PIXELS_PER_PATCH, rows * PIXELS_PER_PATCH))
    return maps


def _grid(picture: Picture) -> tuple[int, int]:
    """Rows and columns of patches, in about the picture's shape."""
    rows = max(round((PATCHES * picture.shape[0] / picture.shape[1]) ** 0.5), 2)
    return rows, max(PATCHES // rows, 2)


def protection(picture: Picture, saliency: NDArray[np.uint8], boxes: NDArray[np.float32]) -> Mask:
    """The main salient parts, each person's whole box, the lines of writing, and all of a slide or a title.

    Args:
        boxes: (count, 6): whether it is a person, the confidence, and the four sides as shares.
    """
    writing = find_writing(picture)
    if len(writing) and Flatness.of(picture).is_slide:
        return np.ones(saliency.shape, bool)
    salient = ndimage.binary_fill_holes(saliency > SALIENT)
    parts, count = ndimage.label(salient)
    attention = np.append(0, ndimage.sum_labels(saliency, parts, range(1, count + 1)))
    mask: Mask = (attention > MINOR * attention.max())[parts]
    if not len(boxes) and mask.any(0).mean() > SCENERY_FROM:
        mask &= _likeliest_half(saliency)
    for person, confidence, *sides in boxes:
        box = _window(np.add(sides, AROUND_BOXES), mask)
        # Another object's box counts if it is mostly salient, as an animal's is and a table's is not.
        if mask[box].size and (person or (confidence >= SURE_DETECTION and salient[box].mean() > MOSTLY)):
            mask[box] = True
    for line in writing:
        mask[_window(line, mask)] = True
    return mask


def _likeliest_half(saliency: NDArray[np.uint8]) -> Mask:
    """(width,): the half of the picture that draws the most attention."""
    width = saliency.shape[1]
    first = np.convolve(saliency.sum(0, dtype=float), np.ones(width // 2), "valid").argmax()
    return np.isin(np.arange(width), range(first, first + width // 2))


def _window(sides: NDArray[np.floating], mask: Mask) -> tuple[slice, slice]:
    left, top, right, bottom = sides.clip(0, 1) * np.tile(mask.shape[::-1], 2)
    return np.s_[floor(top) : ceil(bottom), floor(left) : ceil(right)]
