"""Shots or scenes as tables, editor formats, a page and clips."""

import glob
from collections.abc import Callable
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import Table, check_writable, write_csv, write_json, write_text
from ..core.pages import relative_url, write_page
from ..scenes.detect import SceneList
from ..shots.detect import Shot, ShotList
from ..video.clips import Clip, write_clips


def _kind(result: ShotList) -> str:
    return "scene" if isinstance(result, SceneList) else "shot"


def _shot_ranges(result: ShotList) -> list[range]:
    if isinstance(result, SceneList):
        return [range(scene.first_shot, scene.last_shot + 1) for scene in result.scenes]
    return [range(shot, shot + 1) for shot in range(len(result.shots))]


def _spans(result: ShotList) -> list[Shot]:
    ends = ((result.shots[shots[0]], result.shots[shots[-1]]) for shots in _shot_ranges(result))
    return [Shot(first.start_s, last.end_s, first.start_frame, last.end_frame) for first, last in ends]


def rows(result: ShotList) -> Table:
    """A row per scene or, if there are none, per shot. They are numbered from 1."""
    return [
        {_kind(result): number, **vars(span)} | ({"shots": len(shots)} if _kind(result) == "scene" else {})
        for number, (span, shots) in enumerate(zip(_spans(result), _shot_ranges(result), strict=True), 1)
    ]


def _write_vtt(path: Path, result: ShotList) -> None:
    def stamp(time_s: float) -> str:
        seconds, millis = divmod(round(time_s * 1000), 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{millis:03}"

    cues = (
        f"\n{number}\n{stamp(span.start_s)} --> {stamp(span.end_s)}\n{_kind(result).title()} {number}\n"
        for number, span in enumerate(_spans(result), 1)
    )
    write_text(path, "WEBVTT\n" + "".join(cues))


def _write_edl(path: Path, result: ShotList) -> None:
    """CMX 3600, with non-drop timecodes that count from the first frame."""
    rate = max(round(result.fps), 1)

    def timecode(time_s: float) -> str:
        seconds, frames = divmod(round(time_s * result.fps), rate)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"

    name = " ".join(result.video.name.split())  # a line break would start an event
    events = []
    for number, span in enumerate(_spans(result), 1):
        times = f"{timecode(span.start_s)} {timecode(span.end_s)}"
        events.append(f"\n{number:03}  AX       V     C        {times} {times}\n* FROM CLIP NAME: {name}\n")
    write_text(path, f"TITLE: {name}\nFCM: NON-DROP FRAME\n" + "".join(events))


def _write_otio(path: Path, result: ShotList) -> None:
    import opentimelineio as otio

    def frames(start_s: float, end_s: float) -> object:
        start, end = (otio.opentime.RationalTime(round(t * result.fps), result.fps) for t in (start_s, end_s))
        return otio.opentime.TimeRange(start, end - start)

    track = otio.schema.Track(name=f"{_kind(result)}s")
    for number, span in enumerate(_spans(result), 1):
        media = otio.schema.ExternalReference(result.video.resolve().as_uri(), frames(0, result.duration_s))
        track.append(
            otio.schema.Clip(f"{_kind(result).title()} {number}", media, frames(span.start_s, span.end_s))
        )
    name = result.video.stem.encode(errors="replace").decode()
    write_text(path, otio.core.serialize_json_to_string(otio.schema.Timeline(name, [track])))


def _write_html(path: Path, result: ShotList) -> None:
    groups = list(zip(_spans(result), _shot_ranges(result), strict=True))
    write_page(
        path,
        "reports/templates/segments.html",
        result=result,
        kind=_kind(result),
        groups=groups,
        source=relative_url(result.video, path),
    )


def _write_csv(path: Path, result: ShotList) -> None:
    write_csv(path, [{"video": result.video, **row} for row in rows(result)])


WRITERS: dict[str, Callable[[Path, ShotList], None]] = {
    ".csv": _write_csv,
    ".edl": _write_edl,
    ".html": _write_html,
    ".json": lambda path, result: write_json(path, result.as_json()),
    ".otio": _write_otio,
    ".vtt": _write_vtt,
}


def check_outputs(video: Path, kind: str, files: list[Path], clip_folder: Path | None) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace clips."""
    for path in files:
        if path.suffix.lower() not in WRITERS:
            raise ShotlabError(f"{path}: unknown format. End the name with one of {', '.join(WRITERS)}.")
        check_writable(path.parent)
    if clip_folder:
        check_writable(clip_folder)
        if earlier := next(clip_folder.glob(f"{glob.escape(video.stem)}-{kind}-*"), None):
            raise ShotlabError(
                f"{earlier}: is from an earlier split. Move it away, or choose another folder."
            )


def save_segments(result: ShotList, path: str | Path) -> None:
    """Write the scenes or, if there are none, the shots, in the format that the suffix names."""
    check_outputs(result.video, _kind(result), [Path(path)], None)
    WRITERS[Path(path).suffix.lower()](Path(path), result)


def split_video(result: ShotList, folder: str | Path) -> list[Path]:
    """Write an MP4 clip, with sound, for each scene or, if there are none, each shot."""
    check_outputs(result.video, _kind(result), [], Path(folder))
    spans = _spans(result)
    digits = max(len(str(len(spans))), 3)
    stem = f"{result.video.stem}-{_kind(result)}"
    clips = [
        Clip(Path(folder, f"{stem}-{number:0{digits}}.mp4"), span.start_s, span.end_s)
        for number, span in enumerate(spans, 1)
    ]
    write_clips(result.video, clips, result.fps)
    return [clip.path for clip in clips]
