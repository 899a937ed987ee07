"""Command-line overrides: quoting paths in them, and naming folders after them."""

import re
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from ..core.files import digest

PATH_OVERRIDE = re.compile(r"(\+{0,2}[\w.]*(?:root|path|dir|file|source))=([^'\"].*)", re.DOTALL)
# These say where a job runs and who watches it. The same job keeps its folder when they change.
NO_PART_OF_A_JOB = ("hydra", "logger", "resume", "datamodule.num_workers", "search.trials", "search.parallel")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def quote_path(argument: str, multirun: bool) -> str:
    """Quote the value of an override that names a path, which Hydra's grammar would take apart.

    In a multirun, commas make a sweep only if each part exists and the whole does not.
    """
    match = PATH_OVERRIDE.fullmatch(argument)
    if not match or match[2] == "null":
        return argument
    key, value = match.groups()
    parts = value.split(",")
    swept = multirun and not Path(value).exists() and all(p == "demo" or Path(p).exists() for p in parts)
    return f"{key}=" + ",".join(map(quoted, parts if swept else [value]))


def value_of(arguments: Sequence[str], key: str) -> str | None:
    """The last value given to `key`, without its quotes."""
    given = [argument for argument in arguments if argument.startswith(f"{key}=")]
    if not given:
        return None
    override = OverridesParser.create().parse_override(given[-1])
    if override.is_sweep_override():
        return given[-1].partition("=")[2]
    return None if override.value() is None else str(override.value())


def settings_of(arguments: Sequence[str]) -> dict[str, str]:
    """The overrides that decide what a job learns, by key."""
    pairs = (argument.lstrip("+").partition("=") for argument in arguments if not argument.startswith("-"))
    return dict(sorted((key, value) for key, _, value in pairs if not key.startswith(NO_PART_OF_A_JOB)))


def job_folder_name(arguments: Sequence[str]) -> str:
    """A name that is the same whenever these overrides are given, so that a sweep finds its earlier work."""
    settings = settings_of(arguments)
    short = {key: value for key, value in settings.items() if re.fullmatch(r"[\w.,-]{1,20}", value)}
    words = [
        value if "." not in key and not value[0].isdigit() else f"{key.split('.')[-1]}{value}"
        for key, value in short.items()
    ]
    return "_".join([*(word.replace(",", "+") for word in words), ""])[:60] + digest(settings)[:8]
