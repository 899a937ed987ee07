"""Where shotlab keeps files, and how it writes them so that a crash leaves no half of one."""

import csv
import hashlib
import io
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from .errors import ShotlabError

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]
Table = Sequence[Mapping[str, object]]


def as_paths(locations: Locations) -> list[Path]:
    return (
        [Path(locations)] if isinstance(locations, str | os.PathLike) else [Path(each) for each in locations]
    )


def cache_dir() -> Path:
    """`SHOTLAB_CACHE`, or the platform's cache folder. All of it can be made again."""
    return Path(os.environ.get("SHOTLAB_CACHE") or platformdirs.user_cache_dir("shotlab")).expanduser()


def digest(*parts: object) -> str:
    """A short name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    """A short name for a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def content_digest(content: bytes) -> str:
    """The `file_digest` that a file with these bytes has."""
    return hashlib.sha256(content).hexdigest()[:32]


def check_size(path: Path, most_bytes: int) -> None:
    """Refuse a file that is missing or too large to read."""
    if not path.is_file():
        raise ShotlabError(f"{path}: no such file. Check the path.")
    if (size := path.stat().st_size) > most_bytes:
        raise ShotlabError(f"{path}: {size >> 20} MiB is past the limit of {most_bytes >> 20} MiB. Split it.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = str(path)
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


def check_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise ShotlabError(f"{path}: is not empty. Choose a new folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose content moves into the empty `path` if the block ends well."""
    check_empty(path)
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path) as scratch:
        yield Path(scratch)
        for entry in list(Path(scratch).iterdir()):
            entry.rename(path / entry.name)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, default=str) + "\n")


def read_text(path: Path, most_bytes: int) -> str:
    check_size(path, most_bytes)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ShotlabError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None


def read_json(path: Path, most_bytes: int) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        value = json.loads(read_text(path, most_bytes))
    except (ValueError, RecursionError) as error:
        raise ShotlabError(f"{path}: not valid JSON ({error}). Correct it.") from None
    if not isinstance(value, dict):
        raise ShotlabError(f'{path}: expected a JSON object, as in {{"name": ...}}.')
    return value


FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(rows: Table, columns: Sequence[str] | None = None) -> bytes:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value

    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(inert, columns))
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def write_csv(path: Path, rows: Table, columns: Sequence[str] | None = None) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(csv_bytes(rows, columns))
