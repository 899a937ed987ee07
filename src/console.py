"""The terminal: results go to stdout; progress and messages go to stderr."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

from .files import Table as Rows

Item = TypeVar("Item")

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show a bar, on a terminal only. Yields a function that takes the amount done so far."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeRemainingColumn(), console=messages, transient=True, disable=not messages.is_terminal
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)


def track(items: Sequence[Item], description: str) -> Iterable[Item]:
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
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    if title:
        console.print(title, style="bold")
    console.print(table)
