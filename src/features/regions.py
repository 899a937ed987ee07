"""What a picture and its parts show, as DINOv2 sums that up in its class token."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.cache.archives import cached
from ..core.vectors import Values, unit
from ..video.frames import Picture
from ..video.pictures import pictures_digest, resize
from .runners import load_runner
from .weights import DINO_MODEL, model_key, model_settings

VERSION = 1
FRAME_PATCHES = 252
# An example is seen at several sizes, since the thing may have any in a frame.
EXAMPLE_PATCHES = (25, 81, 196)
LONGEST_SHAPE = 8  # one side over the other; a longer picture is squeezed


def regions_key() -> object:
    return "regions", VERSION, model_key(DINO_MODEL)


def embed_regions(pictures: Iterable[Picture], patches: int = FRAME_PATCHES) -> Values:
    """(pictures, regions, width): each region's vector, at unit length. The first region is the whole picture."""
    side = model_settings(DINO_MODEL)["patch_size"]

    def scaled(picture: Picture) -> Picture:
        shape = np.clip(picture.shape[1] / picture.shape[0], 1 / LONGEST_SHAPE, LONGEST_SHAPE)
        columns, rows = (max(round(np.sqrt(patches * each)), 2) for each in (shape, 1 / shape))
        return resize(picture, columns * side, rows * side)

    outputs = load_runner("regions", DINO_MODEL).run(map(scaled, pictures))
    return unit(np.stack([tokens for (tokens,) in outputs])).astype(np.float32)


def embed_examples(pictures: Sequence[Picture]) -> Values:
    """(pictures, width): a vector for each picture that shows one thing, averaged over several sizes."""

    def compute() -> dict[str, Values]:
        sizes = [embed_regions(pictures, patches)[:, 0] for patches in EXAMPLE_PATCHES]
        return {"vectors": np.mean(sizes, axis=0)}

    return cached((regions_key(), EXAMPLE_PATCHES, pictures_digest(pictures)), compute)["vectors"]
