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


def check_pair(shelf: GreyFrameCache, a: LibraryVideo, b: LibraryVideo) -> Outcome | None:
    """None if either is out of reach. One that is here is read in any case, so that the cache has it later."""
    with suppress(Busy), without_waiting():  # while another process reads a, this one reads b
        shelf.reel_of(a.files)
    reel_b, reel_a = shelf.reel_of(b.files), shelf.reel_of(a.files)
    if not (reel_a and reel_b):
        return None
    return check_frames(a.features, reel_a, b.features, reel_b), reel_a.sound, reel_b.sound


def check_pair_in_worker(a: LibraryVideo, b: LibraryVideo) -> Outcome | None:
    with sharing_work():
        return check_pair(_workers_shelf(), a, b)


@cache
def _workers_shelf() -> GreyFrameCache:
    cv2.setNumThreads(1)
    return GreyFrameCache()
