"""What only a pass over all of a library's features can tell. It is cached until those change."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...core.cache.archives import Arrays, cached
from ...core.files import content_digest
from ...core.spans import Span
from ...library.damage import refuse_damage
from ...library.store import Store

VERSION = 1  # of the shortlist


@dataclass(frozen=True)
class Survey:
    """The pairs of videos that are worth aligning, and the blank stretches of the videos that have any."""

    pairs: list[list[int]]
    is_large: bool
    blank: dict[int, list[Span]]


def survey_of(store: Store) -> Survey:
    """Survey a library. This is made only of features that have passed their checksums."""
    extractor = store.settings.get("extractor"), content_digest(store.settings.get("whitening") or b"")
    key = "survey", VERSION, extractor, store.videos.contents()
    arrays, blank = cached(key, lambda: _survey(store)), defaultdict(list)
    for video, *span_s in arrays["blank"].tolist():
        blank[int(video)].append(Span(*span_s))
    return Survey(arrays["pairs"].tolist(), bool(arrays["is_large"]), dict(blank))


def _survey(store: Store) -> Arrays:
    from ...library.shortlist import Shortlist  # FAISS is slow to import

    refuse_damage(store)
    shortlist, blank = Shortlist(store), []
    for video in store.videos.durations_s():
        if features := store.videos.features(video):
            blank += [(video, span.start_s, span.end_s) for span in features.blank_spans()]
    return {"pairs": shortlist.pairs(), "is_large": np.array(shortlist.graph), "blank": np.array(blank)}
