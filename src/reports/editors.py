"""Shots or scenes for editors and players: CMX 3600, OpenTimelineIO and WebVTT."""

from itertools import product
from pathlib import Path
from typing import Any

from ..core.files import write_text
from ..shots.detect import ShotList
from ..video.timecodes import Timecodes
from .spans import kind_of, spans_of

MOST_EVENTS = 999  # CMX 3600 has three digits for an event's number


def write_vtt(path: Path, result: ShotList) -> None:
    def stamp(time_s: float) -> str:
        seconds, millis = divmod(round(time_s * 1000), 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{millis:03}"

    cues = (
        f"\n{number}\n{stamp(span.start_s)} --> {stamp(span.end_s)}\n{kind_of(result).title()} {number}\n"
        for number, span in enumerate(spans_of(result), 1)
    )
    write_text(path, "WEBVTT\n" + "".join(cues))


def write_edl(path: Path, result: ShotList) -> None:
    """Write a CMX 3600 edit list, in the file's own timecode. After event 999, the numbers start again."""
    name = " ".join(result.video.name.split())  # a line break would start an event
    timecodes = Timecodes.starting_at(result.timecode, result.fps)
    tracks = "AA/V" if result.has_sound else "V"
    events = []
    for place, span in enumerate(spans_of(result)):
        times = f"{timecodes.at(span.start_s)} {timecodes.at(span.end_s)}"
        event = f"{place % MOST_EVENTS + 1:03}  AX       {tracks:5} C        {times} {times}"
        events.append(f"\n{event}\n* FROM CLIP NAME: {name}\n")
    counting = "DROP FRAME" if timecodes.is_drop_frame else "NON-DROP FRAME"
    write_text(path, f"TITLE: {name}\nFCM: {counting}\n" + "".join(events))


def write_otio(path: Path, result: ShotList) -> None:
    """Write a timeline with a picture track and, if there is sound, a sound track, in the file's own timecode."""
    import opentimelineio as otio

    timecodes, kind = Timecodes.starting_at(result.timecode, result.fps), kind_of(result)

    def moment(time_s: float) -> Any:
        return otio.opentime.RationalTime(timecodes.frame_at(time_s), result.fps)

    def frames(start_s: float, end_s: float) -> object:
        return otio.opentime.TimeRange(moment(start_s), moment(end_s) - moment(start_s))

    tracks = [otio.schema.Track(f"{kind}s")]
    if result.has_sound:
        tracks.append(otio.schema.Track("sound", kind=otio.schema.TrackKind.Audio))
    for track, (number, span) in product(tracks, enumerate(spans_of(result), 1)):
        media = otio.schema.ExternalReference(result.video.resolve().as_uri(), frames(0, result.duration_s))
        track.append(otio.schema.Clip(f"{kind.title()} {number}", media, frames(span.start_s, span.end_s)))
    name = result.video.stem.encode(errors="replace").decode()
    timeline = otio.schema.Timeline(name, tracks, global_start_time=moment(0))
    write_text(path, otio.core.serialize_json_to_string(timeline))
