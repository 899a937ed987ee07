"""A video file's frames and sound, with the times at which a player shows them."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from ..core.cache.archives import Arrays
from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.limits import DURATION_S
from ..core.threads import CORES, raise_if_abandoned
from .clock import Clock, Timeline
from .frames import THUMBNAIL, Display, Frame, Sound
from .groups import Irregular, TimedPacket, Wanted, has_groups, wanted_groups
from .opening import REMUX, RESTARTING_CLOCKS, VideoFile
from .skipping import decode_groups

DECLARED_DURATIONS = {"mxf", "rm"}  # `is_truncated` knows no byte count for these
USUAL_RATE = 25  # for a stream that states none
STEADY_RATE = 0.02  # a mean rate within this share of the nominal one is that one
SD_PIXELS, HD_PIXELS = 640 * 360, 1280 * 720
BRIEF_PIXEL_SECONDS = 20 * SD_PIXELS
MOST_GROUPS_AT_ONCE = 4
THREADS_PER_CORE = 4  # a frame waits for those that it refers to, so it takes several to keep a core busy
MOST_DECODER_THREADS = 16  # FFmpeg's own limit


class Fidelity(StrEnum):
    """How much of the deblocking may be left out. It takes up to a fifth of the time to decode."""

    EXACT = "exact"  # for pictures that people see
    FINE = "fine"  # for features that are stored, and compared between videos
    ROUGH = "rough"  # for finding shots, and for small stills

    def not_deblocked(self, pixels: int) -> str:
        """FFmpeg's name for those frames. The larger a frame is, the less of it shows once it is scaled down."""
        if self is Fidelity.EXACT:
            return "default"
        large = pixels >= (HD_PIXELS if self is Fidelity.FINE else SD_PIXELS)
        return "nokey" if large else "noref"


@dataclass(frozen=True)
class VideoInfo:
    """`width` and `height` are as displayed. `fps` is the nominal rate, or the mean of a variable one."""

    duration_s: float
    frames: int
    width: int
    height: int
    fps: float

    def as_arrays(self) -> Arrays:
        return {"info": np.array(astuple(self), np.float64)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        duration_s, frames, width, height, fps = arrays["info"].tolist()
        return cls(duration_s, int(frames), int(width), int(height), fps)


class VideoReader(VideoFile):
    """Decodes a file once.

    Args:
        thumbnails: give each frame its thumbnail. That is quickest while it is still in the CPU's cache.

    Attributes:
        is_brief: whether it decodes so quickly that threads would cost more than they save.
        info: what was really decoded; set when `decode` is exhausted.
    """

    info: VideoInfo

    def __init__(self, path: Path, fidelity: Fidelity = Fidelity.EXACT, thumbnails: bool = False) -> None:
        super().__init__(path)
        self.fidelity, self.thumbnails = fidelity, thumbnails
        self.is_brief = self.pixels * (self.expected_s or DURATION_S) < BRIEF_PIXEL_SECONDS

    def _decoder(self, sharing: int = 1) -> av.VideoCodecContext:
        """The stream's decoder, set up to share the cores with `sharing` - 1 others."""
        threads = 1 if self.is_brief else max(CORES // sharing, 1)
        if threads > 1 and self.pixels >= HD_PIXELS:
            threads *= THREADS_PER_CORE
        context = self.stream.codec_context
        context.thread_type, context.thread_count = "AUTO", min(threads, MOST_DECODER_THREADS)
        context.options = {
            "flags": "+unaligned",  # or a crop on the left is not applied
            "skip_loop_filter": self.fidelity.not_deblocked(self.pixels),
        }
        return context

    def decode(self, wanted: Wanted | None = None, with_sound: bool = False) -> Generator[Frame | Sound]:
        """Frames in the order shown and, with `with_sound`, the sound between them.

        Args:
            wanted: lets the reader leave out the frames that it refuses, other than the first.
        """
        # Whole groups of large frames would take too much memory.
        if (
            (with_sound and self.sound)
            or not has_groups(self.stream)
            or (wanted is None and self.pixels >= HD_PIXELS)
        ):
            yield from self._every_frame(with_sound)
            return
        reached_s = -1.0
        with suppress(Irregular):
            for frame in self._wanted_frames(wanted or (lambda start_s, end_s: True)):
                reached_s = frame.time_s
                yield frame
            return
        with VideoReader(self.path, self.fidelity, self.thumbnails) as again:
            yield from (frame for frame in again._every_frame(with_sound=False) if frame.time_s > reached_s)
        self.info = again.info

    def _timeline(self) -> Timeline:
        rate = float(self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE)
        restarts = self.container.format.name in RESTARTING_CLOCKS
        return Timeline(float(self.stream.time_base or 0), rate, restarts)

    def _frame(self, index: int, time_s: float, end_s: float, raw: av.VideoFrame) -> Frame:
        self._check_size(raw.width, raw.height)
        self._check_time(time_s)
        if index == 0:
            self._display = Display(raw, float(self.stream.sample_aspect_ratio or 1))
        thumbnail = self._display.render(raw, *THUMBNAIL) if self.thumbnails else None
        return Frame(index, time_s, end_s, raw, self._display, thumbnail)

    def _set_info(self, timeline: Timeline, duration_s: float, repeats_frames: bool = False) -> None:
        mean_rate = timeline.frames / duration_s
        steady = repeats_frames or abs(mean_rate / timeline.rate - 1) < STEADY_RATE
        size = self._display.width, self._display.height
        self.info = VideoInfo(duration_s, timeline.frames, *size, timeline.rate if steady else mean_rate)

    def _packets(self, *streams: Any) -> Iterator[Any]:
        for packet in self.container.demux(*streams):
            raise_if_abandoned()
            yield packet

    def _wanted_frames(self, wanted: Wanted) -> Iterator[Frame]:
        def open_decoder(sharing: int) -> av.VideoCodecContext:
            if next(decoders) == 0:
                return self._decoder(sharing)
            return self._open.enter_context(VideoReader(self.path, self.fidelity))._decoder(sharing)

        def as_frame(raw: av.VideoFrame, timed: TimedPacket) -> Frame:
            assert timed.end_s is not None
            return self._frame(timed.index, timed.time_s, timed.end_s, raw)

        timeline, decoders = self._timeline(), count()
        groups = wanted_groups(self.stream, self._packets(self.stream), timeline, wanted)
        at_once = 1 if self.is_brief else min(CORES, MOST_GROUPS_AT_ONCE)
        yield from decode_groups(groups, open_decoder, as_frame, self.pixels, at_once)
        self._check_time(timeline.clock.last_s)
        self._set_info(timeline, timeline.end_s)

    def _every_frame(self, with_sound: bool) -> Iterator[Frame | Sound]:
        """A frame is given out when the next one comes, since that is when it ends."""
        self._decoder()
        by_dts = self.container.format.name == "avi"  # it stores no presentation times
        timeline, sound_clock = self._timeline(), Clock(self.container.format.name in RESTARTING_CLOCKS)
        shown, early_sound = None, []
        for raw in self._decode(with_sound):
            if isinstance(raw, av.AudioFrame):
                early_sound.append((raw, sound_clock.advance(raw.time, raw.samples / raw.sample_rate)))
            else:
                index, time_s = timeline.add(raw.dts if by_dts else raw.pts, raw.duration)
                if shown:
                    yield self._frame(*shown[:2], time_s, shown[2])
                shown = index, time_s, raw
            if shown and early_sound:
                offset_s = sound_clock.origin_s - timeline.clock.origin_s
                yield from (Sound(time_s + offset_s, piece) for piece, time_s in early_sound)
                early_sound.clear()
        if shown is None:
            raise ShotlabError(f"{self.path}: no frame could be decoded. The file is damaged or truncated.")
        duration_s = max(timeline.end_s, round(self._repeated_until_s - timeline.clock.origin_s, 6))
        yield self._frame(*shown[:2], duration_s, shown[2])
        self._set_info(timeline, duration_s, repeats_frames=bool(self._repeated_until_s))

    def _decode(self, with_sound: bool) -> Iterator[av.VideoFrame | av.AudioFrame]:
        wanted: list[Any] = [self.stream]
        if with_sound and self.sound and self.sound.codec_context:
            wanted.append(self.sound)
        check_length = self.container.format.name in DECLARED_DURATIONS  # any stream may be the longest
        damaged, read_s, self._repeated_until_s = 0, 0.0, 0.0
        units_s = [float(stream.time_base or 0) for stream in self.container.streams]
        try:
            for packet in self._packets(*(self.container.streams if check_length else wanted)):
                stamp = packet.pts if packet.pts is not None else packet.dts
                end_s = (
                    0.0 if stamp is None else (stamp + (packet.duration or 0)) * units_s[packet.stream.index]
                )
                read_s = max(read_s, end_s)
                if packet.stream not in wanted:
                    continue
                if not packet.size and stamp is not None:  # Theora's "show the last frame again"
                    self._repeated_until_s = end_s
                    continue
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    damaged += 1
        except av.FFmpegError as error:
            raise ShotlabError(
                f"{self.path}: damaged or truncated at {read_s:.1f} s ({error.strerror}). {REMUX}"
            ) from None
        if check_length and read_s < (self.expected_s or 0) - 1:
            raise ShotlabError(f"{self.path}: truncated at {read_s:.1f} of {self.expected_s:.1f} s. {REMUX}")
        if damaged:
            messages.print(f"warning: {self.path}: skipped {damaged} damaged packet(s).")
