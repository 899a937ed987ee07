"""`shotlab index`."""

from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from .options import AsJson, Backbone, Checkpoint, Library, Nets, Shard, Videos, parse_shard, register_nets
from .output import print_json, report_failures


def index(
    paths: Videos,
    library: Library,
    backbone: Backbone = None,
    checkpoint: Checkpoint = None,
    scenes: Annotated[
        bool | None,
        Option(help="Fingerprint each scene too, which finds partial copies. On for a new library."),
    ] = None,
    shard: Shard = None,
    nets: Nets = None,
    as_json: AsJson = False,
) -> None:
    """Add videos to a library, or bring it up to date. Bad files are listed and passed over."""
    from ..core.console import messages, print_table
    from ..library.index import index_videos

    register_nets(nets)
    report = index_videos(paths, library, backbone, checkpoint, scenes, parse_shard(shard))
    report_failures(report.failed)
    for problem in report.blank:
        messages.print(f"warning: {problem.video}: {problem.reason}")
    if report.offline:
        messages.print(
            f"warning: {report.offline} file(s) of these folders were not seen. They stay in the library as offline. "
            "If they are gone for good, take them out with `shotlab remove FOLDER --offline`."
        )
    if as_json:
        print_json(asdict(report))
    else:
        print_table([vars(report) | {"failed": len(report.failed), "blank": len(report.blank)}])
    if report.failed and not (report.indexed or report.unchanged):
        raise Exit(1)
