"""Whether a run of thumbnails goes from one picture to another as a dissolve, a fade or a wipe does.

Water, a slow zoom and stage light change a picture as smoothly, and the net can take them for one.
"""

from collections.abc import Sequence

import numpy as np

from ..video.frames import LUMA, Picture

# An even mix of two unrelated pictures has half the edge energy of either. Motion keeps all of it.
MOST_ENERGY = 0.9
# Halfway through a wipe, each pixel is near its first or its last value. In a mix it is off by half the way.
MOST_OFF = 0.2
DIP = 0.25  # of the ends' contrast: a quick fade may reach no blank frame
DARK, SMALL_CHANGE = 32, 4  # mean grey levels


def halfway(thumbnails: Sequence[Picture], meets_blank: bool) -> tuple[int, str] | None:
    """The index of the new shot's first thumbnail, and the kind of transition. None if the run is no transition."""
    grey = np.stack(thumbnails) @ LUMA
    from_first, from_last = (np.abs(grey - end) for end in (grey[0], grey[-1]))
    if grey.mean() < DARK and from_first.mean((1, 2)).max() < SMALL_CHANGE:  # a title comes or goes on black
        return None
    spreads = grey.std((1, 2))
    if meets_blank or spreads.min() < DIP * min(spreads[0], spreads[-1]):
        return int(spreads.argmin()), "fade"
    leads = from_first.mean((1, 2)) - from_last.mean((1, 2))
    middle = np.abs(leads).argmin()
    slopes = (np.diff(grey[[0, middle, -1]], axis=axis) for axis in (1, 2))
    first, mixed, last = np.sum([np.square(each).mean((1, 2)) for each in slopes], axis=0)
    is_mix = mixed < MOST_ENERGY * (first + last) / 2
    is_wipe = np.minimum(from_first[middle], from_last[middle]).mean() < MOST_OFF * from_first[-1].mean()
    return (int((leads >= 0).argmax()), "dissolve") if is_mix or is_wipe else None
