"""Shots or scenes as tables, editor formats, a page and clips."""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths, check_writable, write_csv, write_json
from ..shots.detect import ShotList
from ..video.batch import Results
from ..video.clips import Clip, write_clips
from ..video.folders import output_names, single_file, videos_in
from .editors import write_edl, write_otio, write_vtt
from .segment_page import write_segment_page
from .spans import kind_of, opening, shot_ranges, shot_rows, span_rows, spans_of, timing

NAME = "{name}"  # in an output's path, it stands for each video's name
Listed = TypeVar("Listed", bound=ShotList)


def _write_csv(path: Path, result: ShotList) -> None:
    rows = [
        {"video": result.video, **row, **timing(span, result.fps), **opening(result, shots[0])}
        for row, span, shots in zip(span_rows(result), spans_of(result), shot_ranges(result), strict=True)
    ]
    write_csv(path, rows)


WRITERS: dict[str, Callable[[Path, ShotList], None]] = {
    ".csv": _write_csv,
    ".edl": write_edl,
    ".html": write_segment_page,
    ".json": lambda path, result: write_json(path, result.as_json()),
    ".otio": write_otio,
    ".vtt": write_vtt,
}


def results_as_json(results: Results[Listed]) -> dict[str, Any]:
    failed = [{"video": str(problem.video), "reason": problem.reason} for problem in results.failed]
    return {"videos": [result.as_json() for result in results.videos], "failed": failed}


def check_outputs(videos: Locations, kind: str, files: list[Path], clip_folder: Path | None) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace clips."""
    video = single_file(videos)
    for path in files:
        _check_file(path, several=video is None)
    if clip_folder and video:
        _check_clips(clip_folder, video.stem, kind)
    elif clip_folder:
        for name in output_names(videos_in(as_paths(videos)), as_paths(videos)).values():
            _check_clips(clip_folder, name, kind)


def _check_file(path: Path, several: bool) -> None:
    if (suffix := path.suffix.lower()) not in WRITERS:
        raise ShotlabError(f"{path}: unknown format. End the name with one of {', '.join(WRITERS)}.")
    if several and suffix not in (".csv", ".json") and NAME not in str(path):
        example = path.with_name(f"{NAME}{suffix}")
        raise ShotlabError(f"{path}: such a file holds one video. Put {NAME} in its path, as in {example}.")
    check_writable(path.parent)


def _check_clips(folder: Path, name: str, kind: str) -> None:
    check_writable(folder)
    if earlier := next(folder.glob(f"{glob.escape(name)}-{kind}-*"), None):
        raise ShotlabError(f"{earlier}: is from an earlier split. Move it away, or choose another folder.")


def _named(result: ShotList | Results[Listed]) -> list[tuple[str, ShotList]]:
    if isinstance(result, ShotList):
        return [(result.video.stem, result)]
    return [(result.names[each.video], each) for each in result.videos]


def save_segments(result: ShotList | Results[Listed], path: Location) -> None:
    """Write the scenes or, if there are none, the shots, in the format that the suffix names.

    `{name}` in the path gives each video a file of its own. Without it, the results for several videos go
    into one JSON file, or into one CSV file with a row per shot.
    """
    _check_file(path := Path(path), several=isinstance(result, Results))
    suffix = path.suffix.lower()
    if isinstance(result, ShotList) or NAME in str(path):
        for name, each in _named(result):
            WRITERS[suffix](Path(str(path).replace(NAME, name)), each)
    elif suffix == ".json":
        write_json(path, results_as_json(result))
    else:
        write_csv(path, [row for each in result.videos for row in shot_rows(each)])


def split_video(result: ShotList | Results[Listed], folder: Location) -> list[Path]:
    """Write an MP4 clip, with sound, for each scene or, if there are none, each shot."""
    for name, each in _named(result):
        _check_clips(Path(folder), name, kind_of(each))
    paths = []
    for name, each in _named(result):
        spans = spans_of(each)
        digits = max(len(str(len(spans))), 3)
        clips = [
            Clip(Path(folder, f"{name}-{kind_of(each)}-{number:0{digits}}.mp4"), span.start_s, span.end_s)
            for number, span in enumerate(spans, 1)
        ]
        write_clips(each.video, clips, each.fps)
        paths += [clip.path for clip in clips]
    return paths
