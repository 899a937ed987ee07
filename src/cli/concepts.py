"""`shotlab concepts`."""

from dataclasses import asdict
from math import ceil
from typing import Annotated

from typer import Exit, Option

from .options import AsJson, Checkpoint, Nets, Videos, comma_list, register_nets
from .output import print_json, report_failures


def concepts(
    videos: Videos,
    checkpoint: Checkpoint = None,
    labels: Annotated[
        str, Option(metavar="A,B", help='Phrases to detect with no training, as in "fire,a crowd".')
    ] = "",
    backbone: Annotated[
        str | None, Option(metavar="NAME", help="Where the checkpoint's backbone is now, or another SigLIP.")
    ] = None,
    nets: Nets = None,
    as_json: AsJson = False,
) -> None:
    """Say which concepts appear in videos, and when."""
    from ..concepts.detect import detect_concepts
    from ..core.console import print_table
    from ..core.pages import clock

    register_nets(nets)
    result = detect_concepts(videos, checkpoint, comma_list(labels), backbone)
    report_failures(result.failed)
    if as_json:
        print_json(asdict(result))
    else:
        rows = [
            {
                "video": str(tagged.video),
                "concept": concept.name,
                "score": concept.score,
                "present": "yes" if concept.present else "no",
                "at": " ".join(f"{clock(each.start_s)}-{clock(ceil(each.end_s))}" for each in concept.ranges),
            }
            for tagged in result.videos
            for concept in tagged.concepts
        ]
        print_table(rows)
    if not result.videos:
        raise Exit(1)
