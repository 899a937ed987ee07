"""`shotlab review`."""

import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Library, MinScore


def review(
    library: Library,
    min_score: MinScore = 0.5,
    port: Annotated[int, Option(help="0 takes any free port.")] = 0,
    export: Annotated[
        Path | None, Option(metavar="CSV", help="Write the decisions as labels, and serve nothing.")
    ] = None,
) -> None:
    """Accept or reject matches and template hits, on a local page."""
    from ..core.console import messages
    from ..library.export import export_decisions
    from ..review.server import review_server

    if export:
        messages.print(f"Wrote {len(export_decisions(library, export))} row(s) to {export}.")
        return
    server = review_server(library, min_score, port)
    print(server.url, flush=True)
    messages.print("Open this address in a browser. Decisions are saved as you make them. Ctrl-C ends it.")
    if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        webbrowser.open(server.url)
    server.serve()
