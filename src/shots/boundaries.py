"""From the detector's scores to shot boundaries."""

from collections.abc import Iterable
from dataclasses import dataclass

LIKELY = 0.5  # a score from which a frame is a cut, or inside a gradual transition
SURE_GRADUAL = 0.8  # a gradual transition must reach this score on some frame
SHORTEST_SHOT = 3  # frames; anything shorter is a flash, or part of a transition

Score = tuple[
    float, float, bool
]  # how likely a cut before a frame is, how likely a gradual change, and "blank"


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

    def extend(self, index: int, cut: float, gradual: float, changing: bool) -> None:
        self.last = index
        self.gradual_frames += changing
        self.gradual_score = max(self.gradual_score, gradual)
        if cut > self.cut_score:
            self.cut, self.cut_score = index, cut

    def boundary(self) -> int | None:
        if self.cut_score >= LIKELY and self.gradual_frames < 2 * SHORTEST_SHOT:
            return self.cut
        sure = self.cut_score >= LIKELY or (
            self.gradual_score >= SURE_GRADUAL and self.gradual_frames >= SHORTEST_SHOT
        )
        return (self.first + self.last + 1) // 2 if sure else None


class FrameLabeller:
    """Scores in, a label for each out. Of several shots, each has `SHORTEST_SHOT` clean frames in a row.

    A gradual transition gives one boundary, at its middle. A fade takes in the blank frames that follow
    it. A fade at either end of the video gives no boundary.
    """

    def __init__(self) -> None:
        self._transition: _Transition | None = None
        self._index = -1
        self._undecided = 0  # frames after a transition, which are clean if enough clean ones follow
        self._clean = 0
        self._seen_picture = False

    def add(self, score: Score) -> list[FrameLabel]:
        cut, gradual, blank = score
        self._index += 1
        in_fade = blank and self._transition is not None and self._transition.gradual_frames > 0
        changing = gradual >= LIKELY or in_fade
        labels = []
        if changing or cut >= LIKELY:
            labels = self.finish()
            self._transition = self._transition or _Transition(self._index, self._index)
            self._transition.extend(self._index, cut, gradual, changing)
        if changing:
            return [*labels, FrameLabel(None, False)]
        if self._transition is None:
            return self._clean_frames(1, None, blank)
        self._undecided += 1
        if self._undecided < SHORTEST_SHOT:
            return labels
        opening_fade = not self._seen_picture and self._transition.gradual_frames > 0
        starts = None if opening_fade or self._clean < SHORTEST_SHOT else self._transition.boundary()
        self._transition, self._undecided = None, 0
        return self._clean_frames(SHORTEST_SHOT, starts, blank)

    def finish(self) -> list[FrameLabel]:
        """The frames that are still undecided, which count as part of their transition."""
        undecided, self._undecided = self._undecided, 0
        return [FrameLabel(None, False)] * undecided

    def _clean_frames(self, count: int, starts: int | None, blank: bool) -> list[FrameLabel]:
        self._clean += count
        self._seen_picture |= not blank
        return [FrameLabel(starts, True)] + [FrameLabel(None, True)] * (count - 1)


def label_frames(scores: Iterable[Score]) -> list[FrameLabel]:
    """The labels of a whole video."""
    labeller = FrameLabeller()
    return [label for score in scores for label in labeller.add(score)] + labeller.finish()
