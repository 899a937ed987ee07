"""`shotlab copies`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .options import AsJson, Library, MinScore, ReportFiles, print_json

if TYPE_CHECKING:
    from ..files import Table
    from ..pipelines.copies import Copies
    from ..pipelines.find import Hits


def copies(
    library: Library, min_score: MinScore = 0.5, out: ReportFiles = None, as_json: AsJson = False
) -> None:
    """List the videos that share footage, with the shared ranges."""
    from ..console import messages
    from ..pipelines.copies import find_copies
    from ..pipelines.index import BLANK
    from ..reports.matches import check_report

    for path in out or []:
        check_report(path)
    result = find_copies(library, min_score)
    if result.blank:
        messages.print(f"{len(result.blank)} video(s) left out, such as {result.blank[0]}: {BLANK}.")
    deliver(result, out or [], as_json)


def deliver(result: "Copies | Hits", files: list[Path], as_json: bool) -> None:
    from ..console import messages, print_table
    from ..reports.matches import rows, save_matches

    for path in files:
        save_matches(result, path)
    if as_json:
        print_json(asdict(result))
    elif table := rows(result):
        print_table(_shortened(table))
    else:
        messages.print("Nothing found. A lower --min-score lists weaker candidates.")


def _shortened(table: "Table") -> "Table":
    """Paths without the folder that they all share, times as ranges, and no empty column."""
    paths = [str(row[key]) for row in table for key in ("a", "b", "video") if key in row]
    shared = os.path.commonpath([Path(path).parent for path in paths])
    lines = []
    for row in table:
        line: dict[str, object] = {}
        for key, value in row.items():
            if key.endswith("start_s"):
                side = key.removesuffix("start_s")
                line[f"{side}seconds".replace("_", " ")] = f"{value:.1f}-{row[f'{side}end_s']:.1f}"
            elif value is not None and not key.endswith("end_s"):
                line[key] = os.path.relpath(str(value), shared) if key in ("a", "b", "video") else value
        lines.append(line)
    return lines
