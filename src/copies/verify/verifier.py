"""Verifying pairs of videos on their pixels. The library keeps each result, so none is made twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ...core.threads import THREADS
from ...library.comparisons import Checked, Pair, Segment
from ...library.frame_features import FrameFeatures
from ..videos import FEW_THREADS, VERSION, ComparedVideos
from .sound import Levels

if TYPE_CHECKING:  # these are slow to import, and are not needed when all results are stored
    from .checker import LibraryVideo, Outcome
    from .grey_frame_cache import GreyFrameCache

PAIRS_WORTH_A_PROCESS = 25


class PairVerifier:
    def __init__(self, videos: ComparedVideos) -> None:
        self.videos, self.store = videos, videos.store
        self._known = {} if videos.query else self.store.comparisons.checks(VERSION)

    def verify(self, pairs: Sequence[Pair]) -> dict[Pair, Checked]:
        """What the pixels say of each pair, but for those whose pictures are out of reach."""
        for a, b in pairs:
            if self.videos.digest(a) == self.videos.digest(b):  # the same bytes need no check
                self._known[a, b] = Checked(1.0, [Segment.whole(self.videos.duration_s(b))])
        if new := [pair for pair in pairs if pair not in self._known]:
            self._check(new)
        return {pair: self._known[pair] for pair in pairs if pair in self._known}

    def store_sounds(self, videos: Iterable[int]) -> None:
        """See to it that the library has these videos' sound, as far as they are in reach."""
        for video in self.store.sounds.lacking(videos):
            if grey := self._cache.of(self.videos.files[video]):
                self.store.sounds.save({video: grey.sound})

    def _check(self, pairs: list[Pair]) -> None:
        from .checker import LibraryVideo

        def check(pair: Pair, a: FrameFeatures, b: FrameFeatures) -> Outcome | None:
            return checker(LibraryVideo(a, files[pair[0]]), LibraryVideo(b, files[pair[1]]))

        files = self.videos.files
        with self._checker(len(pairs)) as (checker, at_once):
            for batch in self.videos.in_batches(pairs, check, "Checking", at_once):
                checks: dict[Pair, Checked] = {}
                sounds: dict[int, Levels] = {}
                for pair, outcome in batch.items():
                    if outcome:
                        checks[pair], *levels = outcome
                        sounds |= dict(zip(pair, levels, strict=True)) if checks[pair].segments else {}
                self._known |= checks
                if not self.videos.query:
                    self.store.sounds.save(sounds)
                    self.store.comparisons.save_checks(checks)

    @contextmanager
    def _checker(
        self, pairs: int
    ) -> Iterator[tuple[Callable[[LibraryVideo, LibraryVideo], Outcome | None], int]]:
        """A function that checks a pair, and how many calls of it to have under way."""
        from ...core.processes import Workers, can_start_processes
        from .checker import check_pair, check_pair_in_worker

        # A process takes a second to start, so few pairs get threads.
        if (count := min(THREADS, pairs // PAIRS_WORTH_A_PROCESS)) > 1 and can_start_processes():
            with Workers(count) as workers:
                yield partial(workers.call, check_pair_in_worker), count + 1
        else:
            with self._cache as cache:
                yield partial(check_pair, cache), FEW_THREADS

    @cached_property
    def _cache(self) -> GreyFrameCache:
        from .grey_frame_cache import GreyFrameCache

        return GreyFrameCache()
