"""`shotlab demo`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")] = Path("shotlab-demo"),
) -> None:
    """Generate a few videos, run every pipeline on them, and print the path of a page of results."""
    from ..demo import run_demo

    with redirect_stdout(sys.stderr):  # the training's table is no result of this command
        page = run_demo(out)
    print(page)
