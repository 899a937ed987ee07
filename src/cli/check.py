"""`shotlab check`."""

from dataclasses import asdict

from typer import Exit

from .options import AsJson, Library, Nets, Videos, register_nets
from .output import print_json, report_failures


def check(paths: Videos, library: Library, nets: Nets = None, as_json: AsJson = False) -> None:
    """Say which files a library holds already, holds in part, or lacks. Nothing is added to it."""
    from ..copies.intake import check_videos
    from ..core.console import print_table
    from ..reports.holdings import intake_rows

    register_nets(nets)
    result = check_videos(paths, library)
    report_failures(result.failed)
    if as_json:
        print_json(asdict(result))
    elif result.videos:
        print_table(intake_rows(result))
    if not result.videos:
        raise Exit(1)
