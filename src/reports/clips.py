"""A clip for each shot or scene."""

import glob
from collections.abc import Collection
from pathlib import Path

from ..core.errors import SetupError, ShotlabError
from ..core.files import Location, check_writable
from ..shots.detect import ShotList
from ..video.batch import Problem, Results
from ..video.clips.copied import copied_suffix, copy_clips
from ..video.clips.exact import encode_clips, encoded_suffix
from ..video.clips.files import Clip, warn_of_lost_tracks
from ..video.opening import VideoFile
from ..video.timecodes import Timecodes
from .spans import kind_of, named, spans_of

LEAST_DIGITS = 3


def check_clip_folder(folder: Path, name: str, kind: str, only: Collection[int] | None) -> None:
    """Refuse a folder in which clips would replace, or mix with, earlier ones."""
    check_writable(folder)
    for earlier in folder.glob(f"{glob.escape(name)}-{kind}-*"):
        number = earlier.stem.rpartition("-")[2]
        if only is None or (number.isdecimal() and int(number) in only):
            raise ShotlabError(
                f"{earlier}: is from an earlier split. Move it away, or choose another folder."
            )


def cut_clips[Listed: ShotList](
    result: ShotList | Results[Listed],
    folder: Location,
    only: Collection[int] | None = None,
    copy: bool = False,
) -> list[Clip]:
    """Write a clip for each scene or, if there are none, each shot. It keeps the source's tracks and tags.

    Of several videos, one that cannot be cut is passed over and added to `result.failed`.

    Args:
        only: the numbers of those to cut, from 1. Of several videos, each gives those that it has.
        copy: copy the packets and encode nothing. A clip then starts at a key frame; its times say where.
    """
    chosen = [(name, each, _chosen(each, only)) for name, each in named(result)]
    if only is not None and not any(numbers for _, _, numbers in chosen):
        raise ShotlabError("No video has a shot or scene with one of these numbers. They count from 1.")
    for name, each, _ in chosen:
        check_clip_folder(Path(folder), name, kind_of(each), only)
    clips = []
    for name, each, numbers in chosen:
        try:
            clips += _cut(each, Path(folder, name), numbers, copy) if numbers else []
        except ShotlabError as error:
            if isinstance(error, SetupError) or not isinstance(result, Results):
                raise
            result.failed.append(Problem.of(each.video, error))
    return clips


def split_video[Listed: ShotList](result: ShotList | Results[Listed], folder: Location) -> list[Path]:
    """Write a clip for each scene or shot, as `cut_clips` does, and return their paths."""
    return [clip.path for clip in cut_clips(result, folder)]


def _chosen(result: ShotList, only: Collection[int] | None) -> list[int]:
    return [number for number in range(1, len(spans_of(result)) + 1) if only is None or number in only]


def _cut(result: ShotList, stem: Path, numbers: list[int], copy: bool) -> list[Clip]:
    with VideoFile(result.video) as source:
        suffix = copied_suffix(source) if copy else encoded_suffix(source)
        warn_of_lost_tracks(source, suffix)
    spans, clips = spans_of(result), []
    digits = max(len(str(len(spans))), LEAST_DIGITS)
    for number in numbers:
        path, span = Path(f"{stem}-{kind_of(result)}-{number:0{digits}}{suffix}"), spans[number - 1]
        clips.append(Clip(result.video, number, path, span.start_s, span.end_s))
    timecodes = Timecodes.starting_at(result.timecode, result.fps)
    if copy:
        return copy_clips(result.video, clips, timecodes, result.duration_s)
    encode_clips(result.video, clips, timecodes)
    return clips
