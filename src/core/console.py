"""The terminal: results go to stdout; progress and messages go to stderr."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from .errors import printable
from .files import Table as Rows


class _PlainConsole(Console):
    """Prints text as it is: no markup, and no control character."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, soft_wrap=stderr, markup=False, highlight=False, emoji=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


messages = _PlainConsole(stderr=True)

_bars = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    TaskProgressColumn(),
    TimeRemainingColumn(),
    console=messages,
    transient=True,
    redirect_stdout=False,
)
_changing_bars = threading.Lock()


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar, on a terminal only, from any thread. Yields a function that takes the amount done."""
    if not messages.is_terminal:
        yield lambda done: None
        return
    with _changing_bars:
        task = _bars.add_task(printable(description), total=total)
        _bars.start()
    try:
        yield lambda done: _bars.update(task, completed=done)
    finally:
        with _changing_bars:
            _bars.remove_task(task)
            if not _bars.tasks:
                _bars.stop()


@contextmanager
def silenced(quiet: bool) -> Iterator[None]:
    """Suppress messages within the block if `quiet`, as in a process whose messages another one prints too."""
    held, messages.quiet = messages.quiet, quiet
    try:
        yield
    finally:
        messages.quiet = held


def track[Item](items: Sequence[Item], description: str) -> Iterable[Item]:
    with progress(description, len(items)) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done)


def print_table(rows: Rows, title: str | None = None) -> None:
    """Print rows with numbers to three decimals. No cell is cut short."""

    def cell(value: object) -> str:
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    names = list(dict.fromkeys(name for row in rows for name in row))
    texts = {name for row in rows for name in row if isinstance(row[name], str)}
    table = Table(
        *(Column(name, justify="left" if name in texts else "right", overflow="fold") for name in names),
        box=box.SIMPLE_HEAD,
    )
    for row in rows:
        table.add_row(*(cell(row.get(name)) for name in names))
    console = _PlainConsole()
    if not console.is_terminal:
        console.width = 10_000
    if title:
        console.print(title, style="bold")
    console.print(table)
