"""From the detector's scores to shot boundaries. Frames here are those that the detector looked at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

DEFAULT_SENSITIVITY = 0.5
SURE_ODDS = 9  # a gradual transition must, on some frame, reach this many times the odds that a cut needs
SHORTEST_SHOT = 3  # frames; anything shorter is a flash, or part of a transition
LONG_BLANK_S = 1.0  # so much black or white is a shot, and no longer part of a fade
USUAL_RATE = 25

# How likely a cut before a frame is, how likely a gradual change, and whether the frame is blank.
Score = tuple[float, float, bool]
# `blends.halfway`, for the frames from one to before another.
Halfway = Callable[[int, int, bool], tuple[int, str] | None]


@dataclass(frozen=True, slots=True)
class Transition:
    """A change of shot, which takes the frames from `first` to before `end`. The new shot begins at `start`."""

    start: int
    first: int
    end: int
    kind: str
    score: float


@dataclass(frozen=True, slots=True)
class FrameLabel:
    """A frame's place among the shots.

    Attributes:
        after: the transition into a new shot, if this frame is the first clean one of that shot.
        clean: whether the frame is outside every gradual transition.
    """

    after: Transition | None
    clean: bool


@dataclass
class _Change:
    """A run of frames that may turn out to be a transition."""

    first: int
    end: int
    cut: int = 0
    cut_score: float = 0.0
    gradual_score: float = 0.0
    gradual_frames: int = 0
    # Its frames that are blank, or its first one if that follows such.
    blank: list[int] = field(default_factory=list)

    def extend(self, index: int, cut: float, gradual: float, changing: bool) -> None:
        self.end = index + 1
        self.gradual_frames += changing
        self.gradual_score = max(self.gradual_score, gradual)
        if cut > self.cut_score:
            self.cut, self.cut_score = index, cut

    def transition(self, likely: float, sure: float, halfway: Halfway) -> Transition | None:
        has_cut = self.cut_score >= likely
        least_frames = 2 * SHORTEST_SHOT if has_cut else SHORTEST_SHOT
        is_gradual = self.cut_score < sure <= self.gradual_score and self.gradual_frames >= least_frames
        if is_gradual and (found := halfway(self.first, self.end, bool(self.blank))):
            start, kind = found
            start = (self.blank[0] + self.blank[-1] + 1) // 2 if self.blank else start
            start = min(max(start, self.first), self.end)
            return Transition(start, self.first, self.end, kind, self.gradual_score)
        return Transition(self.cut, self.cut, self.cut, "cut", self.cut_score) if has_cut else None


class FrameLabeller:
    """Turns each frame's score into a label. Of several shots, each has `SHORTEST_SHOT` clean frames in a row.

    A dissolve gives one boundary at its middle, and a fade one at the middle of its blank frames. Those belong to
    it, unless they are a shot. A fade at the start of the video gives no boundary.
    """

    def __init__(self, sensitivity: float, halfway: Halfway) -> None:
        self._halfway = halfway
        self._likely = 1 - sensitivity
        self._sure = SURE_ODDS * self._likely / (SURE_ODDS * self._likely + sensitivity)
        self._change: _Change | None = None
        self._index = -1
        self._undecided = 0  # frames after a change, which are clean if enough clean ones follow
        self._clean = 0
        self._seen_picture = False
        self._blank_since: tuple[int, float] | None = None  # a frame and its time

    def add(self, score: Score, time_s: float) -> list[FrameLabel]:
        cut, gradual, blank = score
        self._index += 1
        was_blank, is_cut = self._blank_since is not None, cut >= self._likely
        if is_cut or not (blank and was_blank):
            self._blank_since = (self._index, time_s) if blank else None
        if self._blank_since and time_s - self._blank_since[1] >= LONG_BLANK_S:
            return self._steady(blank, until=self._blank_since[0])
        in_fade = blank and self._change is not None and self._change.gradual_frames > 0
        changing = gradual >= self._likely or in_fade
        if not (changing or is_cut):
            return self._steady(blank)
        labels = self.finish()
        self._change = self._change or _Change(self._index, self._index)
        self._change.extend(self._index, cut, gradual, changing)
        if blank or (was_blank and not self._change.blank):
            self._change.blank.append(self._index)
        return labels + ([FrameLabel(None, False)] if changing else self._steady(blank))

    def finish(self) -> list[FrameLabel]:
        """Label the frames that are still undecided, as part of their transition."""
        undecided, self._undecided = self._undecided, 0
        return [FrameLabel(None, False)] * undecided

    def _steady(self, blank: bool, until: int | None = None) -> list[FrameLabel]:
        """Take a frame outside any gradual change, and return the labels now known. An open change ends by `until`."""
        if (change := self._change) is None:
            return self._clean_frames(1, None, blank)
        self._undecided += 1
        if self._undecided < SHORTEST_SHOT:
            return []
        self._change, self._undecided = None, 0
        change.end = max(min(change.end, until or change.end), change.first + 1)
        transition = change.transition(self._likely, self._sure, self._halfway)
        is_opening_fade = transition and transition.kind != "cut" and not self._seen_picture
        if is_opening_fade or self._clean < SHORTEST_SHOT:
            transition = None
        return self._clean_frames(SHORTEST_SHOT, transition, blank)

    def _clean_frames(self, count: int, after: Transition | None, blank: bool) -> list[FrameLabel]:
        self._clean += count
        self._seen_picture |= not blank
        return [FrameLabel(after, True)] + [FrameLabel(None, True)] * (count - 1)


def label_frames(scores: Iterable[Score], sensitivity: float = DEFAULT_SENSITIVITY) -> list[FrameLabel]:
    """The labels of a whole video, at the usual frame rate and by the scores alone."""
    labeller = FrameLabeller(sensitivity, lambda first, end, _: ((first + end) // 2, "dissolve"))
    labels = [label for n, score in enumerate(scores) for label in labeller.add(score, n / USUAL_RATE)]
    return labels + labeller.finish()
