"""What decoding a video tells about it."""

import json
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from ..core.cache.archives import Arrays
from ..core.spans import Span


@dataclass(frozen=True)
class VideoInfo:
    """A video's length, size as displayed, and rate. `fps` is the nominal rate, or the mean of a variable one.

    Attributes:
        damage: a stretch lies past `duration_s` if the file is cut short.
        timecode: of the first frame, if the file states one.
    """

    duration_s: float
    frames: int
    width: int
    height: int
    fps: float
    damage: tuple[Span, ...] = ()
    timecode: str | None = None
    has_sound: bool = False

    def as_arrays(self) -> Arrays:
        return {"info": np.array(json.dumps(asdict(self)))}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        values = json.loads(arrays["info"].item())
        return cls(**values | {"damage": tuple(Span(**each) for each in values["damage"])})
