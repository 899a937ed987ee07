"""The scale from 0 to 1 on which matches and hits are scored."""

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError

DEFAULT_MIN_SCORE = 0.5
STEEPNESS = 10.0


def squash(margin: NDArray[np.floating] | float) -> NDArray[np.floating]:
    """The score of evidence that lies this far above what is even."""
    score: NDArray[np.floating] = 1 / (1 + np.exp(-STEEPNESS * np.asarray(margin)))
    return score


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise ShotlabError(f"A score of {min_score} does not exist. Give one from 0 to 1.")
