"""The one class for an interval of time."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Span:
    """Seconds of a video, from its first frame shown. The end is exclusive."""

    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s


def total_s(spans: Iterable[Span]) -> float:
    return sum(span.length_s for span in spans)
