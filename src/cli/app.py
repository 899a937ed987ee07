"""The `shotlab` command. Subcommands import their work lazily, so that `--help` is quick."""

import typer

from ..errors import exit_on_error
from . import (
    concepts,
    copies,
    dashboard,
    extract,
    find,
    index,
    review,
    scenes,
    score,
    shots,
    summarize,
    train,
    videos,
)

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.callback()
def shotlab() -> None:
    """Shots, scenes, copies, summaries and concepts in edited video."""


for command in (
    shots.shots,
    scenes.scenes,
    index.index,
    videos.videos,
    copies.copies,
    find.find,
    review.review,
    score.score,
    summarize.summarize,
    concepts.concepts,
    dashboard.dashboard,
):
    app.command()(command)
app.add_typer(extract.extract, name="extract")
app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True}, add_help_option=False
)(train.train)


def main() -> None:
    with exit_on_error():
        app()
