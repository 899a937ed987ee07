"""Decoding groups of packets side by side, and of each only what the wanted frames need.

The frames come out exactly as they do when the stream is decoded from end to end.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, starmap

import av

from ..core.threads import map_ahead, raise_if_abandoned
from .frames import Frame
from .groups import Group, Irregular, TimedPacket

AHEAD_PIXELS = 32_000_000  # a group whose wanted frames have more is decoded only as they are used


def decode_groups(
    groups: Iterator[Group],
    open_decoder: Callable[[int], av.VideoCodecContext],
    as_frame: Callable[[av.VideoFrame, TimedPacket], Frame],
    pixels: int,
    at_once: int,
) -> Iterator[Frame]:
    """The wanted frames in the order shown. The first is made before any other.

    Args:
        open_decoder: takes the number of groups that share the cores with the decoder's.
        pixels: of one frame.
    """
    idle: dict[int, list[av.VideoCodecContext]] = {1: [], at_once: []}

    def sharing(group: Group) -> int:
        return at_once if pixels * sum(timed.wanted for timed in group) <= AHEAD_PIXELS else 1

    def frames_of(group: Group) -> Iterator[Frame]:
        try:
            context = idle[sharing(group)].pop()
        except IndexError:
            context = open_decoder(sharing(group))
        yield from starmap(as_frame, _decode(context, group))
        idle[sharing(group)].append(context)

    def start(work: tuple[Group, Iterator[Frame]]) -> Iterable[Frame]:
        group, frames = work
        return list(frames) if sharing(group) > 1 else frames

    try:
        first = next(groups)
        opening = frames_of(first)
        yield next(opening)
        rest = chain([(first, opening)], ((group, frames_of(group)) for group in groups))
        with map_ahead(start, rest, at_once, ahead_per_thread=1) as started:
            for frames in started:
                yield from frames
    except av.FFmpegError:
        raise Irregular from None


def _decode(context: av.VideoCodecContext, group: Group) -> Iterator[tuple[av.VideoFrame, TimedPacket]]:
    awaited = deque(sorted((timed for timed in group if timed.wanted), key=lambda timed: timed.index))
    unwanted = "NONREF" if _marks_references(context) else "DEFAULT"
    for timed in [*group, None]:
        raise_if_abandoned()
        context.skip_frame = unwanted if timed and not timed.wanted else "DEFAULT"  # type: ignore[assignment]
        for raw in context.decode(timed.packet if timed else None):
            if raw.is_corrupt:
                raise Irregular
            if awaited and raw.pts == awaited[0].packet.pts:
                yield raw, awaited.popleft()
    context.flush_buffers()
    if awaited:
        raise Irregular


def _marks_references(context: av.VideoCodecContext) -> bool:
    """Whether a frame that is marked as no reference can be left out.

    In HEVC with several temporal layers, a higher layer may still refer to it.
    """
    if context.codec.canonical_name == "hevc":
        settings = context.extradata or b""
        return len(settings) > 21 and settings[21] >> 3 & 7 == 1  # numTemporalLayers
    return context.codec.canonical_name == "h264"
