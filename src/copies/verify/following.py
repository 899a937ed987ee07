"""Following shared footage from one moment, forwards and backwards, for as long as the pixels agree."""

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from .agreement import Maps, MotionState, has_same_detail, judge_steps, likeness, nearest_moments
from .overlap import Overlap
from .ranges import Step, is_against
from .timing import PICTURE_SPEEDS, Numbers, TimeMapping, by_pictures

STEP = 4  # frames
STEPS_AT_ONCE, FEWEST_STEPS = 10, 3  # a very short video takes shorter steps
GIVE_UP_AFTER = 9  # steps against, in a row
CLEARLY_AGREEING, EXACT = 0.7, 0.8  # mean agreements that need no correction: on the way, and at the start
DRIFT_REACH, DRIFT_SPEEDS = 3, np.geomspace(0.96, 1 / 0.96, 5)
ANY_SPEEDS = np.geomspace(0.3, 2.5, 60)  # times the mapping's
LEAST_FOLLOWED_LIKENESS = 0.2  # frames that are less alike show other footage, and no drift
# Frames that agree so well fall on the same moments, and a closer search only flatters others.
IN_PHASE = 0.97
REFINED_ON = 3  # pairs of frames
DETAIL_PIXELS = 256 * 144


@dataclass
class Follower:
    """Follows shared footage. It holds the registration and the timing, and corrects both as it goes.

    Attributes:
        bounds_a, bounds_b: the frames that it may use.
        on_screen: a shows b on a screen that moves, so each of a's frames is registered anew.
    """

    overlap: Overlap
    mapping: TimeMapping
    bounds_a: range
    bounds_b: range
    on_screen: bool = False
    _in_phase: bool = False
    _placed: dict[int, Overlap] = field(default_factory=dict)

    @property
    def step(self) -> int:
        """A step's length in frames of a. Slow motion takes longer ones, so that b changes enough in each."""
        longest = min(len(self.bounds_a), round(len(self.bounds_b) / self.mapping.speed)) - 1
        return max(min(round(STEP / min(self.mapping.speed, 1)), longest // FEWEST_STEPS), 1)

    def lock(self, reach: int, proposed: range) -> list[Step]:
        """Settle the timing and the registration on the frames `proposed` near the mapping's own, and judge them."""
        if self.mapping.speed == 1 and not self.on_screen:
            judged = self._judge(self._around(proposed))
            if judged and _moving(judged) == judged and _mean_agreement(judged) >= EXACT:
                return judged
        self._correct(self._around(proposed, slack=reach), reach, PICTURE_SPEEDS)
        judged = self._judge(self._around(proposed))
        best = max(_moving(judged), key=lambda step: step.agreement, default=None)
        agrees_clearly = _mean_agreement(judged) >= CLEARLY_AGREEING
        if self.on_screen or best is None or best.agreement < EXACT or agrees_clearly:
            return judged
        # A mapping at the wrong speed crosses the right one, and agrees only there.
        earlier = self.overlap, self.mapping
        self.mapping = self.mapping.pivoted((best.before[0] + best.after[0]) // 2)
        self._correct(self._around(proposed), DRIFT_REACH, ANY_SPEEDS)
        return self._better(judged, earlier, self._judge(self._around(proposed)))

    def follow(self, locked: list[Step]) -> list[Step]:
        """The steps of the lock, and all that continue them."""
        agreements = [step.agreement for step in _moving(locked)]
        self._in_phase = bool(agreements) and bool(np.median(agreements) >= IN_PHASE)
        if not self._in_phase and min(agreements, default=1) < CLEARLY_AGREEING:
            numbers = np.array([locked[0].before[0], *(step.after[0] for step in locked)])
            locked = self._judge(numbers, closely=True)
        at_lock = self.overlap, self.mapping
        onwards = self._walk(locked[-1].after[0], 1)
        self.overlap, self.mapping = at_lock
        return self._walk(locked[0].before[0], -1)[::-1] + locked + onwards

    def _walk(self, start: int, direction: int) -> list[Step]:
        steps: list[Step] = []
        origin = self.mapping
        while len(steps) < GIVE_UP_AFTER or not all(map(is_against, steps[-GIVE_UP_AFTER:])):
            ahead = start + direction * self.step * np.arange(STEPS_AT_ONCE + 1)
            if len(numbers := np.sort(self._within(ahead))) < 2 or start not in numbers:
                break
            judged = self._judge(numbers)
            alike = [step for step in judged if step.likeness >= LEAST_FOLLOWED_LIKENESS]
            if _mean_agreement(alike) < CLEARLY_AGREEING or any(map(is_against, alike)):
                judged = self._without_drift(judged, numbers, origin)
            steps += judged[::direction]
            start = int(numbers[::direction][-1])
        return steps

    def _without_drift(self, judged: list[Step], numbers: Numbers, origin: TimeMapping) -> list[Step]:
        earlier = self.overlap, self.mapping
        self.mapping = self.mapping.pivoted(numbers.mean())
        self._correct(numbers, DRIFT_REACH, DRIFT_SPEEDS)
        again = self._judge(numbers, closely=not self._in_phase)
        if abs(self.mapping.a - origin.a) > STEPS_AT_ONCE * self.step and not self.on_screen:
            speed = (self.mapping.b - origin.b) / (self.mapping.a - origin.a)  # a long baseline gives it best
            self.mapping = replace(self.mapping, speed=speed) if speed > 0 else self.mapping
        return self._better(judged, earlier, again)

    def _better(
        self, judged: list[Step], earlier: tuple[Overlap, TimeMapping], again: list[Step]
    ) -> list[Step]:
        """Keep a correction and its steps if it helped, or else undo it and return the earlier steps."""
        if not all(map(is_against, again)) and _mean_agreement(again) > _mean_agreement(judged):
            return again
        self.overlap, self.mapping = earlier
        return judged

    def _around(self, proposed: range, slack: int = 1) -> Numbers:
        """The frames of the steps nearest to the mapping's own. A one-frame video has a step from it to itself."""
        numbers = int(self.mapping.a) + self.step * np.arange(-STEPS_AT_ONCE, STEPS_AT_ONCE + 1)
        numbers = self._within(numbers[(numbers >= proposed.start) & (numbers < proposed.stop)], slack)
        nearest = np.sort(numbers[np.argsort(np.abs(numbers - self.mapping.a))[: STEPS_AT_ONCE + 1]])
        return nearest.repeat(2) if len(nearest) == 1 else nearest

    def _within(self, numbers: Numbers, slack: int = 1) -> Numbers:
        places = self.mapping.at(numbers)
        within_a = (numbers >= self.bounds_a.start) & (numbers < self.bounds_a.stop)
        within_b = (places >= self.bounds_b.start - slack) & (places < self.bounds_b.stop - 1 + slack)
        return numbers[within_a & within_b]

    def _partners(self, numbers: Numbers) -> Numbers:
        return self.mapping.nearest(numbers, len(self.overlap.b))

    def _correct(self, numbers: Numbers, reach: int, speeds: NDArray[np.floating]) -> None:
        """Correct the timing, the registration, and the timing again: each is found best once the other is right."""

        def retime() -> None:
            ours = self._maps_of_a(numbers).rows
            self.mapping = by_pictures(ours, theirs, numbers, first, self.mapping, reach, speeds)

        if len(numbers) < 3:
            return
        if self.on_screen:  # registering each frame would make up for any speed of a slow pan
            speeds = np.ones(1)
        fastest = replace(self.mapping, speed=self.mapping.speed * float(speeds.max()))
        ends = fastest.at(numbers[[0, -1]]) + reach * np.array([-1, 1])
        first, last = np.rint(ends).astype(int).clip(0, len(self.overlap.b) - 1)
        theirs = Maps(self.overlap.pictures_of_b(range(first, last + 1)), self.overlap.mask).rows
        retime()
        if self.on_screen:
            anchor = int(self.mapping.a)
            self._placed = {number: each for number, each in self._placed.items() if number == anchor}
        elif len(shared := self._within(numbers)):
            chosen = shared[np.unique(np.linspace(0, len(shared) - 1, REFINED_ON).astype(int))]
            self.overlap = self.overlap.refined(chosen, self._partners(chosen))
        retime()

    def _overlap_at(self, number: int) -> Overlap:
        if self.on_screen and number not in self._placed:
            nearest = min(self._placed, key=lambda placed: abs(placed - number), default=None)
            start = self.overlap if nearest is None else self._placed[nearest]
            self._placed[number] = start.refined([number], self._partners(np.array([number])))
        return self._placed[number] if self.on_screen else self.overlap

    def _maps_of_a(self, numbers: Numbers) -> Maps:
        if not self.on_screen:
            return Maps(self.overlap.pictures_of_a(numbers), self.overlap.mask)
        known = min(self._placed, key=lambda placed: np.abs(numbers - placed).min(), default=self.mapping.a)
        outwards = sorted(numbers.tolist(), key=lambda number: abs(number - known))
        pictures = {number: self._overlap_at(number).pictures_of_a([number])[0] for number in outwards}
        return Maps(np.stack([pictures[number] for number in numbers.tolist()]), self.overlap.mask)

    def _judge(self, numbers: Numbers, closely: bool = False) -> list[Step]:
        if len(numbers) < 2:
            return []
        partners = self._partners(numbers)
        ours, pictures = self._maps_of_a(numbers), self.overlap.pictures_of_b(partners)
        if closely:
            neighbours = ((partners + shift).clip(0, len(self.overlap.b) - 1) for shift in (-1, 1))
            before, after = map(self.overlap.pictures_of_b, neighbours)
            pictures = nearest_moments(ours, [before, pictures, after])
        theirs = Maps(pictures, self.overlap.mask)
        states, agreements = judge_steps(ours, theirs, trusts_a=not self.on_screen)
        alike, frames = likeness(ours, theirs), list(zip(numbers.tolist(), partners.tolist(), strict=True))
        for motion, run in groupby(range(len(states)), states.tolist().__getitem__):
            if motion == MotionState.STILL:
                rows = list(run)
                same = self._has_same_detail(*frames[rows[len(rows) // 2]])
                states[rows] = MotionState.BLANK if same is None else MotionState.STILL
                agreements[rows] = bool(same)
        least_alike = np.minimum(alike[:-1], alike[1:]).tolist()
        motions = map(MotionState, states)
        return list(map(Step, frames[:-1], frames[1:], motions, agreements.tolist(), least_alike))

    def _has_same_detail(self, ours: int, theirs: int) -> bool | None:
        overlap = self._overlap_at(ours)
        finer = Overlap.of(overlap.a, overlap.b, overlap.a_to_b, DETAIL_PIXELS)
        if finer is None:
            return False
        return has_same_detail(finer.pictures_of_a([ours])[0], finer.pictures_of_b([theirs])[0], finer.mask)


def _moving(steps: list[Step]) -> list[Step]:
    return [step for step in steps if step.motion == MotionState.MOVING]


def _mean_agreement(steps: list[Step]) -> float:
    shown = [step.agreement for step in steps if step.motion != MotionState.BLANK]
    return float(np.mean(shown)) if shown else 1.0
