"""A stream's packets in groups that can be decoded on their own, each from its key frame.

Frames are numbered and timed from their packets, so each packet must hold one frame. Where that turns
out to be false, `Irregular` is raised, and the reader decodes the stream from end to end.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import av

from .clock import Timeline

Wanted = Callable[[float, float], bool]  # whether the frame shown from one time to another is wanted

CONTAINERS = {"mov", "matroska"}  # these store each frame's presentation time
CODECS = {"h264", "hevc", "vp9", "av1", "prores", "dnxhd", "mjpeg"}
PROGRESSIVE_OR_UNKNOWN = (0, 1)  # field orders. Interlaced video may have a packet per field.
REORDERING = 32  # packets: how far the order of decoding may differ from the order shown
LONGEST_GROUP = 2000  # packets
H264_IDR, H264_OTHER_SLICE = 5, 1  # NAL unit types


class Irregular(Exception):
    """The packets do not tell which frames the stream shows."""


@dataclass(slots=True)
class TimedPacket:
    """A packet with its frame's index and times. `end_s` is None until the next frame's time is known."""

    packet: Any
    index: int = -1
    time_s: float = 0.0
    end_s: float | None = None
    wanted: bool = False


Group = list[TimedPacket]


def has_groups(stream: av.VideoStream) -> bool:
    context = stream.codec_context
    name, settings = context.codec.canonical_name, context.extradata or b""
    if name in ("h264", "hevc") and not settings.startswith(b"\1"):  # the settings lie among the packets
        return False
    progressive = context.codec.intra_only or context.field_order in PROGRESSIVE_OR_UNKNOWN
    return stream.container.format.name.split(",")[0] in CONTAINERS and name in CODECS and progressive


def wanted_groups(
    stream: av.VideoStream, packets: Iterable[Any], timeline: Timeline, wanted: Wanted
) -> Iterator[Group]:
    """Each group that has the first frame or a wanted one, up to its last such. `timeline` gets every frame."""
    for group in _grouped(_timed(packets, timeline, wanted), stream.codec_context):
        while group and not group[-1].wanted:
            group.pop()
        if group:
            yield group
    if not timeline.frames:
        raise Irregular


def _timed(packets: Iterable[Any], timeline: Timeline, wanted: Wanted) -> Iterator[TimedPacket]:
    """The packets in their order, each as soon as its frame's place in the order shown is known."""
    waiting: deque[TimedPacket] = deque()
    unplaced: list[tuple[int, int, TimedPacket]] = []
    latest: TimedPacket | None = None

    def end(timed: TimedPacket, end_s: float) -> None:
        timed.end_s = end_s
        timed.wanted = timed.index == 0 or wanted(timed.time_s, end_s)

    def place_earliest() -> None:
        nonlocal latest
        timed = heapq.heappop(unplaced)[-1]
        if latest and timed.packet.pts <= latest.packet.pts:
            raise Irregular
        timed.index, timed.time_s = timeline.add(timed.packet.pts, timed.packet.duration)
        if latest:
            end(latest, timed.time_s)
        latest = timed

    for number, packet in enumerate(packets):
        if packet.pts is None or not packet.size or packet.has_sidedata("new_extradata"):
            raise Irregular
        waiting.append(timed := TimedPacket(packet))
        if packet.is_discard:  # an edit list hides it
            timed.end_s = 0.0
        else:
            heapq.heappush(unplaced, (packet.pts, number, timed))
        if len(unplaced) > REORDERING:
            place_earliest()
        while waiting and waiting[0].end_s is not None:
            yield waiting.popleft()
    while unplaced:
        place_earliest()
    if latest:
        end(latest, timeline.end_s)
    yield from waiting


def _grouped(packets: Iterable[TimedPacket], context: av.VideoCodecContext) -> Iterator[Group]:
    """Split packets at key frames. A frame after one but shown before it needs the previous group, and joins it."""
    earlier: Group = []
    group: Group = []
    for timed in packets:
        if group and _starts_group(timed.packet, context):
            yield from (earlier,) if earlier else ()
            earlier, group = group, [timed]
        elif earlier and len(group) == 1 and timed.packet.pts < group[0].packet.pts:
            if all(each.packet is not group[0].packet for each in earlier):
                earlier.append(replace(group[0], wanted=False))
            earlier.append(timed)
        else:
            yield from (earlier,) if earlier else ()
            earlier = []
            group.append(timed)
        if len(group) > LONGEST_GROUP:
            raise Irregular
    yield from (earlier, group)


def _starts_group(packet: Any, context: av.VideoCodecContext) -> bool:
    """Whether decoding can start at a packet. In H.264, frames may refer back past any key frame but an IDR one."""
    if not packet.is_keyframe or context.codec.canonical_name != "h264":
        return bool(packet.is_keyframe)
    length_bytes = (context.extradata or b"")[4] % 4 + 1
    content, position = memoryview(packet), 0
    while position + length_bytes < len(content):
        if (kind := content[position + length_bytes] % 32) in (H264_IDR, H264_OTHER_SLICE):
            return kind == H264_IDR
        position += length_bytes + int.from_bytes(content[position : position + length_bytes])
    return False
