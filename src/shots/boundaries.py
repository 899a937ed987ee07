"""From the detector's scores to shot boundaries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

LIKELY = 0.5  # a score from which a frame is a cut, or inside a gradual transition
SURE_GRADUAL = 0.8  # a gradual transition must reach this score on some frame
SHORTEST_SHOT = 3  # frames; anything shorter is a flash, or part of a transition


@dataclass(frozen=True, slots=True)
class FrameLabel:
    """A frame's place among the shots.

    Attributes:
        starts: the first frame of a new shot, if this frame is the first clean one of that shot.
        clean: whether the frame is outside every gradual transition.
    """

    starts: int | None
    clean: bool


@dataclass
class _Transition:
    first: int
    last: int
    cut: int = 0
    cut_score: float = 0.0
    gradual_score: float = 0.0
    gradual_frames: int = 0

    def boundary(self) -> int | None:
        if self.cut_score >= LIKELY and self.gradual_frames < 2 * SHORTEST_SHOT:
            return self.cut
        sure = self.cut_score >= LIKELY or (
            self.gradual_score >= SURE_GRADUAL and self.gradual_frames >= SHORTEST_SHOT
        )
        return (self.first + self.last + 1) // 2 if sure else None


def label_frames(scores: Iterable[tuple[float, float, bool]]) -> Iterator[FrameLabel]:
    """A label for each frame. Of several shots, each has `SHORTEST_SHOT` clean frames in a row.

    A gradual transition gives one boundary, at its middle. A fade takes in the blank frames that follow
    it. A fade at either end of the video gives no boundary.
    """
    transition: _Transition | None = None
    undecided, seen_picture = 0, False  # undecided frames are clean if enough clean ones follow
    steady = 0
    for index, (cut, gradual, blank) in enumerate(scores):
        changing = gradual >= LIKELY or (blank and transition is not None and transition.gradual_frames > 0)
        if changing or cut >= LIKELY:
            yield from [FrameLabel(None, False)] * undecided
            undecided = 0
            transition = transition or _Transition(index, index)
            transition.last = index
            transition.gradual_frames += changing
            transition.gradual_score = max(transition.gradual_score, gradual)
            if cut > transition.cut_score:
                transition.cut, transition.cut_score = index, cut
        if changing:
            yield FrameLabel(None, False)
        elif transition is None:
            steady, seen_picture = steady + 1, seen_picture or not blank
            yield FrameLabel(None, True)
        elif (undecided := undecided + 1) == SHORTEST_SHOT:
            opening = steady < SHORTEST_SHOT or (not seen_picture and transition.gradual_frames > 0)
            yield FrameLabel(None if opening else transition.boundary(), True)
            yield from [FrameLabel(None, True)] * (undecided - 1)
            steady, seen_picture = steady + undecided, seen_picture or not blank
            transition, undecided = None, 0
    yield from [FrameLabel(None, False)] * undecided
