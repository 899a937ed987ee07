"""Scoring a stream of thumbnails with the shot detector's net."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Values
from ..nets.transition_numpy import NET_REACH, Weights, run_net
from .cues import REACH, transition_cues

BLOCK = 96  # frames scored at a time
BLANK_SPREAD = 2.5  # of 255: a thumbnail that varies less shows nothing

Thumbnail = NDArray[np.uint8]


def shipped_weights() -> dict[str, Values]:
    """The weights in the package. docs/shots.md gives the command that remakes them."""
    with (files(__package__) / "shot_detector.npz").open("rb") as file, np.load(file) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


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
