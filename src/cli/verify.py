"""`shotlab verify`."""

from dataclasses import asdict
from typing import Annotated

from typer import Exit, Option

from .options import AsJson, Library
from .output import print_json


def verify(
    library: Library,
    restart: Annotated[bool, Option("--restart", help="Do not resume an interrupted audit.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read every file of a library again, and name those that have changed or gone."""
    from ..core.console import print_table
    from ..library.fixity import verify_library
    from ..reports.holdings import fault_rows

    audit = verify_library(library, restart)
    if as_json:
        print_json(asdict(audit))
    else:
        if audit.faults:
            print_table(fault_rows(audit))
        resumed = f" An interrupted audit had read {audit.resumed} of them." if audit.resumed else ""
        print(f"{audit.intact} of {audit.intact + len(audit.faults)} file(s) are intact.{resumed}")
    if audit.faults:
        raise Exit(1)
