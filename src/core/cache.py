"""The cache folder. All of it can be made again, and whatever is damaged is."""

import os
import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import platformdirs

from .console import messages
from .files import atomic, digest, file_digest, write_text

# Each entry ends in its CRC-32, framed as an MP4 box. Readers of MP4, .npy and .npz all pass over it.
SEAL = struct.Struct(">I4sI")
BLOCK = 2**20
MANIFEST = ".digest"


def cache_dir() -> Path:
    """`SHOTLAB_CACHE`, or the platform's cache folder."""
    return Path(os.environ.get("SHOTLAB_CACHE") or platformdirs.user_cache_dir("shotlab")).expanduser()


@contextmanager
def new_entry(path: Path) -> Iterator[Path]:
    """`atomic`, for a file that `has_entry` will check."""
    with atomic(path) as scratch:
        yield scratch
        seal = _seal(scratch, scratch.stat().st_size)
        with scratch.open("ab") as file:
            file.write(seal)


def has_entry(path: Path) -> bool:
    """Whether the file is there, with every byte as it was written. If not, the caller makes it again."""
    try:
        status = path.stat()
        return _is_whole(path, status.st_size, status.st_ctime_ns)
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _is_whole(path: Path, size: int, changed_ns: int) -> bool:
    """The time of change is only part of the memo's key."""
    length = max(size - SEAL.size, 0)
    with path.open("rb") as file:
        file.seek(length)
        whole = file.read() == _seal(path, length)
    if not whole:
        _warn(path)
    return whole


def _seal(path: Path, length: int) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, length, BLOCK):
            checksum = zlib.crc32(file.read(min(BLOCK, length - start)), checksum)
    return SEAL.pack(SEAL.size, b"free", checksum)


def fill_folder(folder: Path, write: Callable[[Path], None]) -> None:
    """Have `write` fill a folder of the cache, unless it still holds just what was written there."""

    def content() -> str:
        files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        return digest([(path.relative_to(folder), file_digest(path)) for path in files])

    if (folder / MANIFEST).exists():
        if (folder / MANIFEST).read_bytes() == content().encode():
            return
        _warn(folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    write(folder)
    write_text(folder / MANIFEST, content())


def _warn(path: Path) -> None:
    messages.print(f"warning: {path} is damaged, and is made again.")
