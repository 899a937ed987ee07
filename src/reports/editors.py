"""Shots or scenes for editors and players: CMX 3600, OpenTimelineIO and WebVTT."""

from pathlib import Path

from ..core.files import write_text
from ..shots.detect import ShotList
from .spans import kind_of, spans_of, timecode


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
    """CMX 3600, with non-drop timecodes that count from the first frame."""
    name = " ".join(result.video.name.split())  # a line break would start an event
    events = []
    for number, span in enumerate(spans_of(result), 1):
        times = f"{timecode(span.start_s, result.fps)} {timecode(span.end_s, result.fps)}"
        events.append(f"\n{number:03}  AX       V     C        {times} {times}\n* FROM CLIP NAME: {name}\n")
    write_text(path, f"TITLE: {name}\nFCM: NON-DROP FRAME\n" + "".join(events))


def write_otio(path: Path, result: ShotList) -> None:
    import opentimelineio as otio

    def frames(start_s: float, end_s: float) -> object:
        start, end = (otio.opentime.RationalTime(round(t * result.fps), result.fps) for t in (start_s, end_s))
        return otio.opentime.TimeRange(start, end - start)

    track = otio.schema.Track(name=f"{kind_of(result)}s")
    for number, span in enumerate(spans_of(result), 1):
        media = otio.schema.ExternalReference(result.video.resolve().as_uri(), frames(0, result.duration_s))
        track.append(
            otio.schema.Clip(f"{kind_of(result).title()} {number}", media, frames(span.start_s, span.end_s))
        )
    name = result.video.stem.encode(errors="replace").decode()
    write_text(path, otio.core.serialize_json_to_string(otio.schema.Timeline(name, [track])))
