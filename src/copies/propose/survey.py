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
CONTENTS = """
SELECT group_concat(id || digest || ifnull(frames_crc || rest_crc, '')) FROM videos LEFT JOIN details ON id = video
UNION ALL SELECT count(*) || ' ' || max(id) FROM fingerprints
"""


@dataclass(frozen=True)
class Survey:
    """The pairs of videos that are worth aligning, and the blank stretches of the videos that have any."""

    pairs: list[list[int]]
    is_large: bool
    blank: dict[int, list[Span]]


def survey_of(store: Store) -> Survey:
    """It is made only of features that have passed their checksums."""
    extractor = store.setting("extractor"), content_digest(store.setting("whitening") or b"")
    key = "survey", VERSION, extractor, store.database.execute(CONTENTS).fetchall()
    arrays, blank = cached(key, lambda: _survey(store)), defaultdict(list)
    for video, *span_s in arrays["blank"].tolist():
        blank[int(video)].append(Span(*span_s))
    return Survey(arrays["pairs"].tolist(), bool(arrays["is_large"]), dict(blank))


def _survey(store: Store) -> Arrays:
    from ...library.shortlist import Shortlist  # FAISS is slow to import

    refuse_damage(store)
    shortlist, blank = Shortlist(store), []
    for (video,) in store.database.execute("SELECT id FROM videos WHERE NOT blank").fetchall():
        if features := store.features(video):
            blank += [(video, span.start_s, span.end_s) for span in features.timeline().blank]
    return {"pairs": shortlist.pairs(), "is_large": np.array(shortlist.graph), "blank": np.array(blank)}
