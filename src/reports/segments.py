"""Shots or scenes as tables, editor formats and a page."""

from collections.abc import Callable, Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths, check_writable, write_csv, write_json
from ..shots.detect import ShotList
from ..video.batch import Results
from ..video.folders import output_names, single_file, videos_in
from .clips import check_clip_folder
from .editors import write_edl, write_otio, write_vtt
from .segment_page import write_segment_page
from .spans import named, opening, shot_ranges, shot_rows, span_rows, spans_of, timing

NAME = "{name}"  # in an output's path, it stands for each video's name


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


def results_as_json[Listed: ShotList](results: Results[Listed]) -> dict[str, Any]:
    failed = [{"video": str(problem.video), "reason": problem.reason} for problem in results.failed]
    return {"videos": [result.as_json() for result in results.videos], "failed": failed}


def check_outputs(
    videos: Locations, kind: str, files: list[Path], clip_folder: Path | None, only: Collection[int] | None
) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace clips."""
    video = single_file(videos)
    for path in files:
        _check_file(path, several=video is None)
    if clip_folder and video:
        check_clip_folder(clip_folder, video.stem, kind, only)
    elif clip_folder:
        for name in output_names(videos_in(as_paths(videos)), as_paths(videos)).values():
            check_clip_folder(clip_folder, name, kind, only)


def _check_file(path: Path, several: bool) -> None:
    if (suffix := path.suffix.lower()) not in WRITERS:
        raise ShotlabError(f"{path}: unknown format. End the name with one of {', '.join(WRITERS)}.")
    if suffix == ".otio" and not find_spec("opentimelineio"):
        raise ShotlabError(
            f"{path}: needs OpenTimelineIO. Install shotlab with the `otio` extra, or write .edl."
        )
    if several and suffix not in (".csv", ".json") and NAME not in str(path):
        example = path.with_name(f"{NAME}{suffix}")
        raise ShotlabError(f"{path}: such a file holds one video. Put {NAME} in its path, as in {example}.")
    check_writable(path.parent)


def save_segments[Listed: ShotList](result: ShotList | Results[Listed], path: Location) -> None:
    """Write the scenes or, if there are none, the shots, in the format that the suffix names.

    `{name}` in the path gives each video a file of its own. Without it, the results for several videos go
    into one JSON file, or into one CSV file with a row per shot.
    """
    _check_file(path := Path(path), several=isinstance(result, Results))
    suffix = path.suffix.lower()
    if isinstance(result, ShotList) or NAME in str(path):
        for name, each in named(result):
            WRITERS[suffix](Path(str(path).replace(NAME, name)), each)
    elif suffix == ".json":
        write_json(path, results_as_json(result))
    else:
        write_csv(path, [row for each in result.videos for row in shot_rows(each)])
