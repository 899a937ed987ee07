"""Writing H.264 files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..core.files import atomic
from .audio import Samples
from .frames import Picture

TICK = Fraction(1, 120_000)  # divides the frame periods of the NTSC and the whole rates
SOUND_RATE = 48_000
BT709 = 1
# Without `cpu-independent`, x264 encodes the same pictures differently from run to run on some CPUs.
DEFAULT_OPTIONS = {"crf": "18", "preset": "veryfast", "x264-params": "cpu-independent=1"}


class VideoWriter:
    """Encodes upright pictures at given times, and sound if a channel layout is given."""

    def __init__(
        self,
        container: av.container.OutputContainer,
        size: tuple[int, int],
        fps: float,
        layout: str | None,
        options: dict[str, str],
    ) -> None:
        self.container, self.scaler, self.samples = container, VideoReformatter(), 0
        self.stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        assert isinstance(self.stream, av.VideoStream)
        self.codec = self.stream.codec_context
        self.codec.width, self.codec.height = (side + side % 2 for side in size)  # 4:2:0 needs even sides
        self.codec.pix_fmt, self.codec.time_base = "yuv420p", TICK
        self.codec.colorspace, self.codec.color_range = BT709, ColorRange.MPEG
        self.sound = container.add_stream("aac", SOUND_RATE, layout=layout) if layout else None
        self._durations: dict[int | None, int] = {}

    def add_picture(self, picture: Picture, start_s: float, end_s: float) -> None:
        frame = self.scaler.reformat(
            av.VideoFrame.from_ndarray(picture, "rgb24"),
            self.codec.width,
            self.codec.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.pts, frame.time_base = round(start_s / TICK), TICK
        self._durations[frame.pts] = round(end_s / TICK) - frame.pts
        self._encode(frame)

    def add_sound(self, samples: Samples) -> None:
        assert self.sound is not None
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", self.sound.layout.name)
        frame.sample_rate, frame.pts, frame.time_base = SOUND_RATE, self.samples, Fraction(1, SOUND_RATE)
        self.samples += samples.shape[1]
        self.container.mux(self.sound.encode(frame))

    def _encode(self, frame: av.VideoFrame | None) -> None:
        assert isinstance(self.stream, av.VideoStream)
        for packet in self.stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self.container.mux(packet)

    def flush(self) -> None:
        self._encode(None)
        if self.sound:
            self.container.mux(self.sound.encode(None))


@contextmanager
def open_writer(
    path: Path, size: tuple[int, int], fps: float, layout: str | None = None, **options: str
) -> Iterator[VideoWriter]:
    """A writer whose MP4 file appears at `path` once it is whole. `options` go to x264."""
    with atomic(path) as scratch, av.open(f"file:{scratch}", "w", "mp4") as container:
        writer = VideoWriter(container, size, fps, layout, DEFAULT_OPTIONS | options)
        yield writer
        writer.flush()


def write_video(path: Path, pictures: Iterable[Picture], fps: float, **options: str) -> Path:
    """Write pictures of one size at a constant rate."""
    remaining = iter(pictures)
    first = next(remaining)
    with open_writer(path, (first.shape[1], first.shape[0]), fps, None, **options) as writer:
        writer.add_picture(first, 0, 1 / fps)
        for index, picture in enumerate(remaining, 1):
            writer.add_picture(picture, index / fps, (index + 1) / fps)
    return path
