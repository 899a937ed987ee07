"""Printing and saving the results that several commands share."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..copies.find import Hits
    from ..copies.pairs import Copies
    from ..core.files import Table
    from ..shots.detect import ShotList


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def deliver_segments(result: "ShotList", files: list[Path], clip_folder: Path | None, as_json: bool) -> None:
    from ..core.console import print_table
    from ..reports.segments import rows, save_segments, split_video

    for path in files:
        save_segments(result, path)
    if clip_folder:
        split_video(result, clip_folder)
    if as_json:
        print_json(result.as_json())
    else:
        print_table(rows(result))


def deliver_matches(result: "Copies | Hits", files: list[Path], as_json: bool) -> None:
    from ..core.console import messages, print_table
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
