"""`shotlab train`."""

import typer


def train(context: typer.Context) -> None:
    """Train and evaluate a model. Takes Hydra overrides, as train.py does."""
    from ..training import entry

    entry.train(*context.args)
