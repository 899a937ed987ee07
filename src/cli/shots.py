"""`shotlab shots`."""

from .options import AsJson, Checkpoint, ClipFolder, Nets, SegmentFiles, Videos, one_or_several, register_nets
from .output import deliver_segments


def shots(
    paths: Videos,
    out: SegmentFiles = None,
    split: ClipFolder = None,
    checkpoint: Checkpoint = None,
    nets: Nets = None,
    as_json: AsJson = False,
) -> None:
    """Find the cuts, dissolves and fades in videos."""
    from ..reports.segments import check_outputs
    from ..shots.detect import detect_shots

    register_nets(nets)
    videos = one_or_several(paths)
    check_outputs(videos, "shot", out or [], split)
    deliver_segments(detect_shots(videos, checkpoint), out or [], split, as_json)
