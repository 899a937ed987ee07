"""`shotlab shots`."""

from .options import AsJson, Checkpoint, ClipFolder, SegmentFiles, Video
from .output import deliver_segments


def shots(
    video: Video,
    out: SegmentFiles = None,
    split: ClipFolder = None,
    checkpoint: Checkpoint = None,
    as_json: AsJson = False,
) -> None:
    """Find the cuts, dissolves and fades in a video."""
    from ..reports.segments import check_outputs
    from ..shots.detect import detect_shots

    check_outputs(video, "shot", out or [], split)
    deliver_segments(detect_shots(video, checkpoint), out or [], split, as_json)
