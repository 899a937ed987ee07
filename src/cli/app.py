"""The `shotlab` command. Subcommands import their work lazily, so that `--help` is quick."""

import io
import os
import sys
from typing import Annotated

import typer

from ..core.collector import spare_full_collections
from ..core.errors import INTERRUPTED, exit_on_error
from . import (
    check,
    concepts,
    copies,
    dashboard,
    demo,
    extract,
    find,
    index,
    remove,
    report,
    review,
    scenes,
    score,
    shots,
    status,
    summarize,
    templates,
    train,
    verify,
    videos,
)

app = typer.Typer(
    help="Shots, scenes, copies, summaries and concepts in edited video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo, shots.shots, scenes.scenes, index.index, videos.videos, status.status, copies.copies, check.check,
    find.find, templates.templates, review.review, remove.remove, verify.verify, score.score,
    summarize.summarize, concepts.concepts, report.report, dashboard.dashboard,
):  # fmt: skip
    app.command()(command)


def print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"shotlab {version('shotlab')}")
        raise typer.Exit


@app.callback()
def choose_device(
    _: Annotated[
        bool,
        typer.Option("--version", callback=print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
    device: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Where pretrained models run: auto (the default), cpu, cuda or cuda:N."
        ),
    ] = None,
) -> None:
    if device:
        os.environ["SHOTLAB_DEVICE"] = device  # further processes inherit it


HYDRA_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}
app.command(context_settings=HYDRA_ARGUMENTS, add_help_option=False)(train.train)
app.add_typer(extract.extract, name="extract")


def main() -> None:
    spare_full_collections()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may hold bytes that are no text
        sys.stdout.reconfigure(errors="backslashreplace")
    with exit_on_error():
        try:
            app()
        except SystemExit as stop:
            if stop.code == INTERRUPTED:  # Typer ends silently on Ctrl-C
                raise KeyboardInterrupt from None
            raise
