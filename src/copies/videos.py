"""The videos that are compared: a library's, and perhaps one from outside it."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ..core.console import track
from ..core.spans import Span
from ..core.threads import THREADS, map_ahead
from ..library.comparisons import Pair
from ..library.files import StoredFile
from ..library.frame_features import FrameFeatures
from ..library.store import Store

VERSION = 2  # of proposing and verifying; stored results of another are made again
QUERY = 0  # the number of a video from outside, which none of a library's has
FEW_THREADS = min(THREADS, 4)  # part of the work holds Python's lock
SAVE_EVERY_S = 2.0

type Work[Result] = Callable[[Pair, FrameFeatures, FrameFeatures], Result | None]


@dataclass(frozen=True)
class ComparedVideos:
    """The `files` of each video that can match, and its `blank` stretches, by the video's number.

    Attributes:
        query: the features of `QUERY`. With one, no result is read from the library or kept in it.
    """

    store: Store
    files: dict[int, list[StoredFile]]
    blank: Mapping[int, list[Span]] = field(default_factory=dict)
    query: FrameFeatures | None = None

    def digest(self, video: int) -> str:
        return self.files[video][0].digest

    def duration_s(self, video: int) -> float:
        return self.files[video][0].duration_s

    def features(self, video: int) -> FrameFeatures | None:
        return self.query if video == QUERY else self.store.videos.features(video)

    def blank_spans(self, video: int) -> list[Span]:
        features = self.query and self.features(video)  # a query's few partners need no survey
        return features.blank_spans() if features else self.blank.get(video, [])

    def ordered(self, one: int, other: int) -> Pair:
        """A pair in the order of its digests, so that no result depends on the order of indexing."""
        return (one, other) if self.digest(one) < self.digest(other) else (other, one)

    def in_batches[Result](
        self, pairs: list[Pair], work: Work[Result], description: str, at_once: int = FEW_THREADS
    ) -> Iterator[dict[Pair, Result | None]]:
        """Work on pairs in other threads while this one reads, and yield the results often enough to save them."""

        def work_on(item: tuple[Pair, FrameFeatures | None, FrameFeatures | None]) -> Result | None:
            pair, a, b = item
            return work(pair, a, b) if a and b else None

        features, batch, begun = lru_cache(maxsize=16)(self.features), {}, time.monotonic()
        read = ((pair, features(pair[0]), features(pair[1])) for pair in track(pairs, description))
        with map_ahead(work_on, read, at_once) as results:
            for pair, result in zip(pairs, results, strict=True):
                batch[pair] = result
                if pair == pairs[-1] or time.monotonic() - begun > SAVE_EVERY_S:
                    yield batch
                    batch, begun = {}, time.monotonic()
