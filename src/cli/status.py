"""`shotlab status`."""

from dataclasses import asdict

from .options import AsJson, Library
from .output import print_json


def status(library: Library, as_json: AsJson = False) -> None:
    """Sum up what a library holds."""
    from ..core.console import print_table
    from ..library.holdings import library_status

    summary = asdict(library_status(library))
    if as_json:
        print_json(summary)
    else:
        summary["codecs"] = ", ".join(f"{codec} {count}" for codec, count in summary["codecs"].items())
        rows = [{"what": name.replace("_", " "), "value": str(value)} for name, value in summary.items()]
        print_table(rows)
