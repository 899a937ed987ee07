"""`shotlab summarize`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import AsJson, Backbone, Checkpoint, Video
from .output import print_json


def summarize(
    video: Video,
    out: Annotated[Path, Option(metavar="DIR", help="Files that you put or edited there are kept.")],
    count: Annotated[int | None, Option(metavar="N", help="Make this many keyframes.")] = None,
    checkpoint: Checkpoint = None,
    backbone: Backbone = None,
    as_json: AsJson = False,
) -> None:
    """Make ranked keyframes and a zoomable tapestry of a video."""
    from ..core.console import messages, print_table
    from ..reports import summary

    result = summary.summarize(video, out, count, checkpoint, backbone)
    if as_json:
        print_json(asdict(result))
    else:
        print_table([vars(keyframe) | {"image": str(keyframe.image)} for keyframe in result.keyframes])
        messages.print(f"Open {result.page}")
