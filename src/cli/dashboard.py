"""`shotlab dashboard`."""

from typing import Annotated

from typer import Option


def dashboard(
    entity: Annotated[str, Option(help="Your W&B user or team.")],
    project: Annotated[str, Option(help="The project that the runs log to.")] = "shotlab",
) -> None:
    """Create the dashboard in a W&B project, and print its address."""
    from ..training.dashboard import create_dashboard

    print(create_dashboard(entity, project))
