"""One sequential pass over a local video file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
from av.stream import Disposition

from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import file_digest
from ..core.limits import DURATION_S, PICTURE_PIXELS
from .frames import Display, Frame
from .truncation import is_truncated

# FFmpeg also "decodes" text files and lists of other files.
NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "imf", "sdp"}
RESTARTING_CLOCKS = {"mpegts", "mpeg"}  # recordings that were joined keep their own timestamps
DECLARED_DURATIONS = {"mxf", "rm"}  # `is_truncated` knows no byte count for these
REMUX = "Get a whole copy, or keep what is there with `ffmpeg -i FILE -c copy NEW.mkv`."

SoundSink = Callable[[av.AudioFrame, float], None]


@dataclass(frozen=True)
class VideoInfo:
    """`width` and `height` are as displayed. `fps` is the nominal rate, or the mean of a variable one."""

    duration_s: float
    frames: int
    width: int
    height: int
    fps: float

    @classmethod
    def from_numbers(cls, numbers: list[float]) -> Self:
        duration_s, frames, width, height, fps = numbers
        return cls(duration_s, int(frames), int(width), int(height), fps)


def video_digest(path: Path) -> str:
    """The `file_digest` of a video. One that is bad or past a limit is refused before its bytes are read."""
    with VideoReader(path):
        return file_digest(path)


def _check_file(path: Path) -> None:
    if not path.is_file():
        cause = "not a file" if path.exists() else "no such file"
        raise ShotlabError(f"{path}: {cause}. Give the path of a local video file.")
    if not path.stat().st_size:
        raise ShotlabError(f"{path}: the file is empty. Copy it again.")


class VideoReader:
    """Decodes the file that was named and nothing else: no URL, and no file that it refers to.

    Args:
        rough: skip deblocking on frames that no other frame depends on. It does not show once scaled down.

    Attributes:
        expected_s: the duration that the container states, if any. It may be wrong.
        info: what was really decoded; set when `frames` is exhausted.
    """

    info: VideoInfo

    def __init__(self, path: Path, rough: bool = False) -> None:
        _check_file(path)
        self.path, self.rough = path, rough
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            try:
                options = {"protocol_whitelist": "none"}
                self.container = av.open(file, "r", container_options=options, metadata_errors="replace")
            except (av.FFmpegError, OSError):
                raise self._not_video() from None
            stack.enter_context(self.container)
            self.stream = self._choose_stream()
            self.sound = self.container.streams.audio[0] if self.container.streams.audio else None
            self.expected_s = self.container.duration / av.time_base if self.container.duration else None
            self._check_limits()
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _not_video(self) -> ShotlabError:
        return ShotlabError(
            f"{self.path}: not a video, or truncated before its index. Give a whole video file; "
            "playlists are not followed."
        )

    def _choose_stream(self) -> av.VideoStream:
        if (kind := self.container.format.name) in NOT_VIDEO:
            raise self._not_video()
        if kind.endswith(("_pipe", "image2")) and self.path.suffix.lower() not in (".mjpeg", ".mjpg"):
            raise ShotlabError(f"{self.path}: a still picture, not a video. Give a video file.")
        with self.path.open("rb") as file:
            if is_truncated(file, self.path.stat().st_size, self.container.format.name):
                raise ShotlabError(f"{self.path}: the file is truncated. {REMUX}")
        streams = [s for s in self.container.streams.video if not s.disposition & Disposition.attached_pic]
        if not streams:
            held = "only audio" if self.container.streams.audio else "no video stream"
            raise ShotlabError(f"{self.path}: holds {held}. Give a file with moving pictures.")
        best = self.container.streams.best("video")
        stream = next((stream for stream in streams if stream is best), streams[0])
        if stream.codec_context is None:
            raise ShotlabError(f"{self.path}: FFmpeg has no decoder for its video. Convert it to H.264.")
        stream.thread_type = "AUTO"
        stream.codec_context.options = {
            "flags": "+unaligned",  # or a crop on the left is not applied
            "skip_loop_filter": "noref" if self.rough else "default",
        }
        return stream

    def _check_limits(self) -> None:
        self._check_size(self.stream.codec_context.width, self.stream.codec_context.height)
        if self.container.format.name not in RESTARTING_CLOCKS:
            self._check_time(self.expected_s or 0)

    def _check_size(self, width: int, height: int) -> None:
        if width * height > PICTURE_PIXELS:
            raise ShotlabError(
                f"{self.path}: {width}x{height} is past the limit of 8192x8192. Scale it down."
            )

    def _check_time(self, time_s: float) -> None:
        if time_s > DURATION_S:
            raise ShotlabError(f"{self.path}: longer than the limit of {DURATION_S // 3600} hours. Split it.")

    def frames(self, on_sound: SoundSink | None = None) -> Iterator[Frame]:
        """Every frame, in the order shown.

        Args:
            on_sound: gets each piece of the first audio stream and its time on the frames' clock.
        """
        rate = float(self.stream.guessed_rate or self.stream.average_rate or 25)
        restarts = self.container.format.name in RESTARTING_CLOCKS
        by_dts = self.container.format.name == "avi"  # it stores no presentation times
        unit_s = float(self.stream.time_base or 0)
        clock, sound_clock = Clock(restarts), Clock(restarts)
        display, index, early_sound = None, 0, []
        for raw in self._decode(with_sound=on_sound is not None):
            if isinstance(raw, av.AudioFrame):
                early_sound.append((raw, sound_clock.advance(raw.time, raw.samples / raw.sample_rate)))
            else:
                stamp = raw.dts if by_dts else raw.pts
                time_s = clock.advance(
                    None if stamp is None else stamp * unit_s, raw.duration * unit_s or 1 / rate
                )
                self._check_size(raw.width, raw.height)
                self._check_time(time_s)
                display = display or Display(raw, float(self.stream.sample_aspect_ratio or 1))
                yield Frame(index, round(time_s, 6), raw, display)
                index += 1
            if on_sound and display:
                for piece, time_s in early_sound:
                    on_sound(piece, time_s + sound_clock.origin_s - clock.origin_s)
                early_sound.clear()
        if display is None:
            raise ShotlabError(f"{self.path}: no frame could be decoded. The file is damaged or truncated.")
        duration_s = round(max(clock.end_s, self._repeated_until_s - clock.origin_s), 6)
        mean_rate = index / duration_s
        fps = rate if abs(mean_rate / rate - 1) < 0.02 or self._repeated_until_s else mean_rate
        self.info = VideoInfo(duration_s, index, display.width, display.height, fps)

    def _decode(self, with_sound: bool) -> Iterator[av.VideoFrame | av.AudioFrame]:
        wanted = (
            [self.stream, self.sound]
            if with_sound and self.sound and self.sound.codec_context
            else [self.stream]
        )
        damaged, read_s, self._repeated_until_s = 0, 0.0, 0.0
        try:
            for packet in self.container.demux():
                stamp = packet.pts if packet.pts is not None else packet.dts
                end_s = (
                    0.0 if stamp is None else float(stamp + (packet.duration or 0)) * float(packet.time_base)
                )
                read_s = max(read_s, end_s)
                if packet.stream not in wanted:
                    continue
                if not packet.size and stamp is not None:  # Theora's "show the last frame again"
                    self._repeated_until_s = end_s
                    continue
                try:
                    yield from packet.decode()  # type: ignore[misc]
                except av.FFmpegError:
                    damaged += 1
        except av.FFmpegError as error:
            raise ShotlabError(
                f"{self.path}: damaged or truncated at {read_s:.1f} s ({error.strerror}). {REMUX}"
            ) from None
        if self.container.format.name in DECLARED_DURATIONS and read_s < (self.expected_s or 0) - 1:
            raise ShotlabError(f"{self.path}: truncated at {read_s:.1f} of {self.expected_s:.1f} s. {REMUX}")
        if damaged:
            messages.print(f"warning: {self.path}: skipped {damaged} damaged packet(s).")


class Clock:
    """Turns a stream's timestamps into times that start at zero and always rise."""

    def __init__(self, restarts: bool) -> None:
        self.longest_gap_s = 10 if restarts else float("inf")
        self.origin_s = 0.0  # the timestamp that time zero has
        self.last_s, self.end_s = -1.0, 0.0

    def advance(self, stamp_s: float | None, duration_s: float) -> float:
        time_s = self.end_s
        if stamp_s is not None:
            gap_s = stamp_s - self.origin_s - self.last_s
            if self.last_s < 0 or not -0.5 < gap_s < self.longest_gap_s:
                self.origin_s = stamp_s - self.end_s
            time_s = max(stamp_s - self.origin_s, self.last_s + 1e-3)
        self.last_s, self.end_s = time_s, time_s + duration_s
        return time_s
