"""What must stay whole in a keyframe: where DINOv2 looks, and the people and animals that DETR finds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..core.cache.archives import Arrays, cached
from ..features.runners import load_runner
from ..features.weights import DINO_MODEL, model_key, model_settings
from ..video.frames import Picture
from ..video.pictures import pictures_digest, resize

SALIENT = 50  # of 255
PATCHES = 16 * 26
IGNORED_SHARE, SATURATED_SHARE = 0.5, 0.98  # quantiles of the attention, which become 0 and 255
SURE = 0.7
MOSTLY = 0.5


def saliency_maps(pictures: Sequence[Picture]) -> list[NDArray[np.uint8]]:
    """The class token's last attention, at each picture's size."""
    grids = [_grid(picture) for picture in pictures]

    def attend() -> Arrays:
        patch = model_settings(DINO_MODEL)["patch_size"]
        scaled = (
            resize(p, columns * patch, rows * patch)
            for p, (rows, columns) in zip(pictures, grids, strict=True)
        )
        outputs = load_runner("attention", DINO_MODEL).run(scaled)
        return {str(number): attention for number, (attention,) in enumerate(outputs)}

    attention = cached(("attention", model_key(DINO_MODEL), pictures_digest(pictures), grids), attend)
    maps = []
    for number, (picture, (rows, columns)) in enumerate(zip(pictures, grids, strict=True)):
        looks = attention[str(number)][-rows * columns :].reshape(rows, columns)
        looks = ndimage.median_filter(looks, 3)  # single background patches draw attention as scratch space
        low, high = np.quantile(looks, [IGNORED_SHARE, SATURATED_SHARE])
        levels = (255 * (looks - low) / (high - low + 1e-9)).clip(0, 255).astype(np.uint8)
        maps.append(resize(levels, picture.shape[1], picture.shape[0]))
    return maps


def _grid(picture: Picture) -> tuple[int, int]:
    """Rows and columns of patches, in about the picture's shape."""
    rows = max(round((PATCHES * picture.shape[0] / picture.shape[1]) ** 0.5), 2)
    return rows, max(PATCHES // rows, 2)


def protection(saliency: NDArray[np.uint8], boxes: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Salient pixels, with holes filled, and each person's whole box.

    Args:
        boxes: (count, 6): whether it is a person, the confidence, and the four sides as shares.
    """
    height, width = saliency.shape
    mask: NDArray[np.bool_] = ndimage.binary_fill_holes(
        ndimage.maximum_filter(saliency > SALIENT, max(height // 20, 1))
    )
    for person, confidence, left, top, right, bottom in boxes:
        box = np.s_[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
        # Another object's box counts if it is mostly salient, as an animal's is and a table's is not.
        if confidence >= SURE and mask[box].size and (person or mask[box].mean() > MOSTLY):
            mask[box] = True
    return mask
