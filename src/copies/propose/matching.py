"""From two videos' frames to a score and the ranges that look alike."""

import numpy as np

from ...library.comparisons import Proposed, Segment
from ...library.frame_features import FrameFeatures
from ..scores import squash
from .alignment import Alignment, Vectors, align, view_pairs

# A path's evidence is its mean similarity, plus a reward for changing in step, minus a penalty for
# short paths. docs/copies.md says how these were set.
STEP_WEIGHT = 1.2
SHORT_PATH_PENALTY = 0.7
EVEN_EVIDENCE = 0.56  # gives a score of 0.5
FURTHER_SEGMENT_SLACK = 0.05  # once two videos share footage, more of it is easier to believe
REPEAT_SLACK = 0.2  # a second use of the same footage must be about as sure as the best
JOINED_GAP = 6  # samples
JOINED_AMONG = 8  # a path may continue one of this many ranges before it


def compare(a: FrameFeatures, b: FrameFeatures) -> Proposed | None:
    """Propose the ranges in which two videos' frames are alike, if any are. Their library plays no part."""
    paths = align(a.vectors, b.vectors)
    if not paths:
        return None
    weights = [evidence(path, a.vectors, b.vectors) for path in paths]
    least = min(max(weights), EVEN_EVIDENCE - FURTHER_SEGMENT_SLACK)
    least_for_repeat = max(least, max(weights) - REPEAT_SLACK)
    weighed = zip(paths, weights, strict=True)
    ranges = _joined(
        [path for path, weight in weighed if weight >= (least_for_repeat if path.repeat else least)]
    )
    segments = [Segment(*a.span_s(*ends[:2]), *b.span_s(*ends[2:])) for ends in ranges]
    return Proposed(evidence_score(max(weights)), segments)


def evidence(path: Alignment, a: Vectors, b: Vectors) -> float:
    """How much a path speaks for a copy. Another take looks as alike, but only a copy also changes in step."""
    shown = ~np.isnan(path.similarities)
    rows, columns = path.a[shown], path.b[shown]
    length = min(len(rows), len(set(columns.tolist())))
    views = [(a[rows, one], b[columns, other]) for one, other in view_pairs(a, b)]
    ours, theirs = (side - side.mean(0) for side in max(views, key=lambda pair: float(np.vdot(*pair))))
    in_step = np.vdot(ours, theirs) / (np.sqrt(np.vdot(ours, ours) * np.vdot(theirs, theirs)) + 1e-3 * length)
    trust = (length - 1) / (length + 3)
    penalty = SHORT_PATH_PENALTY / (length + 1)
    return float(path.similarities[shown].mean() + STEP_WEIGHT * trust * in_step - penalty)


def evidence_score(weight: float) -> float:
    return round(float(squash(weight - EVEN_EVIDENCE)), 4)


def _joined(paths: list[Alignment]) -> list[list[int]]:
    """First and last samples on both sides. Paths that continue each other after a short gap become one."""
    ranges: list[list[int]] = []
    pieces = ([int(path.a[0]), int(path.a[-1]), int(path.b.min()), int(path.b.max())] for path in paths)
    for ends in sorted(pieces):
        for earlier in ranges[-JOINED_AMONG:]:
            gap_a, gap_b = ends[0] - earlier[1], ends[2] - earlier[3]
            if min(gap_a, gap_b + 1) > 0 and max(gap_a, gap_b) <= JOINED_GAP and abs(gap_a - gap_b) <= 1:
                earlier[1], earlier[3] = ends[1], ends[3]
                break
        else:
            ranges.append(ends)
    return ranges
