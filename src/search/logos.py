"""Seeking a template that is a cut-out, such as a logo, pixel by pixel in a library's stills."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.files import content_digest
from ..core.vectors import Values
from ..features.cut_outs import VERSION, CutOut
from ..features.views import SOURCE_SIDE
from ..library.frame_features import from_codes
from ..library.store import Store
from ..library.templates import Template
from ..video.frames import Picture
from ..video.pictures import from_jpeg
from .still_embeddings import LEVELS, StillEmbedder

FEW_PICTURES = 3
ONE_THING = 0.75  # the similarity in kind of pictures that all show the very same thing
SAME_SHAPE = 0.02  # as a share of width over height
STORED_LEVELS = 100  # to a unit of evidence


def is_cut_out(template: Template, store: Store) -> bool:
    """Whether a template's pictures all show the very same thing, and the first cannot be a whole frame."""
    if template.kinds is not None and len(template.kinds) > FEW_PICTURES:
        first, *others = from_codes(template.kinds)
        if np.median(others @ first) < ONE_THING:
            return False
    height, width = from_jpeg(template.thumbnail).shape[:2]
    has_frames_shape = any(abs(width / height / shape - 1) < SAME_SHAPE for shape in store.videos.shapes())
    return not (has_frames_shape and max(width, height) >= SOURCE_SIDE)


def evidence_of(template: Template, store: Store) -> Iterator[tuple[int, NDArray[np.int64], Values]]:
    """Each video, its stills' samples, and the evidence that each still holds the template's first picture."""
    cut_out = CutOut(from_jpeg(template.thumbnail))

    def look(pictures: Iterable[Picture]) -> Values:
        return np.array([cut_out.evidence_in(each) * STORED_LEVELS / LEVELS for each in pictures], np.float32)

    key = "cut-out", VERSION, content_digest(template.thumbnail)
    for embeddings in StillEmbedder(store, key, look).every_video():
        yield (
            embeddings.video,
            embeddings.samples,
            (embeddings.codes[:, 0] / STORED_LEVELS).astype(np.float32),
        )
