"""Deriving what each pair of videos shares, what only each has, and so their kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..core.spans import Span, total_s
from ..library.comparisons import LEAST_GAP_S, Pair, Segment, swapped
from .links import Links
from .verify.sound import BANDS, Levels, compare_sound

DUPLICATE_COVER = 0.8  # of each video's time that is not blank
OTHER_END_S = 1.0  # if both have this much of their own at one end, neither is a trimmed copy
MOST_OVERLAP_S = 1.5  # of two segments in a row; with more, footage is repeated or in another order
SIMILAR_SCORE = 0.49  # at most, for a proposal that the pixels refute
SOUNDS_KEPT = 512


@dataclass(frozen=True)
class Timeline:
    """A video's length, and its stretches of black or flat frames."""

    duration_s: float
    blank: list[Span]

    def without(self, shared: Iterable[Span]) -> list[Span]:
        """The stretches that are neither shared nor blank."""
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
    """The part of a `Match` that does not depend on files. `via` is the video through which it was derived."""

    score: float
    kind: str
    segments: list[Segment]
    only_a: list[Span]
    only_b: list[Span]
    sound: str | None
    via: int | None


class Findings(dict[Pair, Finding | None]):
    """Each pair's finding, or None if it scores under `min_score`. A crowd has many pairs, so each is derived on use.

    Attributes:
        reviewed: whether a person accepted a pair. That stands in for a check, and for any score.
    """

    def __init__(self, links: Links, reviewed: dict[Pair, bool], min_score: float) -> None:
        self.links, self.videos, self.reviewed, self.min_score = links, links.videos, reviewed, min_score
        self._levels = lru_cache(SOUNDS_KEPT)(self._stored_levels)

    def __missing__(self, pair: Pair) -> Finding | None:
        return self.setdefault(pair, self._derive(pair))

    def sound_of(self, pair: Pair) -> str | None:
        """Whether a pair's sound is `same` or `different` along its segments, if both have any."""
        if (finding := self[pair]) and finding.via is not None and not finding.sound:
            return self.sound_along(pair, finding.segments)
        return finding.sound if finding else None

    def sound_along(self, pair: Pair, segments: list[Segment]) -> str | None:
        return compare_sound(self._levels(pair[0]), self._levels(pair[1]), segments)

    def _stored_levels(self, video: int) -> Levels:
        return np.frombuffer(self.videos.store.sounds.of(video), np.uint8).reshape(-1, BANDS)

    def _derive(self, pair: Pair) -> Finding | None:
        link, is_accepted = self.links.link(pair), self.reviewed.get(pair, False)
        refuted, proposed = pair in self.links.refuted, self.links.proposed.get(pair)
        if link:
            score, segments, kind = link.checked.score, link.checked.segments, None
        elif proposed:
            score, segments = round(proposed.score * (SIMILAR_SCORE if refuted else 1), 4), proposed.segments
            kind = None if is_accepted else "similar" if refuted else "unchecked"
        else:
            return None
        if score < self.min_score and not is_accepted:
            return None
        a, b = (Timeline(self.videos.duration_s(video), self.videos.blank_spans(video)) for video in pair)
        by_cover, only_a, only_b = differences(segments, a, b)
        sound, via = (link.checked.sound, link.via) if link else (None, None)
        return Finding(score, kind or by_cover, segments, only_a, only_b, sound, via)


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
