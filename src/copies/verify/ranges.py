"""From judged steps to the ranges that are the same footage, each with its evidence."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from .agreement import MotionState

Frames = tuple[int, int]  # a frame of a, and its partner in b

AGAINST_BELOW = 0.3  # a step's agreement
AGREEMENT_DROP = 0.42  # below the usual, from which a step is against too
MOST_STEP_GAIN, STILL_GAIN, BLANK_GAIN = 0.25, 0.1, 0.01  # per step
END_COST = 0.22  # for each end of a range, so that a gap takes two steps against
# A range's evidence is the mean agreement of its moving steps, minus a penalty if they are few.
FEW_STEPS_PENALTY = 0.6
OTHER_SPEED_PENALTY = 0.6  # a free choice of speed makes a lucky fit likelier
EVEN_AGREEMENT, STILL_EVIDENCE = 0.5, 0.6
MOSTLY_STILL = 0.8  # of a range's steps
LEAST_STEPS, LEAST_STILL_STEPS = 2, 6  # unless the range is all of a video
LIKENESS_DROP = 0.25  # below a range's own, from which frames show another place
PLAINLY_AGREEING = 0.7
BESIDE, FEW_STEPS = 3, 4  # steps


@dataclass(frozen=True)
class Step:
    """A judged step from one frame of a to a later one.

    Attributes:
        agreement: of the two sides' changes; for a still step, 1 or 0 by their detail.
        likeness: of the frames themselves.
    """

    before: Frames
    after: Frames
    motion: MotionState
    agreement: float
    likeness: float


@dataclass(frozen=True)
class Range:
    """A stretch of shared footage. `moves` is False if the evidence is detail alone, which says nothing of timing."""

    first: Frames
    last: Frames
    evidence: float
    moves: bool


def is_against(step: Step) -> bool:
    return step.motion != MotionState.BLANK and step.agreement < AGAINST_BELOW


def is_promising(steps: list[Step]) -> bool:
    """Whether a few of these agree well enough for a range to be sought around them."""
    agreements = [step.agreement for step in steps if step.motion != MotionState.BLANK]
    few = min(FEW_STEPS, len(agreements))
    return few > 0 and float(np.convolve(agreements, np.ones(few) / few, "valid").max()) >= EVEN_AGREEMENT


def _gains(steps: list[Step]) -> list[float]:
    """Each step's gain, by the standard of those that agree, so that a clean copy hides less than a poor one."""
    agreeing = [step for step in steps if step.agreement >= EVEN_AGREEMENT] or steps
    scores = [(step.agreement, step.likeness) for step in agreeing]
    usual_agreement, usual_likeness = np.median(scores, axis=0)
    even = max(usual_agreement - AGREEMENT_DROP, AGAINST_BELOW)

    def gain(step: Step) -> float:
        if step.motion == MotionState.BLANK:
            return BLANK_GAIN
        # A step from a shared frame to two different ones still half agrees.
        if step.likeness < usual_likeness / 2 and step.agreement < PLAINLY_AGREEING:
            return -MOST_STEP_GAIN
        most = MOST_STEP_GAIN if step.motion == MotionState.MOVING else STILL_GAIN
        return float(np.clip(step.agreement - even, -MOST_STEP_GAIN, most))

    return list(map(gain, steps))


def _shared(steps: list[Step]) -> list[bool]:
    """The steps that give the highest sum of gains, when each change between in and out has a cost (Viterbi)."""
    outside, inside, switched = 0.0, 0.0, []
    for gain in _gains(steps):
        switched.append((inside - END_COST > outside, outside - END_COST > inside))
        outside, inside = max(outside, inside - END_COST), max(inside, outside - END_COST) + gain
    state, states = bool(inside >= outside), []
    for switches in reversed(switched):
        states.append(state)
        state ^= switches[state]
    return states[::-1]


def ranges_in(steps: list[Step], most_steps: int) -> list[Range]:
    """The ranges that these steps form. Those whose evidence is below `EVEN_AGREEMENT` are no copies.

    Args:
        most_steps: in the shorter video. A range that has them all may be short.
    """
    shared, ranges = _shared(steps) if steps else [], []
    for is_shared, run in groupby(range(len(steps)), shared.__getitem__):
        rows = list(run)
        shown = [row for row in rows if steps[row].motion != MotionState.BLANK]
        if is_shared and shown and (found := _weighed(steps, kept := _trimmed(steps, shown), most_steps)):
            # Blank frames at an end are shared too.
            first = rows[0] if kept[0] == shown[0] else kept[0]
            last = rows[-1] if kept[-1] == shown[-1] else kept[-1]
            ranges.append(replace(found, first=steps[first].before, last=steps[last].after))
    return ranges


def _trimmed(steps: list[Step], rows: list[int]) -> list[int]:
    """These rows without the steps at either end in which the place changes."""
    least = np.median([steps[row].likeness for row in rows]) - LIKENESS_DROP
    alike = [row for row in rows if steps[row].likeness >= least or steps[row].agreement >= PLAINLY_AGREEING]
    return [row for row in rows if alike[0] <= row <= alike[-1]]


def _weighed(steps: list[Step], rows: list[int], most_steps: int) -> Range | None:
    inside = [steps[row] for row in rows]
    is_all = len(inside) >= most_steps - 1
    if len(inside) < LEAST_STEPS and not is_all:
        return None
    # Where the place stays and other things happen in it, the range may be a lucky moment of another take.
    beside = steps[max(rows[0] - BESIDE, 0) : rows[0]] + steps[rows[-1] + 1 : rows[-1] + 1 + BESIDE]
    least = np.median([step.likeness for step in inside]) - LIKENESS_DROP
    same_place = [step for step in beside if step.likeness >= least]
    doubts = [step.agreement for step in same_place if step.motion != MotionState.BLANK]
    moving = [step.agreement for step in inside if step.motion == MotionState.MOVING]
    frames_a, frames_b = np.subtract(inside[-1].after, inside[0].before)
    penalty = FEW_STEPS_PENALTY + OTHER_SPEED_PENALTY * (abs(frames_b - frames_a) > 1)
    evidence = np.mean(moving + doubts) - penalty / len(moving) if moving else 0.0
    moves = bool(evidence >= EVEN_AGREEMENT)
    is_still = len(moving) <= (1 - MOSTLY_STILL) * len(inside)
    if not moves and is_still and not doubts and (is_all or len(inside) >= LEAST_STILL_STEPS):
        evidence = STILL_EVIDENCE
    return Range(inside[0].before, inside[-1].after, float(evidence), moves)
