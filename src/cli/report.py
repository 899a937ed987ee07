"""`shotlab report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import AsJson, comma_list
from .output import print_json


def report(
    runs: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of runs or of sweeps.")],
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also write a .md, .tex, .csv or .html file. Repeatable."),
    ] = None,
    metrics: Annotated[
        str, Option(metavar="A,B", help="The test scores to show. Rows are compared in the first.")
    ] = "",
    rank_on: Annotated[
        str | None, Option(metavar="SCORE", help="The validation score that orders the rows, such as val/F1.")
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="ROW", help="The row with which the others are compared, if not the first."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a table of runs, with baselines, intervals and a paired test against the best."""
    from ..core.console import print_table
    from ..core.errors import printable
    from ..training.results.report import caption, cells, plain_cell, report_runs

    result = report_runs(runs, out or [], comma_list(metrics), rank_on, reference)
    if as_json:
        print_json(asdict(result))
        return
    for table in result.tables:
        header, *rows = cells(table, cell=lambda score: plain_cell(score).replace(" ", "\n", 1))
        print_table([dict(zip(header, row, strict=True)) for row in rows])
        print(printable(caption(table)))
