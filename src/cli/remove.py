"""`shotlab remove`."""

from typing import Annotated

from typer import Option

from .options import AsJson, Library, Videos
from .output import print_json


def remove(
    paths: Videos,
    library: Library,
    offline: Annotated[
        bool, Option("--offline", help="Take out only the files that are not there now.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take files, or all that lie in folders, out of a library. No video is deleted."""
    from ..core.console import messages, print_table
    from ..library.holdings import remove_videos

    removed = remove_videos(paths, library, offline)
    if as_json:
        print_json({"removed": removed})
    elif removed:
        print_table([{"removed": str(path)} for path in removed])
    messages.print(f"Took {len(removed)} file(s) out of {library}. No video was deleted.")
