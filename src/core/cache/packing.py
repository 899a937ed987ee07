"""Arrays that are slow to read or compute, packed once into the cache and memory-mapped after."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..files import Stamp, stamp_of
from .entries import SEAL, Entry

OPEN_MAPS = 128


@dataclass(frozen=True)
class Packed:
    """An array on disk. Only the most recently used stay mapped, since each map holds a file descriptor."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    offset: int
    modified_ns: int

    @classmethod
    def at(cls, path: Path) -> Packed:
        mapped = np.lib.format.open_memmap(path, mode="r")
        return cls(path, mapped.shape, mapped.dtype, mapped.offset, path.stat().st_mtime_ns)

    @lru_cache(maxsize=OPEN_MAPS)  # noqa: B019  (the cache is bounded)
    def open(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))

    def read(self, rows: NDArray[np.integer]) -> NDArray[Any]:
        """A few rows, in rising order and close together. Mapping the file for them would take longer."""
        first, last = int(rows[0]), int(rows[-1])
        block = np.empty((last + 1 - first, *self.shape[1:]), self.dtype)
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.offset + first * block[0].nbytes)
            file.readinto(block.data)
        return block if len(block) == len(rows) and (np.diff(rows) == 1).all() else block[rows - first]

    def checksum(self) -> str:
        """A checksum of the array's content, and so the same wherever and whenever the sources were read."""
        with self.path.open("rb") as file:
            file.seek(-SEAL.size, os.SEEK_END)
            return file.read().hex()


def pack(key: object, sources: Iterable[Path], make: Callable[[], NDArray[Any]]) -> Packed:
    """What `make` returns, from the cache unless a source has changed.

    Args:
        key: all else that the array depends on, with the version of the code that makes it.
        sources: the files, or folders of files, that `make` reads.
    """
    stamps = [(source.resolve(), _stamps(source)) for source in sources]
    entry = Entry("packed", (key, stamps), ".npy")
    return Packed.at(entry.leased(lambda path: np.save(path, np.ascontiguousarray(make()))))


def pack_rows(key: object, count: int, make: Callable[[], Iterable[NDArray[Any]]]) -> Packed:
    """The `count` rows that `make` gives, as one array. They are written as they come, so few are in memory."""

    def write(path: Path) -> None:
        with path.open("wb") as file:
            for number, row in zip(range(count), make(), strict=True):
                if not number:
                    header = np.lib.format.header_data_from_array_1_0(row) | {"shape": (count, *row.shape)}
                    np.lib.format.write_array_header_1_0(file, header | {"fortran_order": False})
                file.write(row.tobytes())

    return Packed.at(Entry("packed", key, ".npy").leased(write))


def _stamps(source: Path) -> list[tuple[str, Stamp]]:
    files: list[Path] | list[os.DirEntry[str]] = list(os.scandir(source)) if source.is_dir() else [source]
    return sorted((file.name, stamp_of(file)) for file in files)
