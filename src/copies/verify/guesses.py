"""From a proposal, which is good to half a second at best, to the time mappings worth trying on pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.vectors import Values
from ..propose.proposals import Proposal
from .grey_frames import GREY_FPS
from .sides import FRAMES_A_SAMPLE, Side
from .timing import Numbers, TimeMapping, by_rhythm, mappings_for_still_footage

NEAR_FRAMES, RHYTHM_NEAR = 3 * GREY_FPS // 2, 4 * GREY_FPS  # frames to either side of a try
LOOSE_ENDS = 3  # frames, by which a proposal may fall short
# Features that are as alike this much later cannot tell the offset.
LATER, AS_ALIKE = 2 * GREY_FPS, 0.05


@dataclass(frozen=True)
class Guess:
    """A place at which to try a proposal on pixels.

    Attributes:
        mapping: it passes through the frame of a that is registered first.
        proposed: the frames of a on which the timing is settled.
        window: where a probe saw b in a's frame.
    """

    mapping: TimeMapping
    proposed: range
    window: Values | None = None


def guesses_for(proposal: Proposal, frames: Numbers, a: Side, b: Side) -> Iterator[Guess]:
    """The guesses that are worth trying for a run of the proposal's frames of a."""

    def within(reach: int, centre: int) -> Numbers:
        return frames[np.abs(frames - centre) <= reach]

    def through_clearest(mapping: TimeMapping, centre: int, reach: int) -> Guess:
        away_from_the_ends = min(reach, len(frames) * 2 // 5)
        return Guess(mapping.pivoted(a.grey.clearest(within(away_from_the_ends, centre))), proposed)

    def similarity(mapping: TimeMapping) -> float:
        samples = frames[::FRAMES_A_SAMPLE]
        partners = mapping.nearest(samples, len(b.grey))
        return float(np.vdot(a.vectors_at(samples), b.vectors_at(partners))) / len(samples)

    segment, middle = proposal.segment, int(frames[len(frames) // 2])
    proposed = range(frames[0] - LOOSE_ENDS, frames[-1] + 1 + LOOSE_ENDS)
    start_a, start_b = segment.a_start_s * GREY_FPS - 0.5, segment.b_start_s * GREY_FPS - 0.5
    mapping = TimeMapping(start_a, start_b, segment.speed)
    if proposal.window is not None:
        yield Guess(TimeMapping(mapping.a, mapping.b, 1).pivoted(middle), proposed, proposal.window)
        return
    least = similarity(mapping) - AS_ALIKE
    if similarity(TimeMapping(mapping.a, mapping.b + LATER, 1)) > least:
        liveliest = int(frames[a.grey.changes[frames].argmax()])
        for other in mappings_for_still_footage(a.grey, b.grey, liveliest):
            if 0 <= other.b < len(b.grey) and similarity(other) > least:
                yield through_clearest(other, liveliest, NEAR_FRAMES // 2)
    in_step = by_rhythm(a.grey, b.grey, within(RHYTHM_NEAR, middle), mapping.pivoted(middle))
    yield through_clearest(in_step, middle, NEAR_FRAMES)
