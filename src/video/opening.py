"""Opening a local video file, and refusing what is no video, is truncated or is past a limit."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import av
from av.stream import Disposition

from ..core.errors import ShotlabError
from ..core.limits import DURATION_S, PICTURE_PIXELS
from .truncation import is_truncated

# FFmpeg also "decodes" text files and lists of other files.
NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "imf", "sdp"}
RESTARTING_CLOCKS = {"mpegts", "mpeg"}  # recordings that were joined keep their own timestamps
REMUX = "Get a whole copy, or keep what is there with `ffmpeg -i FILE -c copy NEW.mkv`."


def check_file(path: Path) -> None:
    if path.is_dir():
        os.scandir(path).close()  # for a folder that cannot be read, this raises the cause
    if not path.is_file():
        cause = "not a file" if path.exists() else "no such file"
        raise ShotlabError(f"{path}: {cause}. Give the path of a local video file.")
    if not path.stat().st_size:
        raise ShotlabError(f"{path}: the file is empty. Copy it again.")


class VideoFile:
    """Opens the file that was named and nothing else: no URL, and no file that it refers to.

    Attributes:
        expected_s: the duration that the container states, if any. It may be wrong.
        pixels: of one frame.
    """

    def __init__(self, path: Path) -> None:
        check_file(path)
        self.path = path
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
            self.pixels = self.stream.codec_context.width * self.stream.codec_context.height
            self._check_limits()
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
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
