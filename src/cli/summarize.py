"""`shotlab summarize`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from .options import AsJson, Backbone, Checkpoint, Nets, Videos, one_or_several, register_nets
from .output import print_json, report_failures


def summarize(
    paths: Videos,
    out: Annotated[Path, Option(metavar="DIR", help="Files that you put or edited there are kept.")],
    count: Annotated[int | None, Option(metavar="N", help="Make this many keyframes.")] = None,
    checkpoint: Checkpoint = None,
    backbone: Backbone = None,
    nets: Nets = None,
    as_json: AsJson = False,
) -> None:
    """Make ranked keyframes and a zoomable tapestry of each video."""
    from ..core.console import messages, print_table
    from ..summary import summarize as summary

    register_nets(nets)
    result = summary.summarize(one_or_several(paths), out, count, checkpoint, backbone)
    if isinstance(result, summary.Summary):
        rows = [vars(keyframe) | {"image": str(keyframe.image)} for keyframe in result.keyframes]
    else:
        report_failures(result.failed)
        rows = [
            {"video": str(s.video), "keyframes": len(s.keyframes), "page": str(s.page)} for s in result.videos
        ]
    if as_json:
        print_json(asdict(result))
    elif rows:
        print_table(rows)
        messages.print(f"Open {result.page}")
    if not rows:
        raise Exit(1)
