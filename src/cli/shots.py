"""`shotlab shots`."""

from pathlib import Path
from typing import TYPE_CHECKING

from .options import AsJson, Checkpoint, ClipFolder, SegmentFiles, Video, print_json

if TYPE_CHECKING:
    from ..pipelines.shots import ShotList


def shots(
    video: Video,
    out: SegmentFiles = None,
    split: ClipFolder = None,
    checkpoint: Checkpoint = None,
    as_json: AsJson = False,
) -> None:
    """Find the cuts, dissolves and fades in a video."""
    from ..pipelines.shots import detect_shots
    from ..reports.segments import check_outputs

    check_outputs(video, "shot", out or [], split)
    deliver(detect_shots(video, checkpoint), out or [], split, as_json)


def deliver(result: "ShotList", files: list[Path], clip_folder: Path | None, as_json: bool) -> None:
    from ..console import print_table
    from ..reports.segments import rows, save_segments, split_video

    for path in files:
        save_segments(result, path)
    if clip_folder:
        split_video(result, clip_folder)
    if as_json:
        print_json(result.as_json())
    else:
        print_table(rows(result))
