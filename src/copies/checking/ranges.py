"""From judged steps to the ranges that are the same footage, each with its evidence."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from .agreement import Verdict

Frames = tuple[int, int]  # a frame of a, and its partner in b

AGAINST_BELOW = 0.3  # a step's agreement
MOST_GAIN, STILL_GAIN = 0.25, 0.1  # per step
END_COST = 0.3  # for each end of a range, so that a gap takes three steps against
# A range's evidence is the mean agreement of its moving steps, minus a penalty if they are few.
FEW_STEPS_PENALTY = 0.6
OTHER_SPEED_PENALTY = 0.6  # a free choice of speed makes a lucky fit likelier
EVEN_EVIDENCE, STILL_EVIDENCE = 0.5, 0.6
MOSTLY_STILL = 0.8  # of a range's steps
LEAST_STEPS, LEAST_STILL_STEPS = 2, 6  # unless the range is all of a video
LIKENESS_DROP = 0.25  # below a range's own, from which frames show another place
PLAINLY_AGREEING = 0.7
BESIDE = 3  # steps


@dataclass(frozen=True)
class Step:
    """From one frame of a to a later one.

    Attributes:
        agreement: of the two sides' changes; for a still step, 1 or 0 by their detail.
        likeness: of the frames themselves.
    """

    before: Frames
    after: Frames
    verdict: Verdict
    agreement: float
    likeness: float


@dataclass(frozen=True)
class Range:
    """`moves` is False if the evidence is detail alone, which says nothing of the timing."""

    first: Frames
    last: Frames
    evidence: float
    moves: bool


def is_against(step: Step) -> bool:
    return step.verdict != Verdict.BLANK and step.agreement < AGAINST_BELOW


def _gain(step: Step) -> float:
    if step.verdict == Verdict.MOVING:
        return float(np.clip(step.agreement - AGAINST_BELOW, -MOST_GAIN, MOST_GAIN))
    return 0.0 if step.verdict == Verdict.BLANK else STILL_GAIN if step.agreement else -MOST_GAIN


def _shared(steps: list[Step]) -> list[bool]:
    """The steps that give the highest sum of gains, when each change between in and out has a cost (Viterbi)."""
    outside, inside, switched = 0.0, 0.0, []
    for step in steps:
        switched.append((inside - END_COST > outside, outside - END_COST > inside))
        outside, inside = max(outside, inside - END_COST), max(inside, outside - END_COST) + _gain(step)
    state, states = inside >= outside, []
    for switches in reversed(switched):
        states.append(state)
        state ^= switches[state]
    return states[::-1]


def ranges_in(steps: list[Step], most_steps: int) -> list[Range]:
    """Those below `EVEN_EVIDENCE` are no copies.

    Args:
        most_steps: in the shorter video. A range that has them all may be short.
    """
    shared, ranges = _shared(steps), []
    for is_shared, run in groupby(range(len(steps)), shared.__getitem__):
        rows = [row for row in run if is_shared and steps[row].verdict != Verdict.BLANK]
        if rows and (found := _weighed(steps, _trimmed(steps, rows), most_steps)):
            ranges.append(found)
    return ranges


def _trimmed(steps: list[Step], rows: list[int]) -> list[int]:
    """A step from a shared frame to two different ones still half agrees, so the ends are set by likeness."""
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
    doubts = [step.agreement for step in beside if step.verdict != Verdict.BLANK and step.likeness >= least]
    moving = [step.agreement for step in inside if step.verdict == Verdict.MOVING]
    frames_a, frames_b = np.subtract(inside[-1].after, inside[0].before)
    penalty = FEW_STEPS_PENALTY + OTHER_SPEED_PENALTY * (abs(frames_b - frames_a) > 1)
    evidence = np.mean(moving + doubts) - penalty / len(moving) if moving else 0.0
    moves = bool(evidence >= EVEN_EVIDENCE)
    is_still = len(moving) <= (1 - MOSTLY_STILL) * len(inside)
    if not moves and is_still and (is_all or (len(inside) >= LEAST_STILL_STEPS and not doubts)):
        evidence = STILL_EVIDENCE
    return Range(inside[0].before, inside[-1].after, float(evidence), moves)
