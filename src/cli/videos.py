"""`shotlab videos`."""

from .options import AsJson, Library
from .output import print_json


def videos(library: Library, as_json: AsJson = False) -> None:
    """List a library's files, with their fingerprints as text."""
    from ..copies.index import list_videos
    from ..core.console import print_table

    rows = [
        {"video": str(f.path), "duration_s": f.duration_s, "size": f.size, "fingerprint": f.fingerprint}
        for f in list_videos(library)
    ]
    if as_json:
        print_json({"videos": rows})
    else:
        print_table(rows)
