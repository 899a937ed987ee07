"""Generated films, as shot features and scene labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class DemoFilm:
    edges: NDArray[np.int64]
    labels: NDArray[np.int64]
    features: dict[str, NDArray[np.float32]]


def demo_film(seed: int, shots: int, shapes: Mapping[str, tuple[int, ...]]) -> DemoFilm:
    """Shots whose features scatter around a centre that changes with the scene."""
    random = np.random.default_rng(seed)
    starts = random.integers(3, 12, shots).cumsum()
    labels = np.isin(np.arange(1, shots), starts).astype(np.int64)
    scene = np.concatenate([[0], labels.cumsum()])
    features = {}
    for name, shape in shapes.items():
        centres = random.standard_normal((scene[-1] + 1, *shape), dtype=np.float32)
        features[name] = centres[scene] + 1.5 * random.standard_normal((shots, *shape), dtype=np.float32)
    return DemoFilm(np.concatenate([[0], random.integers(20, 150, shots).cumsum()]), labels, features)
