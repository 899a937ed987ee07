"""Self-contained HTML pages. Every value is escaped."""

import base64
import os
from functools import cache
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .files import write_text


def clock(time_s: float) -> str:
    """Format a time as a player shows it: 3725.5 as 1:02:05, and 65 as 1:05."""
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def data_url(content: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def relative_url(target: Path, page: Path) -> str:
    """A link that still works when the page and its target move together."""
    return quote(os.fsencode(Path(os.path.relpath(target.resolve(), page.resolve().parent)).as_posix()))


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(Path(__file__).parents[1])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(clock=clock, data_url=data_url)
    return environment


def render(template: str, **values: object) -> str:
    """Fill in a template, given by its path within shotlab, such as `summary/templates/summary.html`."""
    return _environment().get_template(template).render(values)


def write_page(path: Path, template: str, **values: object) -> None:
    write_text(path, render(template, **values))
