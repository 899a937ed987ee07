"""A video's sampled frames as unit vectors, kept at a byte per dimension."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..core.spans import Span
from ..video.sampling import SAMPLES_PER_S

Codes = NDArray[np.int8]

BLANK = "every sampled frame is black or flat, so it can match nothing"


def to_codes(vectors: NDArray[np.floating]) -> Codes:
    """Quantise vectors to a byte per value. Each is scaled to fill the bytes, so only its direction is kept."""
    largest = np.abs(vectors).max(-1, keepdims=True, initial=1e-12)
    codes: Codes = np.rint(vectors * (127 / largest)).astype(np.int8)
    return codes


def from_codes(codes: Codes) -> NDArray[np.float32]:
    vectors = codes.astype(np.float32)
    vectors /= np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(min=1)[..., None]
    return vectors


def unmarked_runs(marks: NDArray[np.bool_]) -> list[range]:
    edges = np.flatnonzero(np.diff(np.r_[True, marks, True])).reshape(-1, 2)
    return [range(start, stop) for start, stop in edges.tolist()]


def probe_type(width: int) -> np.dtype[np.void]:
    """The type of a row of `FrameFeatures.probes`, as a library stores it."""
    return np.dtype([("sample", "<i4"), ("window", "<f4", (4, 2)), ("code", "i1", (width,))])


@dataclass(frozen=True)
class FrameFeatures:
    """A video's features, as `codes` (samples, views, width). Sample n begins at n / `SAMPLES_PER_S` seconds."""

    codes: Codes
    duration_s: float
    probes: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, probe_type(0)))

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        return from_codes(self.codes)

    @cached_property
    def shown(self) -> NDArray[np.bool_]:
        """(samples,): false where the frame is blank."""
        return np.asarray(self.codes[:, 0].any(1))

    def blank_spans(self) -> list[Span]:
        return [Span(*self.span_s(run[0], run[-1])) for run in unmarked_runs(self.shown)]

    def span_s(self, first: int, last: int) -> tuple[float, float]:
        """The time that samples `first` to `last`, inclusive, stand for."""
        return int(first) / SAMPLES_PER_S, self.duration_s if last == len(self.codes) - 1 else (
            int(last) + 1
        ) / SAMPLES_PER_S
