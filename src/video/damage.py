"""Telling where a file is damaged, from the signs that FFmpeg gives.

A gap in the timestamps alone is no damage: a screen recording has many. It counts where there is another
sign near it: bytes that the demuxer passed over, or a packet that is flagged, zeroed or undecodable.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

from ..core.spans import Span
from .opening import INDEX_ENTRY_BYTES, RESTARTING_CLOCKS, VideoFile

INDEXED = "mov"  # its packets are found by an index, and may lie anywhere in the file
DECLARED_DURATIONS = {"asf", "flv", "matroska", "mxf", "rm"}  # for others, FFmpeg only estimates one
LEAST_LOST_BYTES = 2048  # fewer are the container's own
BYTES_PER_PACKET = 300  # that a container may add to each of the other streams' packets
LEAST_LOST_SHARE = 0.05  # of the bytes that a gap's time would usually take
TRAILER_BYTES = 2**16  # of tags or padding, at the end of a whole file
DEMUXER_DELAY = 2  # in packets
ZEROS = bytes(16)
SIGN_REACH_S = 1.0  # reordering and the decoder's threads can put a sign this far from its gap
MOST_SIGNS_WEIGHED = 1000
LEAST_SHORTFALL_S = 0.25
LONGEST_AFTERMATH_S = 10  # frames are spoiled until the next key frame, if one comes by then


@dataclass(frozen=True, slots=True)
class _Sign:
    """A sign of damage between two packets' timestamps. Without `lost_bytes`, a packet was bad."""

    after_s: float
    stamp_s: float
    lost_bytes: int | None = None


class PacketWatch:
    """Watches the packets of all streams for signs of damage. Its times are the file's own timestamps.

    Attributes:
        first_s: the timestamp of the first frame that should decode.
        repeated_until_s: the end of the latest empty packet, with which Theora shows a frame again.
    """

    def __init__(self, file: VideoFile) -> None:
        self.file, self.video = file, file.stream.index
        self.units_s = [float(stream.time_base or 0) for stream in file.container.streams]
        self.signs: list[_Sign] = []
        self.first_s: float | None = None
        self.repeated_until_s = 0.0
        self._previous_s = self._stamp_s = self._video_end_s = self._end_s = self._longest_step_s = 0.0
        self._video_bytes = self._video_packets = self._packets = self._read_bytes = 0
        self._position: int | None = None  # of the video's latest packet
        self._next_byte = 0
        # Of the other streams, between the latest video packets. A demuxer may give those out late.
        self._other_bytes = deque([0], maxlen=DEMUXER_DELAY + 1)

    def see(self, packet: Any) -> None:
        stamp = packet.pts if packet.pts is not None else packet.dts
        is_video, self._packets = packet.stream_index == self.video, self._packets + 1
        if stamp is not None:
            unit_s = self.units_s[packet.stream_index]
            end_s = (stamp + (packet.duration or 0)) * unit_s
            self._end_s = max(self._end_s, end_s)
            if is_video and not packet.is_discard:
                self._see_frame(stamp * unit_s, end_s, packet.is_keyframe)
        if is_video and packet.size:
            self._see_content(packet)
        elif is_video:
            self.repeated_until_s = self._video_end_s
        else:
            self._other_bytes[-1] += packet.size + BYTES_PER_PACKET
        if packet.pos is not None:
            self._read_bytes = max(self._read_bytes, packet.pos + packet.size)

    def _see_frame(self, stamp_s: float, end_s: float, is_key: bool) -> None:
        if self.first_s is not None and not self.signs:
            self._longest_step_s = max(self._longest_step_s, end_s - self._video_end_s)
        elif self.first_s is None and (is_key or self.file.kind == INDEXED):  # a recording may start anywhere
            self.first_s = stamp_s
        self._previous_s, self._stamp_s = self._stamp_s, stamp_s
        self._video_end_s = max(self._video_end_s, end_s)

    def _see_content(self, packet: Any) -> None:
        self._video_bytes, self._video_packets = self._video_bytes + packet.size, self._video_packets + 1
        if packet.is_corrupt or memoryview(packet)[: len(ZEROS)] == ZEROS:
            self.note_bad_packet(is_certain=self.file.kind not in RESTARTING_CLOCKS)
        if packet.pos is None or self.file.kind == INDEXED:
            return
        if packet.pos != self._position:  # in Ogg, a page's packets share one
            lost = packet.pos - self._next_byte - sum(self._other_bytes)
            if self._position is not None and lost >= LEAST_LOST_BYTES:
                self.signs.append(_Sign(self._previous_s, self._stamp_s, lost))
            self._position = self._next_byte = packet.pos
            self._other_bytes.append(0)
        self._next_byte += packet.size

    def note_bad_packet(self, is_certain: bool = True) -> None:
        """Record a bad packet. It is not certain where recordings may be joined, which flags one with no loss."""
        self.signs.append(_Sign(self._stamp_s, self._stamp_s, None if is_certain else 0))

    def explains(self, start_s: float, end_s: float, rate: float, needs_bytes: bool) -> bool:
        """Whether a gap between these timestamps is damage.

        Args:
            rate: frames a second.
            needs_bytes: the clock may have restarted, so a bad packet is not enough.
        """
        if start_s < self.repeated_until_s:
            return False
        near = self._signs_near(start_s, end_s)
        usual_bytes = (end_s - start_s) * rate * self._video_bytes / max(self._video_packets, 1)
        if sum(sign.lost_bytes or 0 for sign in near) > LEAST_LOST_SHARE * usual_bytes:
            return True
        return not needs_bytes and any(not sign.lost_bytes for sign in near)

    def has_loss(self, start_s: float, end_s: float) -> bool:
        return any(sign.lost_bytes != 0 for sign in self._signs_near(start_s, end_s))

    def _signs_near(self, start_s: float, end_s: float) -> list[_Sign]:
        earliest_s, latest_s = start_s - SIGN_REACH_S, end_s + SIGN_REACH_S
        recent = self.signs[-MOST_SIGNS_WEIGHED:]
        return [sign for sign in recent if sign.stamp_s >= earliest_s and sign.after_s <= latest_s]

    def missing_end_s(self, shown_until_s: float) -> float:
        """The time that should have followed the last frame, which ends at this timestamp."""
        bad = [sign.stamp_s for sign in self.signs if sign.lost_bytes is None]
        may_restart = self.file.kind in RESTARTING_CLOCKS
        ends_badly = bad and bad[-1] >= shown_until_s - SIGN_REACH_S and not may_restart
        undecoded_s = self._video_end_s - shown_until_s if ends_badly else 0
        return max(undecoded_s, 0) + self.unread_end_s()

    def unread_end_s(self) -> float:
        """The time that should have followed the video's last packet. Ask once all packets are seen."""
        if self.file.kind == INDEXED:
            if self._index_outruns_file():
                return max(self._indexed_end_s() - self._video_end_s, 0)
            # A fragmented file states no count, and may have lost whole fragments.
            if self.file.stream.frames:
                return 0
        unread_share = self._unread_share()
        if not (declared_s := self._declared_s(is_suspect=bool(unread_share or self.signs))):
            return unread_share * (self._video_end_s - (self.first_s or 0))
        # Another stream may be the longest, and the last frame may be held as long as any other was.
        shortfall_s = declared_s - (self._video_end_s if unread_share else self._end_s)
        is_short = shortfall_s > max(LEAST_SHORTFALL_S, self._longest_step_s)
        return declared_s - self._video_end_s if is_short else 0

    def _unread_share(self) -> float:
        """The bytes after the last packet against those before, or 0 if an index and tags explain them."""
        unread = self.file.size - self._read_bytes - TRAILER_BYTES - INDEX_ENTRY_BYTES * self._packets
        is_much = self._read_bytes and unread > LEAST_LOST_SHARE * self.file.size
        return unread / self._read_bytes if is_much else 0

    def _declared_s(self, is_suspect: bool) -> float:
        """The stated duration, or 0. FFmpeg fits an AVI's to the file, but not its count, which has dropped frames."""
        stream = self.file.stream
        if self.file.kind == "avi" and (is_suspect or stream.frames > (stream.duration or 0)):
            return stream.frames * self.units_s[self.video]
        return (self.file.expected_s or 0) if self.file.kind in DECLARED_DURATIONS else 0

    def _index_outruns_file(self) -> bool:
        lasts = [entry for stream in self.file.container.streams for entry in stream.index_entries[-1:]]
        return any(entry.pos + entry.size > self.file.size for entry in lasts)

    def _indexed_end_s(self) -> float:
        stream = self.file.stream
        stated = (stream.start_time or 0) + (stream.duration or 0)
        end = max([stated, *(entry.timestamp for entry in stream.index_entries[-1:])])
        return end * self.units_s[self.video]


class DamagedSpans:
    """Collects the damage, in the order shown."""

    def __init__(self) -> None:
        self.found: list[Span] = []
        self._spoiled_until_s = 0.0

    def add(self, start_s: float, end_s: float) -> None:
        if self.found and start_s <= self.found[-1].end_s:
            start_s = self.found.pop().start_s
        self.found.append(Span(start_s, round(end_s, 6)))

    def see(self, start_s: float, end_s: float, is_bad: bool, is_key: bool) -> None:
        """Take every frame in turn, and mark the bad ones and those after them, which are made from them."""
        if is_bad or is_key:
            self._spoiled_until_s = end_s + LONGEST_AFTERMATH_S if is_bad else 0
        if start_s < self._spoiled_until_s:
            self.add(start_s, end_s)
