"""Whether a run of thumbnails goes from one picture to another as a dissolve, a fade or a wipe does.

Water, a slow zoom and stage light change a picture as smoothly, and the net can take them for one.
"""

from collections.abc import Sequence

import numpy as np

from ..video.frames import Picture
from ..video.pictures import LUMA

# An even mix of two unrelated pictures has half the edge energy of either. Motion keeps all of it.
MOST_ENERGY = 0.9
# Halfway through a wipe, each pixel is near its first or its last value. In a mix it is off by half the way.
MOST_OFF = 0.2
DARK, SMALL_CHANGE = 32, 4  # mean grey levels


def is_gradual(thumbnails: Sequence[Picture], meets_blank: bool) -> bool:
    grey = np.stack(thumbnails) @ LUMA
    from_first, from_last = (np.abs(grey - end) for end in (grey[0], grey[-1]))
    if grey.mean() < DARK and from_first.mean((1, 2)).max() < SMALL_CHANGE:  # a title comes or goes on black
        return False
    if meets_blank:
        return True
    middle = np.abs(from_first.mean((1, 2)) - from_last.mean((1, 2))).argmin()
    energies = sum(np.square(np.diff(grey[[0, middle, -1]], axis=axis)).mean((1, 2)) for axis in (1, 2))
    first, halfway, last = np.asarray(energies)
    off = np.minimum(from_first[middle], from_last[middle]).mean()
    return bool(halfway < MOST_ENERGY * (first + last) / 2 or off < MOST_OFF * from_first[-1].mean())
