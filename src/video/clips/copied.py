"""Cutting without re-encoding. A clip starts at a key frame, and so may hold frames of its neighbours."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from ...core.console import progress
from ...core.errors import ShotlabError
from ..opening import VideoFile
from ..timecodes import Timecodes
from .exact import SOUND_LAG_S
from .files import FORMATS, Clip, Cue, add_subtitles, open_clip, read_cues, sound_tracks, take_tags

WITH_TIMES = "+genpts"  # MPEG program streams time only some of their packets
# By container. Any other goes into Matroska.
CONTAINER_SUFFIXES = {
    "asf": ".wmv",
    "avi": ".avi",
    "dv": ".mov",
    "mov": ".mov",
    "mpeg": ".ts",
    "mpegts": ".ts",
}
ROUNDING_S = 1e-5
MOST_DISAGREEMENT_S = 1.0


def copied_suffix(source: VideoFile) -> str:
    """The suffix of copied clips: the source's own where FFmpeg writes that, or else one that suits its container."""
    own = source.path.suffix.lower()
    is_true_to_its_name = FORMATS.get(own) in source.container.format.name.split(",")
    return own if is_true_to_its_name else CONTAINER_SUFFIXES.get(source.kind, ".mkv")


@dataclass(frozen=True)
class _Cut:
    """A clip with the numbers of its video packets, in the file's order. `key_s` is the first one's timestamp."""

    clip: Clip
    packets: range
    key_s: float


class _Packets:
    """The timestamps of a video's packets, and the places at which they can be cut."""

    def __init__(self, path: Path, duration_s: float) -> None:
        with VideoFile(path, WITH_TIMES) as source:
            rows = [
                (_stamp_s(packet), _duration_s(packet), packet.is_keyframe, packet.is_discard)
                for packet in source.packets()
                if packet.stream_index == source.stream.index
            ]
        self.stamps_s, durations_s, is_key, is_hidden = np.array(rows, float).reshape(-1, 4).T
        self.keys = np.flatnonzero(is_key)
        if not len(self.keys) or np.isnan(self.stamps_s).any():
            raise self._refusal(path)
        is_shown = (is_hidden == 0) & (self.stamps_s >= self.stamps_s[self.keys[0]])
        self.origin_s, self.duration_s = self.stamps_s[is_shown].min(), duration_s
        latest_s = np.maximum.accumulate(self.stamps_s)  # up to each packet
        self.earliest_s = np.minimum.accumulate(self.stamps_s[::-1])[::-1]  # from each packet on
        length_s = (self.stamps_s + durations_s)[is_shown].max() - self.origin_s
        if abs(length_s - duration_s) > MOST_DISAGREEMENT_S or (np.diff(self.stamps_s[self.keys]) <= 0).any():
            raise self._refusal(path)
        # The numbers of packets after which no frame that is shown earlier is still to come.
        self.ends = np.append(np.flatnonzero(latest_s[:-1] < self.earliest_s[1:]) + 1, len(rows))

    @staticmethod
    def _refusal(path: Path) -> ShotlabError:
        return ShotlabError(
            f"{path}: its packets have no single clock, as in a raw stream or in joined recordings. "
            "Cut it without --copy."
        )

    def around(self, clip: Clip) -> _Cut:
        """The fewest packets that hold all of a clip's frames."""
        start_s, end_s = self.origin_s + clip.start_s, self.origin_s + clip.end_s
        key = int(self.keys[max(self.stamps_s[self.keys].searchsorted(start_s + ROUNDING_S) - 1, 0)])
        needed = max(int(self.earliest_s.searchsorted(end_s - ROUNDING_S)), key + 1)
        end = int(self.ends[self.ends.searchsorted(needed)])
        real_start_s = max(self.stamps_s[key] - self.origin_s, 0.0)
        real_end_s = self.earliest_s[end] - self.origin_s if end < len(self.stamps_s) else self.duration_s
        real_end_s = min(real_end_s, self.duration_s)
        real = replace(clip, start_s=round(float(real_start_s), 6), end_s=round(float(real_end_s), 6))
        return _Cut(real, range(key, end), self.stamps_s[key])


def _stamp_s(packet: Any) -> float:
    stamp = packet.pts if packet.pts is not None else packet.dts
    return np.nan if stamp is None else float(stamp * packet.time_base)


def _duration_s(packet: Any) -> float:
    return float((packet.duration or 0) * packet.time_base)


class _OpenClip:
    def __init__(
        self,
        cut: _Cut,
        origin_s: float,
        source: VideoFile,
        timecode: str | None,
        cues: list[Cue],
        files: ExitStack,
    ) -> None:
        self.cut, self.file = cut, files.enter_context(ExitStack())
        self.start_s, self.end_s = origin_s + cut.clip.start_s, origin_s + cut.clip.end_s
        self.container = self.file.enter_context(open_clip(cut.clip.path, source, timecode))
        self.tracks = {}
        for track in (source.stream, *sound_tracks(source)):
            self.tracks[track.index] = self.container.add_stream_from_template(track, opaque=True)
            take_tags(self.tracks[track.index], track)
        # Apple's players need this tag.
        if source.kind == "mov" and source.stream.codec_context.codec_tag == "hvc1":
            self.tracks[source.stream.index].codec_context.codec_tag = "hvc1"
        add_subtitles(self.container, source, cues, self.start_s, self.end_s)

    def offer(self, packet: Any, video_number: int | None) -> None:
        """Copy a packet if it is this clip's. Frames after a key frame but shown before it are the previous clip's."""
        if video_number is not None:
            belongs = video_number in self.cut.packets and _stamp_s(packet) >= self.cut.key_s
        else:
            belongs = self.start_s <= _stamp_s(packet) + _duration_s(packet) / 2 < self.end_s
        if belongs and packet.size and packet.stream_index in self.tracks:
            self.container.mux(self._shifted(packet))

    def _shifted(self, packet: Any) -> Any:
        shift = round(self.start_s / packet.time_base)
        copy: Any = av.Packet(bytes(packet))
        copy.stream, copy.time_base = self.tracks[packet.stream_index], packet.time_base
        copy.pts, copy.dts = (None if stamp is None else stamp - shift for stamp in (packet.pts, packet.dts))
        copy.duration, copy.is_keyframe = packet.duration or 0, packet.is_keyframe
        for side_data in packet.iter_sidedata():
            copy.set_sidedata(side_data)
        return copy


def copy_clips(video: Path, clips: Sequence[Clip], timecodes: Timecodes, duration_s: float) -> list[Clip]:
    """Write clips that are in order. Returns them with the times at which they were really cut."""
    packets, cues = _Packets(video, duration_s), read_cues(video)
    cuts = [packets.around(clip) for clip in clips]
    waiting, opened, numbers = deque(cuts), deque[_OpenClip](), count()
    with (
        VideoFile(video, WITH_TIMES) as source,
        ExitStack() as files,
        progress(video.name, cuts[-1].clip.end_s) as report,
    ):
        for packet in source.packets():
            time_s = _stamp_s(packet) - packets.origin_s
            number = next(numbers) if packet.stream_index == source.stream.index else None
            while waiting and (
                number == waiting[0].packets.start or time_s + _duration_s(packet) > waiting[0].clip.start_s
            ):
                cut = waiting.popleft()
                timecode = source.timecode and timecodes.at(cut.clip.start_s)
                opened.append(_OpenClip(cut, packets.origin_s, source, timecode, cues, files))
            for clip in opened:
                clip.offer(packet, number)
            while opened and number is not None and time_s > opened[0].cut.clip.end_s + SOUND_LAG_S:
                opened.popleft().file.close()
                report(time_s)
            if not (waiting or opened):
                break
    return [cut.clip for cut in cuts]
