"""The grey frames of a library's videos, for threads that check pairs of them."""

from collections import defaultdict
from functools import lru_cache
from threading import Lock
from typing import Self

import cv2

from ...core.cache.claims import claimed
from ...core.cache.folder import cache_dir
from ...core.console import messages
from ...core.errors import SetupError, ShotlabError, describe
from ...library.files import StoredFile
from ...video.source import Video
from .grey_frames import GreyFrames

VIDEOS_KEPT = 12


class GreyFrameCache:
    """Reads each video once. Within its block OpenCV keeps to the caller's thread, since the pictures are small."""

    def __init__(self) -> None:
        self._locks: dict[str, Lock] = defaultdict(Lock)
        self._unreadable: set[str] = set()
        self._kept = lru_cache(VIDEOS_KEPT)(self._read)

    def __enter__(self) -> Self:
        self._threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        return self

    def __exit__(self, *_: object) -> None:
        cv2.setNumThreads(self._threads)

    def of(self, files: list[StoredFile]) -> GreyFrames | None:
        """A video's frames, from the cache or else from one of its files. None if it is out of reach."""
        with self._locks[files[0].digest]:
            return self._kept(tuple(files))

    def _read(self, files: tuple[StoredFile, ...]) -> GreyFrames | None:
        digest = files[0].digest
        if digest in self._unreadable:
            return None
        if grey := GreyFrames.in_cache(digest):
            return grey
        with claimed(cache_dir() / "stills" / f"reel-{digest}"):
            return self._decode(files)

    def _decode(self, files: tuple[StoredFile, ...]) -> GreyFrames | None:
        digest = files[0].digest
        for file in filter(StoredFile.is_unchanged, files):
            try:
                if (video := Video.at(file.path)).digest == digest:
                    return GreyFrames.of(video)
            except SetupError:
                raise
            except (ShotlabError, OSError) as error:
                messages.print(f"warning: not checked. {describe(error)}")
        self._unreadable.add(digest)
        return None
