"""Checking a pair of videos: every stretch that the features propose is tried on pixels, while that pays."""

from collections.abc import Iterable

import numpy as np

from ...library.comparisons import UNFRAMED, WHOLE_FRAME, Checked, Segment, joined
from ...library.frame_features import FrameFeatures
from ..propose.proposals import Proposal, propose, propose_by_probes
from ..scores import squash
from .attempts import Found, attempt
from .framing import framings
from .grey_frames import GREY_FPS, GreyFrames
from .guesses import NEAR_FRAMES, Guess, guesses_for
from .overlap import Overlap
from .ranges import EVEN_AGREEMENT, Range
from .sides import FRAMES_A_SAMPLE, Side, segment_of
from .sound import compare_sound

# The score that a proposal needs for more than one try, and for any try after the first.
LIKELY_PROPOSAL, WORTH_ANOTHER = 0.4, 0.1
TRIES, TRIES_FOR_A_FIND = 3, 3
TRY_EVERY = 60 * GREY_FPS  # frames of a likely proposal
SHORTEST_LEFT, SHORTEST_STILL = GREY_FPS, 2 * GREY_FPS  # frames
FRAMING_FRAMES = 5

Proposals = list[tuple[int, Proposal]]  # each with the side that is its `a`


def check_frames(
    features_a: FrameFeatures, a: GreyFrames, features_b: FrameFeatures, b: GreyFrames
) -> Checked:
    """Find the footage that two videos share, by their pixels. The result depends on these two videos alone."""
    search = _Search(Side(features_a, a), Side(features_b, b))
    search.run()
    if not search.segments:
        return Checked(0.0, [])
    score = squash(search.evidence - EVEN_AGREEMENT)
    segments, (box_a, box_b) = joined(search.segments), search.boxes
    sound = compare_sound(a.sound, b.sound, segments)
    return Checked(round(float(score), 4), segments, box_a, box_b, sound, search.framings)


class _Search:
    """A search for shared footage: first for all of one video, then for what is left of either in all of the other."""

    def __init__(self, a: Side, b: Side) -> None:
        self.sides, self.tries, self.evidence = (a, b), 1, 0.0
        self.segments: list[Segment] = []
        self.boxes = [WHOLE_FRAME, WHOLE_FRAME]
        self.framings, self._most_frames = (UNFRAMED, UNFRAMED), 0  # those of the longest find
        self._overlaps: list[Overlap | None] = [None, None]  # the latest, with each side as `a`
        self._tried: set[tuple[int, Segment]] = set()

    def run(self) -> None:
        # All of the shorter one is likelier to be proposed, and with it any rare change that shows the offset.
        own = int(len(self.sides[0].grey) > len(self.sides[1].grey))
        shorter, longer = self.sides[own].features, self.sides[1 - own].features
        proposals = [(own, each) for each in propose(shorter, longer, range(len(shorter.codes)))]
        probed = propose_by_probes(longer, shorter, range(len(longer.codes)))
        proposals += [(1 - own, each) for each in probed]
        best = max((proposal.score for _, proposal in proposals), default=0)
        if best >= LIKELY_PROPOSAL:
            self.tries = TRIES + sum(len(side.grey) for side in self.sides) // TRY_EVERY
        self.tries += any(proposal.window is not None and proposal.score < best for _, proposal in proposals)
        self._try_all(proposals, min(best, WORTH_ANOTHER))
        sought: set[tuple[int, range]] = set()
        while self.segments and self.tries and (left := [run for run in self._left() if run not in sought]):
            sought.update(left)
            proposals = [entry for own, frames in left for entry in self._proposed_for(own, frames)]
            self._try_all(proposals, WORTH_ANOTHER)

    def _left(self) -> list[tuple[int, range]]:
        return [(own, run) for own in (0, 1) for run in self.sides[own].left() if len(run) >= SHORTEST_LEFT]

    def _proposed_for(self, own: int, frames: range) -> Proposals:
        samples = range(round(frames.start / FRAMES_A_SAMPLE), round(frames.stop / FRAMES_A_SAMPLE))
        ours, theirs = self.sides[own], self.sides[1 - own]
        return [(own, each) for each in propose(ours.features, theirs.features, samples)]

    def _try_all(self, proposals: Proposals, least_score: float) -> None:
        for own, proposal in sorted(proposals, key=lambda entry: -entry[1].score):
            if proposal.score >= least_score and (own, proposal.segment) not in self._tried:
                self._tried.add((own, proposal.segment))
                self._try(own, proposal)

    def _try(self, own: int, proposal: Proposal) -> None:
        """Try a proposal repeatedly, each time in the middle of its longest part that is neither covered nor tried."""
        ours, theirs = self.sides[own], self.sides[1 - own]
        proposed = ours.frames(proposal.segment.a_start_s, proposal.segment.a_end_s)
        untried = np.ones(len(proposed), bool)
        for _ in range(TRIES + len(proposed) // TRY_EVERY if proposal.score >= LIKELY_PROPOSAL else 1):
            frames = proposed[untried & ~ours.covered[proposed]]
            if not self.tries or len(frames) < min(SHORTEST_LEFT, len(proposed)):
                return
            longest = max(np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1), key=len)
            untried &= np.abs(proposed - longest[len(longest) // 2]) > NEAR_FRAMES
            found = self._best_find(own, guesses_for(proposal, longest, ours, theirs))
            self.tries += TRIES_FOR_A_FIND if found and self._add(own, found) else -1

    def _best_find(self, own: int, guesses: Iterable[Guess]) -> Found | None:
        """Try each guess, and prefer a match that motion confirms to a still one."""
        ours, theirs, still = self.sides[own], self.sides[1 - own], None
        for guess in guesses:
            bounds = next(run for run in ours.left() if guess.mapping.a in run)
            found = attempt(ours.grey, theirs.grey, guess, bounds, self._overlaps[own])
            if found and found.moves:
                return found
            still = still or found
        return still

    def _add(self, own: int, found: Found) -> bool:
        added = [self._add_range(own, each, found) for each in found.ranges]
        if any(added):
            self._overlaps[own], self._overlaps[1 - own] = found.overlap, found.overlap.swapped()
            self.boxes[own], self.boxes[1 - own] = found.overlap.boxes()
            self._note_framings(own, found)
        return any(added)

    def _note_framings(self, own: int, found: Found) -> None:
        if found.frames > self._most_frames:
            longest = max(found.ranges, key=lambda each: each.last[0] - each.first[0])
            numbers_a, numbers_b = np.linspace(longest.first, longest.last, FRAMING_FRAMES).astype(int).T
            ours, theirs = framings(found.overlap, numbers_a, numbers_b)
            self.framings, self._most_frames = (theirs, ours) if own else (ours, theirs), found.frames

    def _add_range(self, own: int, each: Range, found: Found) -> bool:
        ours, theirs = self.sides[own], self.sides[1 - own]
        segment = segment_of(each, found.step, ours.grey, theirs.grey)
        our_frames = ours.frames(segment.a_start_s, segment.a_end_s)
        their_frames = theirs.frames(segment.b_start_s, segment.b_end_s)
        is_replay, known = theirs.covered[their_frames].mean() > 0.5, self._overlaps[own]
        # One moment of a steady pan is like the next, only shifted. A replay in another framing starts with a cut.
        if is_replay and known and not found.overlap.lies_as(known) and ours.runs_into_covered(our_frames):
            return False
        if not found.moves:
            # A fixed camera shows the same detail at any quiet moment, so that alone counts only for a whole
            # video or for a picture of its own, and only once.
            are_whole = ours.is_nearly_all(our_frames), theirs.is_nearly_all(their_frames)
            is_whole = any(are_whole) if len(our_frames) >= SHORTEST_STILL else all(are_whole)
            is_quiet_moment = ours.stays_in_place(our_frames) or theirs.stays_in_place(their_frames)
            if (is_quiet_moment and not is_whole) or is_replay:
                return False
        ours.covered[our_frames] = theirs.covered[their_frames] = True
        self.segments.append(segment.swapped() if own else segment)
        self.evidence = max(self.evidence, each.evidence)
        return True
