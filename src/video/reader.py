"""A video file's frames and sound, with the times at which a player shows them."""

from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import count, starmap
from pathlib import Path
from typing import Any

import av

from ..core.errors import ShotlabError
from ..core.limits import DURATION_S
from ..core.spans import Span
from ..core.threads import CORES
from .clock import Clock, Timeline
from .damage import PacketWatch
from .frames import THUMBNAIL, Display, Frame, Sound
from .groups import Irregular, TimedPacket, Wanted, has_groups, wanted_groups
from .info import VideoInfo
from .opening import RESTARTING_CLOCKS, VideoFile
from .playout import Playout
from .skipping import decode_groups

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
        """FFmpeg's name for the frames that skip deblocking. The larger a frame, the less that shows scaled down."""
        if self is Fidelity.EXACT:
            return "default"
        large = pixels >= (HD_PIXELS if self is Fidelity.FINE else SD_PIXELS)
        return "nokey" if large else "noref"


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
        rate = float(self.stream.guessed_rate or self.stream.average_rate or USUAL_RATE)
        self.timeline = Timeline(float(self.stream.time_base or 0), rate, self.kind in RESTARTING_CLOCKS)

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

    def decode(
        self, wanted: Wanted | None = None, sound_tracks: Sequence[int] = ()
    ) -> Generator[Frame | Sound]:
        """Frames in the order shown and, between them, the sound of the tracks with these numbers.

        Where damage has taken frames, the last one is repeated, so later numbers and times stay right.

        Args:
            wanted: lets the reader leave out the frames that it refuses, other than the first.
        """
        audio = enumerate(self.container.streams.audio)
        tracks = {each.index: track for track, each in audio if track in sound_tracks and each.codec_context}
        # Whole groups of large frames would take too much memory.
        if tracks or not has_groups(self.stream) or (wanted is None and self.pixels >= HD_PIXELS):
            yield from self._every_frame(tracks)
            return
        reached_s = -1.0
        with suppress(Irregular):
            for frame in self._wanted_frames(wanted or (lambda start_s, end_s: True)):
                reached_s = frame.time_s
                yield frame
            return
        with VideoReader(self.path, self.fidelity, self.thumbnails) as again:
            self.timeline = again.timeline
            yield from (frame for frame in again._every_frame({}) if frame.time_s > reached_s)
        self.info = again.info

    def _frame(self, index: int, time_s: float, end_s: float, raw: av.VideoFrame) -> Frame:
        self._check_size(raw.width, raw.height)
        self._check_time(time_s)
        if index == 0:
            self._display = Display(raw, float(self.stream.sample_aspect_ratio or 1))
            if not self._display.can_render(raw):
                raise ShotlabError(
                    f"{self.path}: FFmpeg cannot convert its colours (matrix {raw.colorspace} of ITU-T H.273, "
                    f"{raw.format.name}) to RGB. Convert it to BT.709."
                )
        thumbnail = self._display.render(raw, *THUMBNAIL) if self.thumbnails else None
        return Frame(index, time_s, end_s, raw, self._display, thumbnail)

    def _set_info(
        self,
        timeline: Timeline,
        duration_s: float,
        repeats_frames: bool = False,
        damage: Sequence[Span] = (),
    ) -> None:
        mean_rate = timeline.frames / duration_s
        steady = repeats_frames or abs(mean_rate / timeline.rate - 1) < STEADY_RATE
        size = self._display.width, self._display.height
        fps = timeline.rate if steady else mean_rate
        self.info = VideoInfo(
            duration_s, timeline.frames, *size, fps, tuple(damage), self.timecode, bool(self.sound)
        )

    def _undamaged_packets(self, watch: PacketWatch) -> Iterator[Any]:
        for packet in self.packets(watch.note_bad_packet):
            watch.see(packet)
            if watch.signs:
                break
            if packet.stream_index == watch.video:
                yield packet
        if watch.signs or watch.unread_end_s():
            raise Irregular

    def _wanted_frames(self, wanted: Wanted) -> Iterator[Frame]:
        def open_decoder(sharing: int) -> av.VideoCodecContext:
            if next(decoders) == 0:
                return self._decoder(sharing)
            return self._open.enter_context(VideoReader(self.path, self.fidelity))._decoder(sharing)

        def as_frame(raw: av.VideoFrame, timed: TimedPacket) -> Frame:
            assert timed.end_s is not None
            return self._frame(timed.index, timed.time_s, timed.end_s, raw)

        timeline, decoders, watch = self.timeline, count(), PacketWatch(self)
        groups = wanted_groups(self.stream, self._undamaged_packets(watch), timeline, wanted)
        at_once = 1 if self.is_brief else min(CORES, MOST_GROUPS_AT_ONCE)
        yield from decode_groups(groups, open_decoder, as_frame, self.pixels, at_once)
        self._check_time(timeline.clock.last_s)
        self._set_info(timeline, timeline.end_s)

    def _every_frame(self, tracks: dict[int, int]) -> Iterator[Frame | Sound]:
        """Decode from end to end. `tracks` has the number of each wanted sound track, by its stream's index."""
        timeline, watch = self.timeline, PacketWatch(self)
        playout = Playout(timeline, watch, by_dts=self.kind == "avi")  # it stores no presentation times
        clocks = {track: Clock(self.kind in RESTARTING_CLOCKS) for track in tracks.values()}
        early_sound = []
        for stream, raw in self._decode(watch, tracks):
            if isinstance(raw, av.AudioFrame):
                track = tracks[stream]
                time_s = clocks[track].advance(raw.time, raw.samples / raw.sample_rate)
                early_sound.append((raw, track, time_s))
            else:
                yield from starmap(self._frame, playout.add(raw))
            if timeline.frames:
                for piece, track, time_s in early_sound:
                    yield Sound(time_s + clocks[track].origin_s - timeline.clock.origin_s, piece, track)
                early_sound.clear()
        if not timeline.frames:
            raise ShotlabError(f"{self.path}: no frame could be decoded. The file is damaged or truncated.")
        duration_s = max(timeline.end_s, round(watch.repeated_until_s - timeline.clock.origin_s, 6))
        yield self._frame(*playout.finish(duration_s))
        self._set_info(timeline, duration_s, bool(watch.repeated_until_s), playout.damage.found)

    def _decode(
        self, watch: PacketWatch, sound_streams: Collection[int]
    ) -> Iterator[tuple[int, av.VideoFrame | av.AudioFrame]]:
        """What decodes, with the index of its stream. Sound that does not becomes silence later."""
        decoders: dict[int, Any] = {index: self.container.streams[index] for index in sound_streams}
        decoders[watch.video] = self._decoder()

        def decode(index: int, packet: Any) -> Iterator[tuple[int, Any]]:
            try:
                yield from ((index, raw) for raw in decoders[index].decode(packet))
            except av.FFmpegError:
                if index == watch.video:
                    watch.note_bad_packet()

        for packet in self.packets(watch.note_bad_packet):
            watch.see(packet)
            if packet.size and packet.stream_index in decoders:
                yield from decode(packet.stream_index, packet)
        for index in decoders:
            yield from decode(index, _flush_packet(self.container.streams[index]))


def _flush_packet(stream: av.stream.Stream) -> Any:
    """An empty packet, which drains a decoder. Unlike None, it gives the last frames their time base."""
    packet: Any = av.Packet()
    packet.time_base = stream.time_base
    return packet
