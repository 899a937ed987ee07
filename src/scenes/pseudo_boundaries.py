"""Labels for a film that has none, by the pseudo-boundaries of BaSSL (Mun et al., ACCV 2022)."""

import numpy as np
from numpy.typing import NDArray

from .affinity import Shots, shot_affinity

VERSION = 1
WINDOW_SHOTS = 17  # shots
LEAST_VOTES = 3  # of the windows that hold a boundary, of which there are at most WINDOW_SHOTS - 1


def pseudo_labels(shots: Shots) -> NDArray[np.int64]:
    """(shots - 1,): 1 at each boundary where enough sliding windows are split.

    Each window is split where the shots before are most like its first, and those after its last.
    That is dynamic time warping of the window onto its two end shots.
    """
    band = shot_affinity(shots)
    count, length = len(band), min(WINDOW_SHOTS, len(band))
    if count < 2:
        return np.zeros(0, np.int64)
    starts, inner = np.arange(count - length + 1)[:, None], np.arange(1, length - 1)
    leaning = band[starts + inner, inner] - band[starts + length - 1, length - 1 - inner]
    splits = np.pad(leaning, ((0, 0), (1, 0))).cumsum(1).argmax(1)
    votes = np.bincount(starts[:, 0] + splits, minlength=count - 1)
    return (votes >= min(LEAST_VOTES, int(votes.max()))).astype(np.int64)
