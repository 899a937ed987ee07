"""Opening a local video file, and refusing what is no video or is past a limit."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import av
from av.stream import Disposition

from ..core.errors import ShotlabError
from ..core.limits import DURATION_S, PICTURE_PIXELS
from ..core.threads import raise_if_abandoned
from .timecodes import TIMECODE

# FFmpeg also "decodes" text files and lists of other files.
NOT_VIDEO = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash", "imf", "sdp"}
RESTARTING_CLOCKS = {"mpegts", "mpeg"}  # recordings that were joined keep their own timestamps
# With this flag, FFmpeg reads an AVI by its index, which alone keeps the times after a damaged stretch.
BY_INDEX = "+sortdts"
INDEX_ENTRY_BYTES, MOST_TRAILER_BYTES = 32, 2**20  # at most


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
        kind: FFmpeg's first name for the container, such as `mov` or `matroska`.
        pixels: of one frame.
        size: in bytes.
    """

    def __init__(self, path: Path, flags: str = "") -> None:
        """Open the file and choose its video stream. `flags` are FFmpeg's `fflags`."""
        check_file(path)
        self.path, self.size = path, path.stat().st_size
        with ExitStack() as stack:
            self._file = stack.enter_context(path.open("rb"))
            self.container = stack.enter_context(self._demuxer(flags))
            self.kind = self.container.format.name.split(",")[0]
            self.stream = self._choose_stream()
            if self.kind == "avi" and self._has_whole_index():
                self.container = stack.enter_context(self._demuxer(flags + BY_INDEX))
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

    def _demuxer(self, flags: str) -> av.container.InputContainer:
        self._file.seek(0)
        try:
            options = {"protocol_whitelist": "none", "fflags": flags or "0"}
            return av.open(self._file, "r", container_options=options)
        except av.FFmpegError, OSError:
            raise self._not_video() from None

    def _has_whole_index(self) -> bool:
        """Whether the index covers the file. A capture that was broken off may have one of its start only."""
        indexes = [entries for stream in self.container.streams if len(entries := stream.index_entries)]
        indexed = max((entries[-1].pos + entries[-1].size for entries in indexes), default=0)
        is_probed_only = len(self.stream.index_entries) < self.stream.frames / 2
        trailer = INDEX_ENTRY_BYTES * sum(map(len, indexes)) + MOST_TRAILER_BYTES
        return not is_probed_only and self.size - indexed <= trailer

    @property
    def timecode(self) -> str | None:
        """The first frame's timecode, as in `10:00:00:00`. A semicolon before the frames means drop-frame."""
        holders: list[Any] = [self.stream, self.container, *self.container.streams.data]
        tags = (tag for each in holders for tag in each.metadata.items())
        stated = (value for key, value in tags if key.lower() == "timecode")
        return next((value for value in stated if TIMECODE.fullmatch(value)), None)

    def packets(self, on_error: Callable[[], object] = lambda: None) -> Iterator[Any]:
        """The packets of all streams. Where the demuxer fails, it goes on for as long as it gets further."""
        failed_at = -1
        while True:
            try:
                for packet in self.container.demux():
                    raise_if_abandoned()
                    if packet.size or packet.pts is not None or packet.dts is not None:
                        yield packet
                return
            except av.FFmpegError:
                on_error()
                if failed_at >= (failed_at := self._file.tell()):
                    return

    def _not_video(self) -> ShotlabError:
        return ShotlabError(
            f"{self.path}: not a video, or truncated before its index. Give a whole video file; "
            "playlists are not followed."
        )

    def _choose_stream(self) -> av.VideoStream:
        if self.kind in NOT_VIDEO:
            raise self._not_video()
        if self.kind.endswith(("_pipe", "image2")) and self.path.suffix.lower() not in (".mjpeg", ".mjpg"):
            raise ShotlabError(f"{self.path}: a still picture, not a video. Give a video file.")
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
        if self.kind not in RESTARTING_CLOCKS:
            self._check_time(self.expected_s or 0)

    def _check_size(self, width: int, height: int) -> None:
        if width * height > PICTURE_PIXELS:
            raise ShotlabError(
                f"{self.path}: {width}x{height} is past the limit of 8192x8192. Scale it down."
            )

    def _check_time(self, time_s: float) -> None:
        if time_s > DURATION_S:
            raise ShotlabError(f"{self.path}: longer than the limit of {DURATION_S // 3600} hours. Split it.")
