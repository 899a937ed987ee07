"""Finding cuts, dissolves and fades in a stream of frames, in NumPy."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from .transition_cues import REACH, Values, transition_cues

DILATIONS = (1, 1, 2, 4, 8, 8)
NET_REACH = sum(DILATIONS)
BLOCK = 96  # frames scored at a time
SHORTEST_SHOT = 3  # frames; anything shorter is a flash, or part of a transition
BLANK_SPREAD = 2.5  # of 255: a thumbnail that varies less shows nothing

Weights = Mapping[str, Values]  # the state of a `TransitionNet`
Thumbnail = NDArray[np.uint8]


def shipped_weights() -> dict[str, Values]:
    """The weights in the package. docs/shots.md gives the command that remakes them."""
    with (files(__package__) / "shot_detector.npz").open("rb") as file, np.load(file) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def run_net(weights: Weights, cues: Values) -> Values:
    """(frames + 2 * NET_REACH, width) -> probabilities (frames, 2): a cut before it, a gradual change."""

    def convolve(name: str, state: Values, step: int) -> Values:
        kernel = weights[f"{name}.weight"].transpose(2, 1, 0).copy()
        count = len(state) - step * (len(kernel) - 1)
        total: Values = weights[f"{name}.bias"]
        for number, tap in enumerate(kernel):
            total = total + state[number * step : number * step + count] @ tap
        return total

    state = convolve("first", cues, 1).clip(min=0)
    for number, step in enumerate(DILATIONS):
        state = state[step:-step] + convolve(f"layers.{number}", state, step).clip(min=0)
    probabilities: Values = (1 + np.tanh(convolve("last", state, 1) / 2)) / 2
    return probabilities


def stream_cues(thumbnails: Iterable[Thumbnail]) -> Iterator[tuple[Values, NDArray[np.bool_]]]:
    """Blocks of cues and of "is blank", with `NET_REACH` rows of still picture added at each end."""

    def padded() -> Iterator[Thumbnail]:
        last = None
        for thumbnail in thumbnails:
            yield from [thumbnail] * (REACH + NET_REACH + 1 if last is None else 1)
            last = thumbnail
        if last is not None:
            yield from [last] * (REACH + NET_REACH)

    remaining = padded()
    held = list(islice(remaining, 2 * REACH))
    while fresh := list(islice(remaining, BLOCK)):
        held = held[-2 * REACH :] + fresh
        block = np.stack(held)
        green = block[REACH:-REACH, ..., 1]
        yield transition_cues(block), green.std((1, 2), dtype=np.float32) < BLANK_SPREAD


def frame_scores(weights: Weights, thumbnails: Iterable[Thumbnail]) -> Iterator[tuple[float, float, bool]]:
    """For each frame: how likely a cut before it is, how likely a gradual change, and whether it is blank."""
    cues, blank = None, np.zeros(0, dtype=bool)
    for more_cues, more_blank in stream_cues(thumbnails):
        cues = more_cues if cues is None else np.concatenate([cues[-2 * NET_REACH :], more_cues])
        blank = np.concatenate([blank[-2 * NET_REACH :], more_blank])
        if len(cues) > 2 * NET_REACH:
            cut, gradual = run_net(weights, cues).T.tolist()
            yield from zip(cut, gradual, blank[NET_REACH:-NET_REACH].tolist(), strict=True)


@dataclass(frozen=True, slots=True)
class Verdict:
    """What is known once a frame has been judged.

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
        if self.cut_score >= 0.5 and self.gradual_frames < 2 * SHORTEST_SHOT:
            return self.cut
        sure = self.cut_score >= 0.5 or (self.gradual_score >= 0.8 and self.gradual_frames >= SHORTEST_SHOT)
        return (self.first + self.last + 1) // 2 if sure else None


def judge(scores: Iterable[tuple[float, float, bool]]) -> Iterator[Verdict]:
    """A verdict for each frame. Of several shots, each has `SHORTEST_SHOT` clean frames in a row.

    A gradual transition gives one boundary, at its middle. A fade takes in the blank frames that follow
    it. A fade at either end of the video gives no boundary.
    """
    transition: _Transition | None = None
    undecided, seen_picture = 0, False  # undecided frames are clean if enough clean ones follow
    steady = 0
    for index, (cut, gradual, blank) in enumerate(scores):
        changing = gradual >= 0.5 or (blank and transition is not None and transition.gradual_frames > 0)
        if changing or cut >= 0.5:
            yield from [Verdict(None, False)] * undecided
            undecided = 0
            transition = transition or _Transition(index, index)
            transition.last = index
            transition.gradual_frames += changing
            transition.gradual_score = max(transition.gradual_score, gradual)
            if cut > transition.cut_score:
                transition.cut, transition.cut_score = index, cut
        if changing:
            yield Verdict(None, False)
        elif transition is None:
            steady, seen_picture = steady + 1, seen_picture or not blank
            yield Verdict(None, True)
        elif (undecided := undecided + 1) == SHORTEST_SHOT:
            opening = steady < SHORTEST_SHOT or (not seen_picture and transition.gradual_frames > 0)
            yield Verdict(None if opening else transition.boundary(), True)
            yield from [Verdict(None, True)] * (undecided - 1)
            steady, seen_picture = steady + undecided, seen_picture or not blank
            transition, undecided = None, 0
    yield from [Verdict(None, False)] * undecided
