"""Printing and saving the results that several commands share."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from .options import Splitting

if TYPE_CHECKING:
    from ..copies.find import Copies
    from ..core.files import Table
    from ..search.hits import Hits
    from ..shots.detect import ShotList
    from ..video.batch import Problem, Results


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def report_failures(problems: list[Problem]) -> None:
    from ..core.console import messages

    for problem in problems:
        messages.print(f"failed: {problem.video}: {problem.reason}")


def deliver_segments(
    result: ShotList | Results[Any], files: list[Path], splitting: Splitting, as_json: bool
) -> None:
    """Save, cut and print the results. Exit with 1 if none could be cut, or if all failed, which replaces no file."""
    from ..core.console import print_table
    from ..reports.clips import cut_clips
    from ..reports.segments import results_as_json, save_segments
    from ..reports.spans import table_rows
    from ..video.batch import Results

    rows: Table
    if isinstance(result, Results):
        rows = [{"video": str(each.video), **row} for each in result.videos for row in table_rows(each)]
    else:
        rows = table_rows(result)
    for path in files if rows else []:
        save_segments(result, path)
    clips = []
    if splitting.folder and rows:
        clips = cut_clips(result, splitting.folder, splitting.only, splitting.copy)
    if isinstance(result, Results):
        report_failures(result.failed)
    if as_json:
        values = results_as_json(result) if isinstance(result, Results) else result.as_json()
        print_json(values | ({"clips": [asdict(clip) for clip in clips]} if splitting.folder else {}))
    elif rows:
        print_table(rows)
        if splitting.copy and clips:
            cuts: Table = [{"clip": str(c.path), "start_s": c.start_s, "end_s": c.end_s} for c in clips]
            print_table(cuts, "Where the cuts fell")
    if not rows or (splitting.folder and not clips):
        raise Exit(1)


def deliver_matches(result: Copies | Hits, files: list[Path], as_json: bool) -> None:
    from ..core.console import messages, print_table
    from ..reports.matches import rows, save_matches

    for path in files:
        save_matches(result, path)
    if as_json:
        print_json(asdict(result))
    elif table := rows(result):
        print_table(shortened(table))
    else:
        messages.print("Nothing found. A lower --min-score lists weaker candidates.")


def shortened(table: Table) -> Table:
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
