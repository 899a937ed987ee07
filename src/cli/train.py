"""`shotlab train`."""

import sys

import typer


def train(context: typer.Context) -> None:
    """Train and evaluate a model. Takes Hydra overrides, as train.py does."""
    from ..training.entry import main

    sys.argv[1:] = context.args
    main()
