"""What a search finds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..copies.scores import DEFAULT_MIN_SCORE

SHARE_OF_PEAK = 0.8  # of a weak video's best score: what counts as an appearance in it


@dataclass(frozen=True)
class Hit:
    """An appearance. `kind` is a `Match`'s in a search by a video, and `same picture` or `same kind` by templates."""

    query: str
    video: Path
    start_s: float
    end_s: float
    score: float
    decision: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class Hits:
    """A search's hits by query, and within a query surest first."""

    hits: list[Hit]


def appearances(scores: NDArray[np.floating], min_score: float, bridged: int) -> list[tuple[int, int, float]]:
    """The first and last item and the peak of each run of high scores.

    A run's ends are set against the video's own peak too, so that a low `min_score` adds weaker
    videos and does not merge the appearances within one.
    """
    high = np.flatnonzero(scores >= max(min_score, min(DEFAULT_MIN_SCORE, SHARE_OF_PEAK * scores.max())))
    if not len(high):
        return []
    runs = np.split(high, np.flatnonzero(np.diff(high) > bridged + 1) + 1)
    return [(int(run[0]), int(run[-1]), round(float(scores[run].max()), 4)) for run in runs]


def in_order(hit: Hit) -> tuple[str, float, Path, float]:
    return hit.query, -hit.score, hit.video, hit.start_s
