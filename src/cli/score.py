"""`shotlab score`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import AsJson, Library, MinScore
from .output import print_json


def score(
    library: Library,
    vcdb: Annotated[
        Path, Option(metavar="DIR", help="A set in VCDB's layout, whose videos the library holds.")
    ],
    min_score: MinScore = 0.5,
    as_json: AsJson = False,
) -> None:
    """Score a library's matches against a VCDB annotation."""
    from ..copies.evaluation import score_library
    from ..core.console import print_table

    result = score_library(library, vcdb, min_score)
    if as_json:
        print_json(asdict(result))
    else:
        rows = [{"metric": name, "score": value} for name, value in result.scores.items()]
        print_table(rows, f"{result.videos} videos, {result.true_pairs} true pairs")
