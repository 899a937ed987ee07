"""Comparing a video that need not be in a library with those that are."""

import numpy as np

from ..library.comparisons import Pair
from ..library.encoder import Encoder
from ..library.files import StoredFile
from ..library.shortlist import LOOK_ALIKES, Shortlist
from ..library.store import Store
from ..library.videos import Description
from ..video.source import Video
from .matches import Match, matches_of
from .pipeline import compare
from .videos import QUERY, ComparedVideos


class LibraryLookup:
    """A library that is ready for any number of videos to be looked up in it. Nothing is added to it."""

    def __init__(self, store: Store) -> None:
        self.store, self.encoder = store, Encoder.of(store)
        self.shortlist, self.decisions = Shortlist(store), store.decisions()

    def matches(
        self, video: Video, description: Description, min_score: float, count: int = LOOK_ALIKES
    ) -> list[tuple[StoredFile, Match]]:
        """Each file that the video matches, surest first, with the video as side a. Rejected pairs are left out."""
        features, codes = description.features, description.fingerprints.vectors
        if len(features.probes) and self.store.shortlists_probes():
            codes = np.concatenate([codes, features.probes["code"]])
        nearest = self.shortlist.candidates(np.full(len(codes), QUERY), codes, max(count + 1, LOOK_ALIKES))
        files = {each: held for _, each in nearest.tolist() if (held := self.store.files.of(each))}
        pairs: list[Pair] = [(QUERY, each) for each in files]
        itself = [(QUERY, each) for each in files if files[each][0].digest == video.digest]
        videos = ComparedVideos(self.store, files | {QUERY: [_as_file(video, description)]}, query=features)
        findings = compare(videos, pairs, itself, [QUERY], {}, min_score)
        found = (match for pair in pairs for _, match in matches_of(findings, pair, self.decisions))
        by_path = {file.path: file for held in files.values() for file in held}
        kept = [(by_path[match.b], match) for match in found if match.decision != "rejected"]
        return sorted(kept, key=lambda entry: (-entry[1].score, entry[1].b))


def _as_file(video: Video, description: Description) -> StoredFile:
    stamp, info = video.stamp, description.info
    place = video.path, QUERY, stamp.size, stamp.modified_ns, video.digest
    return StoredFile(
        *place, info.duration_s, False, "", info.width, info.height, info.fps, None, description.facts
    )
