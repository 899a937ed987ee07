"""A decoded frame, and the pictures that it gives as a player would show them."""

import threading
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

Picture = NDArray[np.uint8]  # (height, width, 3), RGB


class Display:
    """How a stream's frames are turned and stretched for showing. PyAV reports this but does not apply it.

    The first frame fixes `width` and `height`; later frames of another size are scaled to them.
    """

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.transposed = abs(b) > abs(a)
        across, down = (c, b) if self.transposed else (a, d)
        self.flips = tuple(axis for axis, sign in enumerate((down, across)) if sign < 0)
        size = max(round(first.width * pixel_aspect), 1), first.height
        self.width, self.height = size[::-1] if self.transposed else size
        self._scalers: dict[tuple[int, int, int], VideoReformatter] = {}

    def fit(self, longest: int, enlarge: bool = False) -> tuple[int, int]:
        """The width and height at which the longer side is `longest`, or less if the video is smaller."""
        scale = longest / max(self.width, self.height, 0 if enlarge else longest)
        return max(round(self.width * scale), 1), max(round(self.height * scale), 1)

    def render(self, raw: av.VideoFrame, width: int, height: int) -> Picture:
        if self.transposed:
            width, height = height, width
        key = width, height, threading.get_ident()  # setting a scaler up costs more than using it
        if key not in self._scalers:
            self._scalers[key] = VideoReformatter()
        scaled = self._scalers[key].reformat(raw, width, height, "rgb24", interpolation="AREA", threads=1)
        picture: Picture = scaled.to_ndarray().astype(np.uint8, copy=False)
        if self.transposed:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(np.flip(picture, self.flips) if self.flips else picture)


@dataclass(frozen=True, slots=True)
class Frame:
    """`time_s` is the presentation time, counted from the first frame shown."""

    index: int
    time_s: float
    raw: av.VideoFrame
    display: Display

    def picture(self, width: int, height: int) -> Picture:
        """The whole frame, upright, stretched to this size."""
        return self.display.render(self.raw, width, height)

    def fitted(self, longest: int) -> Picture:
        """The whole frame, upright and in its true shape, no larger than `longest` on either side."""
        return self.picture(*self.display.fit(longest))


THUMBNAIL = (32, 18)  # width, height
