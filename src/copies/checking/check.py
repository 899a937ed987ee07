"""Checking a pair of videos: every stretch that the features propose is tried on pixels, while that pays."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...video import sampling
from ..comparisons import Box, Checked, Segment, joined
from ..frame_features import FrameFeatures
from ..proposals import Proposal, propose, propose_by_probes
from ..sound import compare_sound
from .attempts import Found, Guess, attempt
from .overlap import Overlap, corners_of, mapped
from .ranges import EVEN_EVIDENCE, Range
from .reels import RATE, Reel
from .timing import Line, Numbers, by_rhythm, lines_for_still_footage

FRAMES_A_SAMPLE = RATE // sampling.RATE
LIKELY, WORTH_ANOTHER = 0.4, 0.1  # a proposal's score: for more than one try, and for any after the first
TRIES, TRIES_FOR_A_FIND = 3, 2
TRY_EVERY = 60 * RATE  # frames of a likely proposal
NEAR, RHYTHM_NEAR = 3 * RATE // 2, 4 * RATE  # frames to either side of a try
LOOSE_ENDS = 3  # frames, by which a proposal may fall short
SHORTEST_LEFT = RATE  # frames
AS_ALIKE = 0.05  # in the features: another offset that is within this of the proposed one may be the true one
STEEPNESS = 10.0


@dataclass
class Side:
    """`covered` marks the frames that have been found in the other video."""

    features: FrameFeatures
    reel: Reel
    covered: NDArray[np.bool_] = field(init=False)

    def __post_init__(self) -> None:
        self.covered = np.zeros(len(self.reel), bool)

    def left(self) -> list[range]:
        """The runs of frames that are not covered."""
        edges = np.flatnonzero(np.diff(np.r_[True, self.covered, True])).tolist()
        return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def check_reels(features_a: FrameFeatures, a: Reel, features_b: FrameFeatures, b: Reel) -> Checked:
    """The result depends on these two videos alone."""
    search = _Search(Side(features_a, a), Side(features_b, b))
    search.run()
    if not search.segments:
        return Checked(0.0, [])
    score = 1 / (1 + np.exp(-STEEPNESS * (search.evidence - EVEN_EVIDENCE)))
    segments, (box_a, box_b) = joined(search.segments), search.boxes
    return Checked(round(float(score), 4), segments, box_a, box_b, compare_sound(a.sound, b.sound, segments))


class _Search:
    """It starts with all of a. After a find, what is left of either video is sought in all of the other."""

    def __init__(self, a: Side, b: Side) -> None:
        self.sides, self.tries, self.evidence = (a, b), 1, 0.0
        self.segments: list[Segment] = []
        self.overlaps: list[Overlap | None] = [None, None]  # with each side as `a`
        self.boxes: list[Box] = []

    def run(self) -> None:
        a, b = (side.features for side in self.sides)
        proposals = [(0, each) for each in propose(a, b, range(len(a.codes)))]
        proposals += [(1, each) for each in propose_by_probes(b, a, range(len(b.codes)))]
        proposals.sort(key=lambda entry: -entry[1].score)
        if proposals and proposals[0][1].score >= LIKELY:
            self.tries = TRIES + min(len(side.reel) for side in self.sides) // TRY_EVERY
        self.tries += any(proposal.window is not None for _, proposal in proposals[1:])
        for rank, (own, proposal) in enumerate(proposals):
            if not rank or proposal.score >= WORTH_ANOTHER:
                self._try(own, proposal)
        sought = set()
        while (
            self.segments and self.tries and (left := [each for each in self._left() if each not in sought])
        ):
            sought.update(left)
            proposals = [
                (own, proposal) for own, frames in left for proposal in self._proposed_for(own, frames)
            ]
            for own, proposal in sorted(proposals, key=lambda entry: -entry[1].score):
                self._try(own, proposal)

    def _left(self) -> list[tuple[int, range]]:
        return [(own, run) for own in (0, 1) for run in self.sides[own].left() if len(run) >= SHORTEST_LEFT]

    def _proposed_for(self, own: int, frames: range) -> list[Proposal]:
        samples = range(round(frames.start / FRAMES_A_SAMPLE), round(frames.stop / FRAMES_A_SAMPLE))
        proposals = propose(self.sides[own].features, self.sides[1 - own].features, samples, slow_motion=True)
        return [proposal for proposal in proposals if proposal.score >= WORTH_ANOTHER]

    def _try(self, own: int, proposal: Proposal) -> None:
        ours, theirs, segment = self.sides[own], self.sides[1 - own], proposal.segment
        proposed = np.arange(
            max(round(segment.a_start_s * RATE), 0), min(round(segment.a_end_s * RATE), len(ours.reel))
        )
        line = Line(
            segment.a_start_s * RATE - 0.5,
            segment.b_start_s * RATE - 0.5,
            segment.speed if proposal.window is None else 1,
        )
        untried = np.ones(len(proposed), bool)
        for _ in range(TRIES + len(proposed) // TRY_EVERY if proposal.score >= LIKELY else 1):
            open_frames = proposed[untried & ~ours.covered[proposed]]
            if not self.tries or len(open_frames) < max(min(SHORTEST_LEFT, len(proposed)), 1):
                return
            longest = max(np.split(open_frames, np.flatnonzero(np.diff(open_frames) > 1) + 1), key=len)
            middle = int(longest[len(longest) // 2])
            untried &= np.abs(proposed - middle) > NEAR
            self.tries -= 1
            guesses = self._guesses(ours, theirs, line, longest, proposal)
            if (found := self._best_find(own, guesses)) and self._add(own, found):
                self.tries += 1 + TRIES_FOR_A_FIND

    def _best_find(self, own: int, guesses: Iterator[Guess]) -> Found | None:
        """The first that rests on changes, or else the first."""
        ours, theirs, still = self.sides[own], self.sides[1 - own], None
        for guess in guesses:
            bounds = next(run for run in ours.left() if guess.line.a in run)
            found = attempt(ours.reel, theirs.reel, guess, bounds, self.overlaps[own])
            if found and any(each.moves for each in found.ranges):
                return found
            still = still or found
        return still

    def _guesses(
        self, ours: Side, theirs: Side, line: Line, frames: Numbers, proposal: Proposal
    ) -> Iterator[Guess]:
        proposed = range(frames[0] - LOOSE_ENDS, frames[-1] + 1 + LOOSE_ENDS)

        def within(reach: int, middle: int) -> Numbers:
            return frames[np.abs(frames - middle) <= reach]

        def anchor(middle: int, reach: int = NEAR) -> int:
            return ours.reel.clearest(within(min(reach, len(frames) * 2 // 5), middle))

        def similarity(along: Line) -> float:
            samples = np.unique(frames // FRAMES_A_SAMPLE).clip(max=len(ours.features.codes) - 1)
            partners = along.nearest(samples * FRAMES_A_SAMPLE + 3, len(theirs.reel)) // FRAMES_A_SAMPLE
            vectors = theirs.features.vectors[:, 0].take(partners, axis=0, mode="clip")
            return float(np.vdot(ours.features.vectors[samples, 0], vectors)) / len(samples)

        middle = int(frames[len(frames) // 2])
        if proposal.window is not None:
            yield Guess(line.pivoted(middle), proposed, proposal.window)
            return
        if similarity(line) - similarity(Line(line.a, line.b + 2 * RATE, 1)) < AS_ALIKE:
            liveliest = int(frames[ours.reel.changes[frames].argmax()])
            for other in lines_for_still_footage(ours.reel, theirs.reel, liveliest):
                if 0 <= other.b < len(theirs.reel) and similarity(other) > similarity(line) - AS_ALIKE:
                    yield Guess(other.pivoted(anchor(liveliest, NEAR // 2)), proposed)
        in_step = by_rhythm(ours.reel, theirs.reel, within(RHYTHM_NEAR, middle), line.pivoted(middle))
        yield Guess(in_step.pivoted(anchor(middle)), proposed)

    def _add(self, own: int, found: Found) -> bool:
        ours, theirs = self.sides[own], self.sides[1 - own]
        # More of a still shot always has the same detail, so footage is found twice only by its changes.
        ranges = [
            each
            for each in found.ranges
            if each.moves or theirs.covered[each.first[1] : each.last[1] + 1].mean() < 0.5
        ]
        for each in ranges:
            segment = _segment(each, found.step, ours, theirs)
            ours.covered[
                round(segment.a_start_s * RATE) : max(round(segment.a_end_s * RATE), each.last[0] + 1)
            ] = True
            theirs.covered[round(segment.b_start_s * RATE) : round(segment.b_end_s * RATE)] = True
            self.segments.append(segment.swapped() if own else segment)
            self.evidence = max(self.evidence, each.evidence)
        if ranges:
            self.overlaps[own], self.overlaps[1 - own] = found.overlap, found.overlap.swapped()
            self.boxes = self.boxes or _boxes(found.overlap)[:: -1 if own else 1]
        return bool(ranges)


def _segment(found: Range, step: int, a: Side, b: Side) -> Segment:
    """A range reaches half a step past its outer frames, or to a video's end if that is within a step."""
    (first_a, first_b), (last_a, last_b) = found.first, found.last
    speed = (last_b - first_b + 0.01) / (last_a - first_a + 0.01) if last_b > first_b else 1
    ends = [side.reel.duration_s * RATE for side in (a, b)]
    room_before = min(first_a + 0.5, (first_b + 0.5) / speed)
    room_after = min(ends[0] - last_a - 0.5, (ends[1] - last_b - 0.5) / speed)
    before, after = (room if room <= step + 1 else step / 2 for room in (room_before, room_after))

    def span_s(first: float, last: float, reel: Reel) -> tuple[float, float]:
        start_s, end_s = (first + 0.5) / RATE, (last + 0.5) / RATE
        return (
            0.0 if start_s < 1 / RATE else round(start_s, 2),
            reel.duration_s if end_s > reel.duration_s - 1 / RATE else round(end_s, 2),
        )

    return Segment(
        *span_s(first_a - before, last_a + after, a.reel),
        *span_s(first_b - before * speed, last_b + after * speed, b.reel),
    )


def _boxes(overlap: Overlap) -> list[Box]:
    """The shared part of each side's frame."""
    boxes = []
    for reel, to_canvas in ((overlap.a, overlap.from_a), (overlap.b, overlap.from_b)):
        corners = (mapped(corners_of(overlap.mask.shape[::-1]), np.linalg.inv(to_canvas)) / reel.size).clip(
            0, 1
        )
        left, top, right, bottom = np.r_[corners.min(0), corners.max(0)].round(2).tolist()
        boxes.append((left, top, right, bottom))
    return boxes
