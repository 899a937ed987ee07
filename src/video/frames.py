"""A decoded frame, and the pictures that it gives as a player would show them."""

from collections import defaultdict
from dataclasses import dataclass
from threading import get_ident

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

from .filters import HDR_TRANSFERS, UNSPECIFIED, deinterlaced, filter_graph, tone_mapped

Picture = NDArray[np.uint8]  # (height, width, 3), RGB
THUMBNAIL = (32, 18)  # width, height: all that the shot detector sees of a frame
# Averaging every row of a frame takes up to a third as long as decoding it. So every other row is dropped,
# again and again, while this many are left for each row of the result.
ROWS_AVERAGED = 5
HD_WIDTH, SD_HEIGHT = 1280, 576
LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


def fitted_size(width: int, height: int, longest: int, enlarge: bool = False) -> tuple[int, int]:
    """The same shape, with no side longer than `longest`. With `enlarge`, one side is just that long."""
    scale = longest / max(width, height, 0 if enlarge else longest)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def is_untagged_hd(frame: av.VideoFrame) -> bool:
    """Whether a frame is HD and states no colour matrix. Players read it as BT.709, and FFmpeg as BT.601."""
    is_jpeg = frame.format.name.startswith("yuvj")
    is_hd = frame.width >= HD_WIDTH or frame.height > SD_HEIGHT
    return frame.colorspace == UNSPECIFIED and is_hd and not (is_jpeg or frame.format.is_rgb)


class Display:
    """How a stream's frames are turned, stretched and coloured for showing. PyAV applies none of this.

    The first frame fixes `width` and `height`; later frames of another size are scaled to them.
    """

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        self.matrix: list[int] | None = np.frombuffer(bytes(matrix), np.int32).tolist() if matrix else None
        a, b, _, c, d = self.matrix[:5] if self.matrix else (1, 0, 0, 0, 1)
        self.transposed = abs(b) > abs(a)
        across, down = (c, b) if self.transposed else (a, d)
        self.flips = tuple(axis for axis, sign in enumerate((down, across)) if sign < 0)
        size = max(round(first.width * pixel_aspect), 1), first.height
        self.width, self.height = size[::-1] if self.transposed else size
        self._colour_matrix = Colorspace.ITU709 if is_untagged_hd(first) else None
        self._hdr = (first.color_trc, first.color_primaries) if first.color_trc in HDR_TRANSFERS else None
        # Setting these up costs more than using them. Each thread has its own.
        self._scalers: dict[tuple[int, int, str, int], VideoReformatter] = defaultdict(VideoReformatter)
        self._decimators: dict[tuple[int, int, str, int, int], Graph] = {}

    def can_render(self, raw: av.VideoFrame) -> bool:
        try:
            self._scaled(raw, *THUMBNAIL, "rgb24")
        except av.FFmpegError:
            return False
        return True

    def _decimated(self, raw: av.VideoFrame, height: int) -> av.VideoFrame:
        """The frame with rows dropped, to scale quicker to this height. Of an interlaced one, one field is left."""
        halvings = (raw.height // (ROWS_AVERAGED * height)).bit_length() - 1
        if raw.interlaced_frame:
            if height > raw.height // 2:
                return deinterlaced(raw)
            halvings = max(halvings, 1)
        if halvings < 1:
            return raw
        key = raw.width, raw.height, raw.format.name, halvings, get_ident()
        if (graph := self._decimators.get(key)) is None:
            fields = [("field", None)] * halvings  # copies no pixel
            graph = self._decimators[key] = filter_graph(raw, *fields)
        graph.vpush(raw)
        return graph.vpull()

    def _scaled(self, raw: av.VideoFrame, width: int, height: int, colours: str) -> Picture:
        scaled = self._scalers[width, height, colours, get_ident()].reformat(
            self._decimated(raw, height),
            width,
            height,
            colours,
            src_colorspace=self._colour_matrix if colours == "rgb24" else None,
            interpolation="AREA",
            threads=1,
        )
        picture: Picture = scaled.to_ndarray().astype(np.uint8, copy=False)
        return picture

    def render(self, raw: av.VideoFrame, width: int, height: int, colours: str = "rgb24") -> Picture:
        if self.transposed:
            width, height = height, width
        if self._hdr:
            picture = tone_mapped(self._scaled(raw, width, height, "rgb24"), *self._hdr)
            if colours == "gray":
                picture = (picture @ LUMA).round().astype(np.uint8)
        else:
            picture = self._scaled(raw, width, height, colours)
        if self.transposed:
            picture = picture.swapaxes(0, 1)
        return np.ascontiguousarray(np.flip(picture, self.flips) if self.flips else picture)


@dataclass(frozen=True, slots=True)
class Frame:
    """A decoded frame, which is shown from `time_s` until `end_s`, counted from the first frame shown.

    `thumbnail` is there if the reader was asked for thumbnails.
    """

    index: int
    time_s: float
    end_s: float
    raw: av.VideoFrame
    display: Display
    thumbnail: Picture | None

    def picture(self, width: int, height: int) -> Picture:
        """The whole frame, upright, stretched to this size."""
        return self.display.render(self.raw, width, height)

    def grey(self, width: int, height: int) -> NDArray[np.uint8]:
        """(height, width): `picture` without its colour, which is much quicker."""
        return self.display.render(self.raw, width, height, "gray")

    def fitted(self, longest: int) -> Picture:
        """The whole frame, upright and in its true shape, no larger than `longest` on either side."""
        return self.picture(*fitted_size(self.display.width, self.display.height, longest))


@dataclass(frozen=True, slots=True)
class Sound:
    """A piece of a sound track, and its time on the frames' clock."""

    time_s: float
    raw: av.AudioFrame
    track: int
