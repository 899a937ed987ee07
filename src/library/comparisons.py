"""What is known of a pair of videos: their shared segments, what only each has, and so their kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.spans import Span

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of a picture

DEFAULT_MIN_SCORE = 0.5
DUPLICATE_COVER = 0.8  # of each video's time that is not blank
LEAST_GAP_S = 0.6  # a shorter one is within the check's own steps
OTHER_END_S = 1.0  # if both have this much of their own at one end, neither is a trimmed copy
MOST_OVERLAP_S = 1.5  # of two segments in a row; with more, footage is repeated or in another order
SIMILAR_SCORE = 0.49  # at most, for a proposal that the pixels refute
WHOLE_FRAME = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True, order=True)
class Segment:
    a_start_s: float
    a_end_s: float
    b_start_s: float
    b_end_s: float

    @property
    def speed(self) -> float:
        """Seconds of b for each second of a."""
        return (self.b_end_s - self.b_start_s) / (self.a_end_s - self.a_start_s)

    def time_in_b[Time: (float, NDArray[np.floating[Any]])](self, a_s: Time) -> Time:
        return self.b_start_s + (a_s - self.a_start_s) * self.speed

    def swapped(self) -> Segment:
        return Segment(self.b_start_s, self.b_end_s, self.a_start_s, self.a_end_s)


@dataclass(frozen=True)
class Proposed:
    """What the features say."""

    score: float
    segments: list[Segment]


class Framing(NamedTuple):
    """One side of a match.

    Attributes:
        picture: the share of its frame that is picture, and not bars or other surroundings.
        view: how much that picture shows, on a scale that the two sides share. A cropped copy has less.
    """

    picture: float = 1.0
    view: float = 1.0


UNFRAMED = Framing()


@dataclass(frozen=True)
class Checked:
    """What the pixels say. It has no segments if they differ. The boxes are the shared part of each picture."""

    score: float
    segments: list[Segment]
    box_a: Box = WHOLE_FRAME
    box_b: Box = WHOLE_FRAME
    sound: str | None = None
    framings: tuple[Framing, Framing] = UNFRAMED, UNFRAMED

    def swapped(self) -> Checked:
        segments, framings = swapped(self.segments), self.framings[::-1]
        return replace(self, segments=segments, box_a=self.box_b, box_b=self.box_a, framings=framings)

    @property
    def framing_of_b(self) -> Framing:
        """With a's view as 1."""
        ours, theirs = self.framings
        return Framing(theirs.picture, theirs.view / ours.view)


@dataclass(frozen=True)
class Timeline:
    """A video's length, and its stretches of black or flat frames."""

    duration_s: float
    blank: list[Span]

    def without(self, shared: Iterable[Span]) -> list[Span]:
        """What is neither shared nor blank."""
        spans, reached_s = [], 0.0
        for span in [*sorted([*shared, *self.blank]), Span(self.duration_s, self.duration_s)]:
            if span.start_s - reached_s >= LEAST_GAP_S:
                spans.append(Span(reached_s, span.start_s))
            reached_s = max(reached_s, span.end_s)
        return spans

    @property
    def shown_s(self) -> float:
        return self.duration_s - total_s(self.blank)


@dataclass(frozen=True)
class Finding:
    """The part of a `Match` that does not depend on files."""

    score: float
    kind: str
    segments: list[Segment]
    only_a: list[Span]
    only_b: list[Span]
    sound: str | None


def finding_of(
    proposed: Proposed | None,
    checked: Checked | None,
    timelines: Callable[[], tuple[Timeline, Timeline]],
    min_score: float,
    is_accepted: bool = False,
) -> Finding | None:
    """None if its score is below `min_score`. A person's acceptance stands in for a check."""
    if checked and checked.segments:
        score, segments, kind = checked.score, checked.segments, None
    elif proposed:
        score, segments = round(proposed.score * (SIMILAR_SCORE if checked else 1), 4), proposed.segments
        kind = None if is_accepted else "similar" if checked else "unchecked"
    else:
        return None
    if score < min_score:
        return None
    by_cover, only_a, only_b = differences(segments, *timelines())
    return Finding(score, kind or by_cover, segments, only_a, only_b, checked.sound if checked else None)


def total_s(spans: Iterable[Span]) -> float:
    return sum(span.length_s for span in spans)


def swapped(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segment.swapped() for segment in segments)


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """Segments that continue each other become one."""
    result: list[Segment] = []
    for segment in sorted(segments):
        for place in range(max(len(result) - 8, 0), len(result)):
            earlier = result[place]
            gaps_s = segment.a_start_s - earlier.a_end_s, segment.b_start_s - earlier.b_end_s
            if max(map(abs, gaps_s)) < LEAST_GAP_S and 0.8 < segment.speed / earlier.speed < 1.25:
                result[place] = replace(earlier, a_end_s=segment.a_end_s, b_end_s=segment.b_end_s)
                break
        else:
            result.append(segment)
    return result


def differences(segments: list[Segment], a: Timeline, b: Timeline) -> tuple[str, list[Span], list[Span]]:
    """`duplicate` or `partial`, and what only each side has."""
    shared = [[Span(each.a_start_s, each.a_end_s) for each in side] for side in (segments, swapped(segments))]
    only = a.without(shared[0]), b.without(shared[1])
    is_covered, has_gap, own_ends = True, False, []
    for timeline, spans, own in zip((a, b), shared, only, strict=True):
        start_s, end_s = min(span.start_s for span in spans), max(span.end_s for span in spans)
        before_s = total_s(span for span in own if span.end_s <= start_s)
        after_s = total_s(span for span in own if span.start_s >= end_s)
        is_covered &= before_s + after_s <= (1 - DUPLICATE_COVER) * timeline.shown_s
        has_gap |= any(start_s < span.start_s < end_s for span in own)
        own_ends.append((before_s, after_s))
    has_other_end = any(min(both) >= OTHER_END_S for both in zip(*own_ends, strict=True))
    is_reordered = any(
        max(one.a_end_s - other.a_start_s, one.b_end_s - other.b_start_s) > MOST_OVERLAP_S
        for one, other in pairwise(sorted(segments))
    )
    is_duplicate = is_covered and not (has_gap or has_other_end or is_reordered)
    return "duplicate" if is_duplicate else "partial", *only
