"""`shotlab videos`."""

from dataclasses import asdict

from .options import AsJson, Library
from .output import print_json


def videos(library: Library, as_json: AsJson = False) -> None:
    """List a library's files, with their facts. The JSON has their fingerprints too."""
    from ..core.console import print_table
    from ..library.holdings import list_videos
    from ..reports.holdings import file_row

    files = list_videos(library)
    if as_json:
        print_json({"videos": [asdict(file.shown) | {"fingerprint": file.fingerprint} for file in files]})
    else:
        print_table([file_row(file.shown) for file in files])
