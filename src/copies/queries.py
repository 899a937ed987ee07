"""Comparing a video that need not be in a library with those that are."""

from collections.abc import Iterator

import numpy as np

from ..core.threads import map_ahead
from ..video.source import Video
from .checking.check import check_reels
from .checking.reel_shelf import ReelShelf
from .checking.reels import Reel
from .comparisons import Checked, Finding, Proposed, Segment, finding_of
from .files import StoredFile
from .fingerprints import Fingerprints
from .frame_features import FrameFeatures
from .proposals import compare_features
from .relations import checked_from
from .shortlist import LOOK_ALIKES, Shortlist
from .store import Store


def findings_for(
    store: Store, asked: Video, features: FrameFeatures, proposals: dict[int, Proposed], min_score: float
) -> Iterator[tuple[int, Finding]]:
    """The likely proposals are checked, and so are the surest."""
    least = checked_from(proposed.score for proposed in proposals.values())
    itself = store.video_with(asked.digest)  # the same bytes need no check
    is_needed = any(proposed.score >= least for video, proposed in proposals.items() if video != itself)
    reel = Reel.of(asked) if is_needed else None

    def find(item: tuple[int, FrameFeatures, list[StoredFile]]) -> tuple[int, Finding | None]:
        video, stored, files = item
        checked = None
        if video == itself:
            checked = Checked(1.0, [Segment(0, stored.duration_s, 0, stored.duration_s)])
        elif reel and proposals[video].score >= least and (theirs := shelf.reel_of(files)):
            checked = check_reels(features, reel, stored, theirs)
        return video, finding_of(
            proposals[video], checked, lambda: (features.timeline(), stored.timeline()), min_score
        )

    held = ((video, store.features(video), store.files(video)) for video in proposals)
    items = ((video, stored, files) for video, stored, files in held if stored and files)
    with ReelShelf() as shelf, map_ahead(find, items) as findings:
        yield from ((video, finding) for video, finding in findings if finding)


def nearest_videos(
    store: Store,
    shortlist: Shortlist,
    features: FrameFeatures,
    fingerprints: Fingerprints,
    count: int,
) -> Iterator[tuple[int, Proposed]]:
    codes = fingerprints.vectors
    if len(features.probes) and store.shortlists_probes():
        codes = np.concatenate([codes, features.probes["code"]])
    for _, video in shortlist.candidates(
        np.zeros(len(codes), np.int64), codes, max(count + 1, LOOK_ALIKES)
    ).tolist():
        if (stored := store.features(video)) and (proposed := compare_features(features, stored)):
            yield video, proposed
