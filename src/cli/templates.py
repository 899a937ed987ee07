"""`shotlab templates`."""

from typing import Annotated

from typer import Option

from .options import AsJson, Library
from .output import print_json


def templates(
    library: Library,
    remove: Annotated[
        str | None, Option(metavar="NAME", help="Take this one out first, with the decisions on its hits.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the templates that a library has been searched for."""
    from ..core.console import messages, print_table
    from ..library.holdings import list_templates, remove_template

    if remove is not None:
        removed = remove_template(library, remove)
        messages.print(f"Took {removed.name} out, with {removed.accepted + removed.rejected} decision(s).")
    rows = [vars(each) | {"folder": each.folder and str(each.folder)} for each in list_templates(library)]
    if as_json:
        print_json({"templates": rows})
    elif rows:
        print_table(rows)
    else:
        messages.print("There is none. `shotlab find --templates DIR` adds some.")
