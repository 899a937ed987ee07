"""A file in the cache: named by all that it depends on, and checked before it is used."""

import shutil
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from ..console import messages
from ..files import atomic, digest, file_digest, write_text
from .claims import claimed
from .folder import Kind, cache_dir, lease, note_new, note_use

CACHE_FORMAT = 3
# Each entry ends in its CRC-32, framed as an MP4 box. Readers of MP4, .npy and .npz all pass over it.
SEAL = struct.Struct(">I4sI")
BLOCK_BYTES = 2**20
DIGEST_FILE = ".digest"


class Entry:
    """A cache file, named by `key`: JSON-like values that must hold the content, settings and versions behind it."""

    def __init__(self, kind: Kind, key: object, suffix: str) -> None:
        name = digest(CACHE_FORMAT, key)
        self.path = cache_dir() / kind / name[:2] / f"{name}{suffix}"

    def exists(self) -> bool:
        """Whether the file is there, with every byte as it was written."""
        try:
            status = self.path.stat()
            whole = _is_intact(self.path, status.st_size, status.st_mtime_ns)
        except OSError:
            return False
        note_use(self.path)
        return whole

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch path, which becomes the entry if the block ends well."""
        with atomic(self.path, durable=False) as scratch:
            yield scratch
            seal = _crc_box(scratch, scratch.stat().st_size)
            with scratch.open("ab") as file:
                file.write(seal)
        note_new(self.path)

    def leased(self, write: Callable[[Path], object]) -> Path:
        """The file, which `write` makes if need be. It stays in the cache while this process runs."""
        lease(self.path)
        if not self.exists():
            with claimed(self.path):
                if not self.exists():
                    with self.writing() as scratch:
                        write(scratch)
        return self.path


@lru_cache(maxsize=4096)
def _is_intact(path: Path, size: int, modified_ns: int) -> bool:
    """Whether a file matches its CRC-32, with a warning if not. `modified_ns` is only part of the memo's key."""
    length = max(size - SEAL.size, 0)
    with path.open("rb") as file:
        file.seek(length)
        whole = file.read() == _crc_box(path, length)
    if not whole:
        _warn(path)
    return whole


def _crc_box(path: Path, length: int) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, length, BLOCK_BYTES):
            checksum = zlib.crc32(file.read(min(BLOCK_BYTES, length - start)), checksum)
    return SEAL.pack(SEAL.size, b"free", checksum)


def fill_folder(folder: Path, write: Callable[[Path], None]) -> None:
    """Have `write` fill a folder of the cache, unless it still holds just what was written there."""

    def content() -> str:
        files = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
        return digest([(path.relative_to(folder), file_digest(path)) for path in files])

    def is_intact() -> bool:
        try:
            return (folder / DIGEST_FILE).read_bytes() == content().encode()
        except OSError:
            return False

    if is_intact():
        return
    with claimed(folder):
        if is_intact():
            return
        if (folder / DIGEST_FILE).exists():
            _warn(folder)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        write(folder)
        write_text(folder / DIGEST_FILE, content())


def _warn(path: Path) -> None:
    messages.print(f"warning: {path} is damaged, and is made again.")
