"""Reading files within limits, and writing them so that a crash leaves no half of one."""

import csv
import hashlib
import io
import json
import os
import re
import tempfile
import unicodedata
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .errors import ShotlabError
from .limits import LABEL_FILE_BYTES

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]
Table = Sequence[Mapping[str, object]]

FORMULA = re.compile(r"'*[=+@\t\r-]")
CHECKSUM_LENGTH, DIGEST_LENGTH = 64, 32


class Stamp(NamedTuple):
    """What changes when a file is written or replaced. No program can set `changed_ns`."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int


def stamp_of(file: Path | os.DirEntry[str]) -> Stamp:
    status = file.stat()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def as_paths(locations: Locations) -> list[Path]:
    if isinstance(locations, str | os.PathLike):
        return [Path(locations)]
    return [Path(each) for each in locations]


def digest(*parts: object) -> str:
    """A short name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def file_digest(path: Path) -> str:
    """A short name for a file's content."""
    return file_checksum(path)[:DIGEST_LENGTH]


def file_checksum(path: Path) -> str:
    """A file's SHA-256, as `sha256sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(content: bytes) -> str:
    """The `file_digest` that a file with these bytes has."""
    return hashlib.sha256(content).hexdigest()[:DIGEST_LENGTH]


def check_size(path: Path, most_bytes: int) -> None:
    """Refuse a file that is missing or too large to read."""
    if not path.is_file():
        raise ShotlabError(f"{path}: no such file. Check the path.")
    if (size := path.stat().st_size) > most_bytes:
        raise ShotlabError(f"{path}: {size >> 20} MiB is past the limit of {most_bytes >> 20} MiB. Split it.")


@contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block ends well.

    Args:
        durable: wait until the file is on the disk. One that is checked before each use need not be.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())  # a network drive may report a full disk only now
        scratch.replace(path)
    except OSError as error:
        if error.strerror and scratch.name in str(error.filename or scratch):  # users know it as `path`
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        if scratch.exists():
            scratch.unlink()


def check_writable(folder: Path) -> None:
    """Refuse, before the work, a folder for results that can be neither written to nor made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ShotlabError(f"{nearest}: is read-only, or no folder. Check the path and its permissions.")


def check_empty(path: Path) -> None:
    """Refuse an unwritable or non-empty folder. Hidden files, as a file manager or killed run leaves, do not count."""
    check_writable(path)
    if any(path.glob("[!.]*")):
        raise ShotlabError(f"{path}: is not empty. Choose a new folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose content moves into the empty `path` if the block ends well."""
    check_empty(path)
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=path) as scratch:
        yield Path(scratch)
        check_empty(path)
        for entry in list(Path(scratch).iterdir()):
            entry.rename(path / entry.name)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, default=str) + "\n")


def read_lines(path: Path, most_bytes: int = LABEL_FILE_BYTES) -> Iterator[str]:
    """A text file's lines, without their ends, as they are needed."""
    check_size(path, most_bytes)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from (line.removesuffix("\n") for line in file)
    except UnicodeDecodeError:
        raise ShotlabError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        value = json.loads("\n".join(read_lines(path)))
    except (ValueError, RecursionError) as error:
        raise ShotlabError(f"{path}: not valid JSON ({error}). Correct it.") from None
    if not isinstance(value, dict):
        raise ShotlabError(f'{path}: expected a JSON object, as in {{"name": ...}}.')
    return value


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return text.removeprefix("'") if FORMULA.match(text) else text


def csv_bytes(rows: Table, columns: Sequence[str] | None = None) -> bytes:
    """A table as CSV, with its text and its paths safe to open in a spreadsheet."""

    def cell(value: object) -> object:
        return escape_formula(str(value)) if isinstance(value, str | Path) else value

    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(cell, columns))
    writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def write_csv(path: Path, rows: Table, columns: Sequence[str] | None = None) -> None:
    write_bytes(path, csv_bytes(rows, columns))


def folded(name: str) -> str:
    """A name without the differences that file systems and spreadsheets bring in."""
    return unicodedata.normalize("NFKC", name).casefold()
