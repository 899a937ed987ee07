"""Decoded frames as a player shows them: each until the next, and held where damage has taken some."""

from collections.abc import Iterator

import av

from .clock import LONGEST_GAP_S, Timeline
from .damage import DamagedSpans, PacketWatch

Shown = tuple[int, float, float, av.VideoFrame]  # its number, start and end


class Playout:
    """Gives decoded frames their numbers and times. Each is given out when the next comes, since that is its end.

    Args:
        by_dts: time frames by their decoding timestamps.
    """

    def __init__(self, timeline: Timeline, watch: PacketWatch, by_dts: bool) -> None:
        self.timeline, self.watch, self.by_dts = timeline, watch, by_dts
        self.damage = DamagedSpans()
        self._latest: tuple[int, float, av.VideoFrame] | None = None
        self._is_bad = False

    def add(self, raw: av.VideoFrame) -> Iterator[Shown]:
        stamp = raw.dts if self.by_dts else raw.pts
        if self._is_stale(stamp):
            return
        for lost_stamp in self._lost_before(stamp):
            yield from self._follow(self._latest[2] if self._latest else raw, lost_stamp, None, is_bad=True)
        yield from self._follow(raw, stamp, raw.duration, raw.is_corrupt)

    def finish(self, end_s: float) -> Shown:
        """Give out the last frame, and note as damage any time that is missing after it."""
        shown = self._end_latest(end_s)
        missing_s = self.watch.missing_end_s(self.timeline.clock.origin_s + end_s)
        if missing_s * self.timeline.rate > 0.5:
            self.damage.add(end_s, end_s + missing_s)
        return shown

    def _follow(
        self, raw: av.VideoFrame, stamp: float | None, duration: int | None, is_bad: bool
    ) -> Iterator[Shown]:
        index, time_s = self.timeline.add(stamp, duration)
        if self._latest:
            yield self._end_latest(time_s)
        self._latest, self._is_bad = (index, time_s, raw), is_bad

    def _end_latest(self, end_s: float) -> Shown:
        assert self._latest
        index, start_s, raw = self._latest
        self.damage.see(start_s, end_s, self._is_bad, raw.key_frame)
        return index, start_s, end_s, raw

    def _is_stale(self, stamp: int | None) -> bool:
        """Whether a frame's time has already passed. After damage, a decoder may give out such a frame."""
        if stamp is None or not self._latest or not self.watch.signs:
            return False
        stamp_s, latest_s = stamp * self.timeline.unit_s, self.timeline.clock.origin_s + self._latest[1]
        return latest_s - LONGEST_GAP_S < stamp_s <= latest_s and self.watch.has_loss(stamp_s, latest_s)

    def _lost_before(self, stamp: int | None) -> Iterator[float]:
        """The timestamps of the frames that damage has taken before this one."""
        timeline, clock = self.timeline, self.timeline.clock
        due_s = clock.origin_s + clock.end_s if self._latest else self.watch.first_s
        if stamp is None or due_s is None or not self.watch.signs:
            return
        stamp_s = stamp * timeline.unit_s
        lost = round((stamp_s - due_s) * timeline.rate)
        may_be_restart = stamp_s - due_s > clock.longest_gap_s
        if lost > 0 and self.watch.explains(due_s, stamp_s, timeline.rate, needs_bytes=may_be_restart):
            yield from ((due_s + (stamp_s - due_s) * frame / lost) / timeline.unit_s for frame in range(lost))
