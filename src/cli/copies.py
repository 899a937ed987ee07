"""`shotlab copies`."""

from typing import Annotated

from typer import Option

from .options import AsJson, Library, MinScore, ReportFiles
from .output import deliver_matches, shortened


def copies(
    library: Library,
    min_score: MinScore = 0.5,
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="List every pair of a crowd of copies, as --json and --out do.")
    ] = False,
    out: ReportFiles = None,
    as_json: AsJson = False,
) -> None:
    """List the videos that share footage, with the shared ranges."""
    from ..copies.find import find_copies
    from ..copies.scores import DEFAULT_MIN_SCORE
    from ..core.console import messages, print_table
    from ..library.frame_features import BLANK
    from ..reports.holdings import group_rows
    from ..reports.matches import check_report

    for path in out or []:
        check_report(path)
    result = find_copies(library, min_score, every_pair=all_pairs or as_json or bool(out))
    if result.blank:
        messages.print(f"{len(result.blank)} video(s) left out, such as {result.blank[0]}: {BLANK}.")
    deliver_matches(result, out or [], as_json)
    if result.groups and not as_json:
        print_table(shortened(group_rows(result)), "Groups of duplicates, and which file to keep")
    if offline := [file.video for file in result.files if file.offline]:
        messages.print(
            f"{len(offline)} of these files, such as {offline[0]}, are offline. If you deleted them, take them out "
            "with `shotlab remove FOLDER --offline`."
        )
    if result.abridged:
        messages.print("Pairs that follow from these are left out. Add --all-pairs to list them.")
    likely = [match for match in result.matches if match.score >= DEFAULT_MIN_SCORE]
    if unchecked := sum(match.kind == "unchecked" for match in likely):
        messages.print(
            f"{unchecked} match(es) are unchecked, and may be other takes of one place, since a video is out of "
            "reach. Run this again when its drive is back."
        )
