"""Comparing a video that need not be in a library with those that are."""

from collections.abc import Iterator

import numpy as np

from ..core.threads import map_ahead
from ..library.comparisons import Checked, Finding, Proposed, Segment, finding_of
from ..library.files import StoredFile
from ..library.fingerprints import Fingerprints
from ..library.frame_features import FrameFeatures
from ..library.shortlist import LOOK_ALIKES, Shortlist
from ..library.store import Store
from ..video.source import Video
from .links import checked_from
from .propose.proposals import compare_features
from .verify.check import check_frames
from .verify.grey_frame_cache import GreyFrameCache
from .verify.grey_frames import GreyFrames


def findings_for(
    store: Store, asked: Video, features: FrameFeatures, proposals: dict[int, Proposed], min_score: float
) -> Iterator[tuple[int, Finding]]:
    """The likely proposals are checked, and so are the surest."""
    least = checked_from(proposed.score for proposed in proposals.values())
    itself = store.video_with(asked.digest)  # the same bytes need no check
    is_needed = any(proposed.score >= least for video, proposed in proposals.items() if video != itself)
    reel = GreyFrames.of(asked) if is_needed else None

    def find(item: tuple[int, FrameFeatures, list[StoredFile]]) -> tuple[int, Finding | None]:
        video, stored, files = item
        checked = None
        if video == itself:
            checked = Checked(1.0, [Segment(0, stored.duration_s, 0, stored.duration_s)])
        elif reel and proposals[video].score >= least and (theirs := shelf.reel_of(files)):
            checked = check_frames(features, reel, stored, theirs)
        return video, finding_of(
            proposals[video], checked, lambda: (features.timeline(), stored.timeline()), min_score
        )

    held = ((video, store.features(video), store.files(video)) for video in proposals)
    items = ((video, stored, files) for video, stored, files in held if stored and files)
    with GreyFrameCache() as shelf, map_ahead(find, items) as findings:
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
