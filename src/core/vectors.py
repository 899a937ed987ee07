"""Arrays of vectors."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length one. Zero rows stay zero."""
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


Values = NDArray[np.float32]
