"""Command-line overrides: quoting paths in them, and naming folders after them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from ...core.files import digest

PATH_OVERRIDE = re.compile(r"(\+{0,2}[\w.]*(?:root|path|dir|file|source|from))=([^'\"].*)", re.DOTALL)
NEW_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir")
REPEATS = ("seed", "datamodule.fold", "datamodule.split_seed")  # they leave a job's config and data the same
# These say where a job runs and who watches it. The same job keeps its folder when they change.
NO_PART_OF_A_JOB: tuple[str, ...] = ("hydra", "logger", "resume", "rank_on", "collective_timeout_min")
NO_PART_OF_A_JOB += ("datamodule.num_workers", "search.trials", "search.parallel")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def quote_path(argument: str, multirun: bool) -> str:
    """Quote a path that Hydra's grammar would take apart or misread. All else stays as it was typed.

    In a multirun, commas make a sweep unless the whole value exists.
    """
    match = PATH_OVERRIDE.fullmatch(argument)
    if not match or match[2] == "null":
        return argument
    key, value = match.groups()
    if key.lstrip("+") in NEW_FOLDERS or os.path.lexists(value):
        return f"{key}={quoted(value)}"
    is_list = value[0] + value[-1] == "[]"
    parts = [part.strip() for part in value[1:-1].split(",")] if is_list else value.split(",")
    if (is_list or multirun) and all(part == "demo" or os.path.lexists(part) for part in parts):
        listed = ",".join(map(quoted, parts))
        return f"{key}=[{listed}]" if is_list else f"{key}={listed}"
    with suppress(HydraException):
        if not OverridesParser.create().parse_overrides([argument])[0].is_sweep_override() or multirun:
            return argument
    return f"{key}=[{','.join(map(quoted, parts))}]" if is_list else f"{key}={quoted(value)}"


def settings_of(arguments: Sequence[str]) -> dict[str, str]:
    """The overrides that decide what a job learns, by key."""
    pairs = (argument.lstrip("+").partition("=") for argument in arguments)
    settings = dict(sorted((key, value) for key, _, value in pairs if not key.startswith(NO_PART_OF_A_JOB)))
    return {key: value for key, value in settings.items() if value != "null" or f"~{key}" not in settings}


def job_folder_name(arguments: Sequence[str]) -> str:
    """A name that is the same whenever these overrides are given, so that a sweep finds its earlier work."""
    settings = settings_of(arguments)
    short = {key: value for key, value in settings.items() if re.fullmatch(r"[\w.,-]{1,20}", value)}
    words = [
        value if "." not in key and not value[0].isdigit() else f"{key.split('.')[-1]}{value}"
        for key, value in short.items()
    ]
    return "_".join([*(word.replace(",", "+") for word in words), ""])[:60] + digest(settings)[:8]
