"""A projection of layer maxima under which edits of one picture stay close and other pictures spread out.

It is fitted on generated pictures, never on a library, so that a score means the same in every library.
`python -m shotlab.features.whitening FILE` remakes the one that ships for the default backbone.
"""

import io
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .. import synthetic
from ..core.cache.archives import Arrays
from ..core.console import track
from ..core.files import digest
from ..core.vectors import unit
from ..synthetic.collage import collage
from ..synthetic.edits import edit_clip
from .layer_maxima import LayerMaxima, Maxima
from .views import WHOLE, view_size
from .weights import BackboneSpec, weights_digest

PICTURES, WIDTH = 4000, 256
ROWS_AT_ONCE = 1024  # rows at a time, so that a long video needs no second copy of its maxima
SHRINKAGE = 0.15  # of the edits' mean variance, added in every direction
FLATTENING = 0.1  # the power of a direction's variance by which it is divided


@dataclass(frozen=True)
class Whitening:
    mean: NDArray[np.float16]
    matrix: NDArray[np.float16]

    @cached_property
    def _float32_matrix(self) -> NDArray[np.float32]:
        return self.matrix.astype(np.float32)

    def __call__(self, maxima: NDArray[np.floating]) -> NDArray[np.float32]:
        """(..., maxima) -> unit vectors (..., WIDTH). Zero rows stay zero."""
        present, matrix = np.nonzero(maxima.any(-1)), self._float32_matrix
        vectors = np.zeros((*maxima.shape[:-1], matrix.shape[1]), np.float32)
        for start in range(0, len(present[0]), ROWS_AT_ONCE):
            rows = tuple(axis[start : start + ROWS_AT_ONCE] for axis in present)
            vectors[rows] = unit((maxima[rows].astype(np.float32) - self.mean) @ matrix)
        return vectors

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), mean=self.mean, matrix=self.matrix)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as arrays:
            return cls(arrays["mean"], arrays["matrix"])


def edited_pairs(spec: BackboneSpec, count: int) -> Maxima:
    """(count, 2, width): the maxima of two edits of each of `count` generated pictures."""
    random = np.random.default_rng(0)
    size = view_size(spec.size)
    pictures = (collage(random, *size) for _ in track(range(count), "Calibrating the backbone"))
    edits = ({WHOLE: edit_clip(picture[None], random)[0]} for picture in pictures for _ in range(2))
    return LayerMaxima(spec).of_views(edits)[:, WHOLE].reshape(count, 2, -1)


def fit(pairs: Maxima) -> Arrays:
    """Whiten the differences within pairs, then keep the directions in which pictures differ most."""
    from scipy.linalg import eigh

    points = pairs.astype(np.float64)
    within = np.cov(points[:, 0] - points[:, 1], rowvar=False) / 2
    within += SHRINKAGE * within.diagonal().mean() * np.eye(len(within))
    variances, axes = eigh(np.cov(np.concatenate(points), rowvar=False), within)
    matrix = axes[:, -WIDTH:] * variances[-WIDTH:] ** -FLATTENING
    return {"mean": points.mean((0, 1)).astype(np.float16), "matrix": matrix.astype(np.float16)}


def whitening_for(spec: BackboneSpec) -> Whitening:
    """A backbone's whitening. The default backbone's ships; any other's is fitted once, which takes minutes."""
    with (files(__package__) / "whitening.npz").open("rb") as file, np.load(file) as shipped:
        if shipped["key"] == _shipped_key(spec):
            return Whitening(shipped["mean"], shipped["matrix"])
    settings = "whitening", synthetic.VERSION, PICTURES, WIDTH, SHRINKAGE, FLATTENING
    return Whitening(**LayerMaxima(spec).cached(settings, lambda: fit(edited_pairs(spec, PICTURES))))


def _shipped_key(spec: BackboneSpec) -> str:
    return digest(LayerMaxima.version, (weights_digest(spec.source), spec.size))


if __name__ == "__main__":
    default = BackboneSpec.named(None)
    out, key = Path(sys.argv[1]), _shipped_key(default)
    np.savez(out, allow_pickle=False, key=key, **fit(edited_pairs(default, PICTURES)))
