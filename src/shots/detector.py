"""Scoring a stream of thumbnails with the shot detector's net, a block at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.files import content_digest, file_digest
from ..core.vectors import Values
from ..nets.transition_numpy import NET_REACH, Weights, run_net
from ..video.frames import Picture
from .boundaries import Score
from .cues import FRAME_CUE_WIDTH, REACH, changes_for_good, transition_cues

FRAMES_AT_ONCE = 96  # frames scored at a time
BLANK_SPREAD = 2.5  # of 255: a thumbnail that varies less shows nothing

Block = tuple[Values, NDArray[np.bool_]]  # each frame's cues, and whether it is blank


@cache
def shipped_weights() -> Weights:
    """The weights in the package. docs/shots.md gives the command that remakes them."""
    with (files(__package__) / "shot_detector.npz").open("rb") as file, np.load(file) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


@dataclass(frozen=True)
class ShotNet:
    """The detector's net. `run` has the arguments and results of `run_net`; `key` is all that those depend on."""

    key: object
    run: Callable[[Values], Values]

    @classmethod
    def shipped(cls) -> Self:
        weights = shipped_weights()
        digests = {name: content_digest(array.tobytes()) for name, array in weights.items()}
        return cls(digests, partial(run_net, weights))

    @classmethod
    def trained(cls, checkpoint: Path) -> Self:
        import torch

        from ..nets.checkpoint import load_net

        net, card = load_net(checkpoint, "shots")
        (width,) = card.net["shapes"]["cues"]

        @torch.inference_mode()
        def run(cues: Values) -> Values:
            probabilities: Values = net(torch.from_numpy(cues).float()[None, :, :width])[0].sigmoid().numpy()
            return probabilities

        # The net's code may change while its weights do not, so its answer to fixed cues is part of the key.
        probe = np.random.default_rng(0).random((3 * NET_REACH, FRAME_CUE_WIDTH), np.float32)
        return cls((file_digest(checkpoint), content_digest(run(probe).tobytes())), run)


class CueStream:
    """Turns thumbnails into blocks of cues. `NET_REACH` rows of still picture are added at each end."""

    def __init__(self) -> None:
        self._held: list[Picture] = []

    def add(self, thumbnail: Picture) -> Block | None:
        self._held += [thumbnail] * (1 if self._held else 1 + REACH + NET_REACH)
        return self._block() if len(self._held) >= FRAMES_AT_ONCE + 2 * REACH else None

    def finish(self) -> Block:
        self._held += self._held[-1:] * (REACH + NET_REACH)
        return self._block()

    def _block(self) -> Block:
        thumbnails, self._held = np.stack(self._held), self._held[-2 * REACH :]
        green = thumbnails[REACH:-REACH, ..., 1]
        return transition_cues(thumbnails), green.std((1, 2), dtype=np.float32) < BLANK_SPREAD


def all_cues(thumbnails: Iterable[Picture]) -> Block:
    """The blocks of a whole video, joined."""
    stream = CueStream()
    cues, blank = zip(*filter(None, map(stream.add, thumbnails)), stream.finish(), strict=True)
    return np.concatenate(cues), np.concatenate(blank)


class FrameScorer:
    """Gives each thumbnail a score. The net looks ahead, so scores come late, and in blocks."""

    def __init__(self, net: ShotNet) -> None:
        self._net, self._stream = net, CueStream()
        self._earlier: Block | None = None

    def add(self, thumbnail: Picture) -> list[Score]:
        block = self._stream.add(thumbnail)
        return self._score(*block) if block else []

    def finish(self) -> list[Score]:
        return self._score(*self._stream.finish())

    def _score(self, cues: Values, blank: NDArray[np.bool_]) -> list[Score]:
        if self._earlier:
            cues, blank = np.concatenate([self._earlier[0], cues]), np.concatenate([self._earlier[1], blank])
        self._earlier = cues[-2 * NET_REACH :], blank[-2 * NET_REACH :]
        if len(cues) <= 2 * NET_REACH:
            return []
        cut, gradual = self._net.run(cues).T
        own = slice(NET_REACH, -NET_REACH)
        # Flat pictures have none of the detail that the net judges by.
        cut = np.maximum(cut, (blank & np.roll(blank, 1) & changes_for_good(cues))[own])
        return list(zip(cut.tolist(), gradual.tolist(), blank[own].tolist(), strict=True))
