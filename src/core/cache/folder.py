"""Where the cache lies, and how it keeps within its size limit."""

import atexit
import math
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Literal, get_args

import platformdirs

from ..errors import SetupError
from ..limits import CACHE_GB

Kind = Literal["stills", "features", "packed", "proxies", "digests"]

# The folder may hold a user's files too, so only these are ever removed: entries and their scratch files.
OUR_FILE = re.compile(r"\.?[0-9a-f]{24,32}(-[0-9a-f]{24})?\.\w+")
TALLY, LEASES = ".size", ".leases"
TRIMMED_SHARE = 0.9  # of the limit, so that the next entries need no new count
DISK_BLOCK = 4096
DAY_S = 24 * 3600
KEPT_IN_USE_S = 30 * DAY_S  # a lease that is older was left by a killed process

_counting = Lock()


def cache_dir() -> Path:
    """`SHOTLAB_CACHE`, or the platform's cache folder."""
    return Path(os.environ.get("SHOTLAB_CACHE") or platformdirs.user_cache_dir("shotlab")).expanduser()


def size_limit() -> float:
    """The most that the cache may hold, in bytes."""
    text = os.environ.get("SHOTLAB_CACHE_GB") or str(CACHE_GB)
    try:
        gigabytes = float(text)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise SetupError(f"SHOTLAB_CACHE_GB is {text!r}. Set it to a number of gigabytes, such as 50.")
    return gigabytes * 1e9


def note_use(path: Path) -> None:
    """Record an entry's last use as its time of access, which many file systems do not set themselves."""
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))


def note_new(path: Path) -> None:
    """Add an entry to the tally of the cache's size, and make room if that passes the limit."""
    tally, limit = cache_dir() / TALLY, size_limit()
    with _counting, suppress(OSError):
        try:
            size: float | None = int(tally.read_text()) + _on_disk(path.stat())
        except OSError, ValueError:
            size = None
        if size is None or size > limit:
            size = _trim(limit)
        with os.fdopen(os.open(tally, os.O_WRONLY | os.O_CREAT, 0o666), "w") as file:  # truncating is slow
            file.write(f"{size:20.0f}")


def lease(path: Path) -> None:
    """Keep an entry until this process ends. Training opens its arrays and proxies again and again."""
    with _counting, suppress(OSError):
        file, leased = _own_lease(cache_dir())
        if path.name not in leased:
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a") as names:
                print(path.name, file=names)
            leased.add(path.name)


@cache
def _own_lease(folder: Path) -> tuple[Path, set[str]]:
    file = folder / LEASES / uuid.uuid4().hex
    atexit.register(_remove, file)
    return file, set()


def _leased_names() -> set[str]:
    names: set[str] = set()
    for file in (cache_dir() / LEASES).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime < KEPT_IN_USE_S:
                names.update(file.read_text().split())
            else:
                file.unlink()
    return names


def _trim(limit: float) -> float:
    """Count the cache, and if it is too large remove entries, the least recently used first.

    Stills go before all else: they are large, and quick to make again. Returns the size for the tally.
    """
    entries = sorted(_entries(), key=lambda entry: (entry[0] != "stills", entry[2].st_atime_ns))
    size = sum(_on_disk(status) for _, _, status in entries)
    if size <= limit:
        return size
    leased, target = _leased_names(), TRIMMED_SHARE * limit
    for _, path, status in entries:
        being_written = path.name.startswith(".") and time.time() - status.st_mtime < DAY_S
        if size > target and path.name not in leased and not being_written:
            _remove(path)
            size -= _on_disk(status)
    return min(size, target)  # leases may hold more, and counting again at every entry would not help


def _entries() -> Iterator[tuple[str, Path, os.stat_result]]:
    for kind in get_args(Kind):
        for path in (cache_dir() / kind).rglob("*"):
            with suppress(OSError):  # another process may have removed it
                if OUR_FILE.fullmatch(path.name):
                    yield kind, path, path.stat()


def _on_disk(status: os.stat_result) -> int:
    return math.ceil(status.st_size / DISK_BLOCK) * DISK_BLOCK


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
