"""Checking videos by their files: in the caller's threads or, if there are many, in processes."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import cv2

from ...core.cache.claims import Busy, sharing_work, without_waiting
from ...library.comparisons import Checked
from ...library.files import StoredFile
from ...library.frame_features import FrameFeatures
from .check import check_frames
from .grey_frame_cache import GreyFrameCache
from .sound import Levels


@dataclass(frozen=True)
class LibraryVideo:
    """A video of a library, with the files that hold it."""

    features: FrameFeatures
    files: list[StoredFile]


Outcome = tuple[Checked, Levels, Levels]  # with each side's sound


def check_pair(frames: GreyFrameCache, a: LibraryVideo, b: LibraryVideo) -> Outcome | None:
    """Check two videos if both are in reach. One that is here is read in any case, so that the cache has it later."""
    with suppress(Busy), without_waiting():  # while another process reads a, this one reads b
        frames.of(a.files)
    grey_b, grey_a = frames.of(b.files), frames.of(a.files)
    if not (grey_a and grey_b):
        return None
    return check_frames(a.features, grey_a, b.features, grey_b), grey_a.sound, grey_b.sound


def check_pair_in_worker(a: LibraryVideo, b: LibraryVideo) -> Outcome | None:
    with sharing_work():
        return check_pair(_workers_frames(), a, b)


@cache
def _workers_frames() -> GreyFrameCache:
    cv2.setNumThreads(1)
    return GreyFrameCache()
