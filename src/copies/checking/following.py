"""Following shared footage from one moment, forwards and backwards, for as long as the pixels agree."""

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from .agreement import Maps, Verdict, has_same_detail, judge_steps, likeness, nearest_moments
from .overlap import Overlap
from .ranges import Step, is_against
from .timing import PICTURE_SPEEDS, Line, Numbers, by_pictures

STEP = 4  # frames
STEPS_AT_ONCE = 10
GIVE_UP_AFTER = 9  # steps against, in a row
CLEARLY_AGREEING, EXACT = 0.7, 0.8  # mean agreements that need no correction: on the way, and at the start
DRIFT_REACH, DRIFT_SPEEDS = 3, np.geomspace(0.96, 1 / 0.96, 5)
ANY_SPEEDS = np.geomspace(0.3, 2.5, 60)  # times the line's
REFINED_ON = 3  # pairs of frames
DETAIL_PIXELS = 256 * 144


@dataclass
class Follower:
    """Holds the registration and the timing, and corrects both as it goes.

    Attributes:
        bounds_a, bounds_b: the frames that it may use.
        on_screen: a shows b on a screen that moves, so each of a's frames is registered anew.
    """

    overlap: Overlap
    line: Line
    bounds_a: range
    bounds_b: range
    on_screen: bool = False
    _placed: dict[int, Overlap] = field(default_factory=dict)

    @property
    def step(self) -> int:
        """In frames of a. Slow motion takes longer ones, so that b changes enough in each."""
        longest = min(len(self.bounds_a), round(len(self.bounds_b) / self.line.speed)) - 1
        return max(min(round(STEP / min(self.line.speed, 1)), longest), 1)

    def lock(self, reach: int, proposed: range) -> list[Step]:
        """Settle the timing and the registration on the frames `proposed` near the line's own, and judge them."""
        if self.line.speed == 1 and not self.on_screen:
            judged = self._judge(self._around(proposed))
            if (
                judged
                and all(step.verdict == Verdict.MOVING for step in judged)
                and _mean_agreement(judged) >= EXACT
            ):
                return judged
        self._correct(self._around(proposed, slack=reach), reach, PICTURE_SPEEDS)
        judged = self._judge(self._around(proposed))
        moving = [step for step in judged if step.verdict == Verdict.MOVING]
        best = max(moving, key=lambda step: step.agreement, default=None)
        # A line at the wrong speed crosses the right one, and agrees only there.
        if (
            best
            and best.agreement >= EXACT
            and _mean_agreement(judged) < CLEARLY_AGREEING
            and not self.on_screen
        ):
            state = self.overlap, self.line
            self.line = self.line.pivoted((best.before[0] + best.after[0]) // 2)
            self._correct(self._around(proposed), DRIFT_REACH, ANY_SPEEDS)
            if (
                _mean_agreement(again := self._judge(self._around(proposed))) > _mean_agreement(judged)
                and again
            ):
                return again
            self.overlap, self.line = state
        return judged

    def _around(self, proposed: range, slack: int = 1) -> Numbers:
        """The frames of the steps nearest to the line's own. A video of one frame has a step from it to itself."""
        numbers = int(self.line.a) + self.step * np.arange(-STEPS_AT_ONCE, STEPS_AT_ONCE + 1)
        numbers = self._within(numbers[(numbers >= proposed.start) & (numbers < proposed.stop)], slack)
        nearest = np.sort(numbers[np.argsort(np.abs(numbers - self.line.a))[: STEPS_AT_ONCE + 1]])
        return nearest.repeat(2) if len(nearest) == 1 else nearest

    def follow(self, locked: list[Step]) -> list[Step]:
        """The steps of the lock, and all that continue them."""
        if any(step.verdict == Verdict.MOVING and step.agreement < CLEARLY_AGREEING for step in locked):
            locked = self._judge(
                np.array([locked[0].before[0], *(step.after[0] for step in locked)]), closely=True
            )
        state = self.overlap, self.line
        onwards = self._walk(locked[-1].after[0], 1)
        self.overlap, self.line = state
        return self._walk(locked[0].before[0], -1)[::-1] + locked + onwards

    def _walk(self, start: int, direction: int) -> list[Step]:
        steps: list[Step] = []
        origin = self.line
        while len(steps) < GIVE_UP_AFTER or not all(map(is_against, steps[-GIVE_UP_AFTER:])):
            ahead = start + direction * self.step * np.arange(STEPS_AT_ONCE + 1)
            if len(numbers := np.sort(self._within(ahead))) < 2 or start not in numbers:
                break
            judged = self._judge(numbers)
            if _mean_agreement(judged) < CLEARLY_AGREEING or any(map(is_against, judged)):
                judged = self._corrected(judged, numbers, origin)
            steps += judged[::direction]
            start = int(numbers[::direction][-1])
        return steps

    def _corrected(self, judged: list[Step], numbers: Numbers, origin: Line) -> list[Step]:
        """Try whether the timing or the registration has drifted."""
        state = self.overlap, self.line
        self.line = self.line.pivoted(numbers.mean())
        self._correct(numbers, DRIFT_REACH, DRIFT_SPEEDS)
        again = self._judge(numbers, closely=True)
        if all(map(is_against, again)) or _mean_agreement(again) <= _mean_agreement(judged):
            self.overlap, self.line = state
            return judged
        # A long baseline gives the speed best.
        if abs(self.line.a - origin.a) > STEPS_AT_ONCE * self.step and not self.on_screen:
            self.line = Line(self.line.a, self.line.b, (self.line.b - origin.b) / (self.line.a - origin.a))
        return again

    def _within(self, numbers: Numbers, slack: int = 1) -> Numbers:
        places, a, b = self.line.at(numbers), self.bounds_a, self.bounds_b
        inside = (
            (numbers >= a.start)
            & (numbers < a.stop)
            & (places >= b.start - slack)
            & (places < b.stop - 1 + slack)
        )
        return numbers[inside]

    def _partners(self, numbers: Numbers) -> Numbers:
        return self.line.nearest(numbers, len(self.overlap.b))

    def _correct(self, numbers: Numbers, reach: int, speeds: np.typing.NDArray[np.floating]) -> None:
        """Each of timing and registration is found best once the other is right."""
        if len(numbers) < 3:
            return
        if self.on_screen:  # registering each frame would make up for any speed of a slow pan
            speeds = np.ones(1)
        fastest = replace(self.line, speed=self.line.speed * speeds.max())
        ends = fastest.at(numbers[[0, -1]]) + reach * np.array([-1, 1])
        first, last = np.rint(ends).astype(int).clip(0, len(self.overlap.b) - 1)
        theirs = Maps(self.overlap.pictures_of_b(range(first, last + 1)), self.overlap.mask).rows
        self.line = by_pictures(
            self._maps_of_a(numbers).rows, theirs, numbers, first, self.line, reach, speeds
        )
        if not self.on_screen and len(shared := self._within(numbers)):
            chosen = shared[np.unique(np.linspace(0, len(shared) - 1, REFINED_ON).astype(int))]
            self.overlap = self.overlap.refined(chosen, self._partners(chosen))
        self._placed = {number: each for number, each in self._placed.items() if number == int(self.line.a)}
        self.line = by_pictures(
            self._maps_of_a(numbers).rows, theirs, numbers, first, self.line, reach, speeds
        )

    def _overlap_at(self, number: int) -> Overlap:
        if self.on_screen and number not in self._placed:
            nearest = min(self._placed, key=lambda placed: abs(placed - number), default=None)
            start = self.overlap if nearest is None else self._placed[nearest]
            self._placed[number] = start.refined([number], self._partners(np.array([number])))
        return self._placed[number] if self.on_screen else self.overlap

    def _maps_of_a(self, numbers: Numbers) -> Maps:
        if not self.on_screen:
            return Maps(self.overlap.pictures_of_a(numbers), self.overlap.mask)
        known = min(self._placed, key=lambda placed: np.abs(numbers - placed).min(), default=self.line.a)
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
        verdicts, agreements = judge_steps(ours, theirs, trusts_a=not self.on_screen)
        alike, frames = likeness(ours, theirs), list(zip(numbers.tolist(), partners.tolist(), strict=True))
        for verdict, run in groupby(range(len(verdicts)), verdicts.tolist().__getitem__):
            if verdict == Verdict.STILL:
                rows = list(run)
                same = self._has_same_detail(*frames[rows[len(rows) // 2]])
                verdicts[rows], agreements[rows] = (
                    Verdict.BLANK if same is None else Verdict.STILL,
                    bool(same),
                )
        return [
            Step(
                frames[row],
                frames[row + 1],
                Verdict(verdict),
                float(agreements[row]),
                float(alike[row : row + 2].min()),
            )
            for row, verdict in enumerate(verdicts)
        ]

    def _has_same_detail(self, ours: int, theirs: int) -> bool | None:
        overlap = self._overlap_at(ours)
        finer = Overlap.of(overlap.a, overlap.b, overlap.a_to_b, DETAIL_PIXELS)
        if finer is None:
            return False
        return has_same_detail(finer.pictures_of_a([ours])[0], finer.pictures_of_b([theirs])[0], finer.mask)


def _mean_agreement(steps: list[Step]) -> float:
    shown = [step.agreement for step in steps if step.verdict != Verdict.BLANK]
    return float(np.mean(shown)) if shown else 1.0
