"""`shotlab copies`."""

from .options import AsJson, Library, MinScore, ReportFiles
from .output import deliver_matches


def copies(
    library: Library, min_score: MinScore = 0.5, out: ReportFiles = None, as_json: AsJson = False
) -> None:
    """List the videos that share footage, with the shared ranges."""
    from ..copies.index import BLANK
    from ..copies.pairs import find_copies
    from ..core.console import messages
    from ..reports.matches import check_report

    for path in out or []:
        check_report(path)
    result = find_copies(library, min_score)
    if result.blank:
        messages.print(f"{len(result.blank)} video(s) left out, such as {result.blank[0]}: {BLANK}.")
    deliver_matches(result, out or [], as_json)
