"""An episode of BBC Planet Earth: `shots.txt`, `scenes.txt` and `features.npz`."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from .labels import read_numbers


def read_scene_starts(path: Path, shots: int) -> NDArray[np.int64]:
    """Boundary labels from each scene's first shot, followed by the shot count."""
    starts = [(line, line.integer(field)) for line in read_numbers(path) for field in line.fields]
    if not starts or starts[0][1] != 0 or starts[-1][1] != shots:
        raise ShotlabError(f"{path}: must start with 0 and end with the shot count, {shots}. Correct it.")
    for (_, earlier), (line, later) in pairwise(starts):
        if later <= earlier:
            raise line.error(f"scene starts must rise, but {later} follows {earlier}. Correct it.")
    return np.isin(np.arange(1, shots), [start for _, start in starts]).astype(np.int64)
