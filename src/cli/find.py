"""`shotlab find`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.errors import ShotlabError
from .options import AsJson, Library, Nets, ReportFiles, register_nets
from .output import deliver_matches


def find(
    library: Library,
    templates: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of pictures for each thing to find.")
    ] = None,
    video: Annotated[Path | None, Option(metavar="FILE", help="List the videos nearest to this one.")] = None,
    text: Annotated[str | None, Option(metavar="WORDS", help="Find what these words describe.")] = None,
    min_score: Annotated[
        float | None, Option(metavar="X", help="From 0 to 1. 0.5 by default, but 0 with --video.")
    ] = None,
    out: ReportFiles = None,
    nets: Nets = None,
    as_json: AsJson = False,
) -> None:
    """Search a library by pictures, by a video or by words."""
    if [templates, video, text].count(None) != 2:
        raise ShotlabError("Say what to find with exactly one of --templates, --video and --text.")
    from ..reports.matches import check_report
    from ..search.find import find_templates, find_text, find_video

    for path in out or []:
        check_report(path)
    register_nets(nets)
    least = () if min_score is None else (min_score,)
    if templates:
        result = find_templates(library, templates, *least)
    elif video:
        result = find_video(library, video, *least)
    else:
        result = find_text(library, text or "", *least)
    deliver_matches(result, out or [], as_json)
