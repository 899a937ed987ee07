"""Arrays that are slow to read or compute, packed once into the cache and memory-mapped after."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cache import cache_dir, has_entry, new_entry
from .files import digest

FORMAT = 2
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
    def at(cls, path: Path) -> "Packed":
        mapped = np.lib.format.open_memmap(path, mode="r")
        return cls(path, mapped.shape, mapped.dtype, mapped.offset, path.stat().st_mtime_ns)

    @lru_cache(maxsize=OPEN_MAPS)  # noqa: B019  (the cache is bounded)
    def open(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.offset, self.shape))


def pack(name: str, sources: Iterable[Path], make: Callable[[], NDArray[Any]]) -> Packed:
    """What `make` returns, from the cache unless a source's size or time of change is new.

    Args:
        name: tells apart the arrays that are made from the same sources.
        sources: the files, or folders of files, that `make` reads.
    """
    sources = [source.resolve() for source in sources]
    folder = cache_dir() / "packed" / digest(name, sources)
    path = folder / f"{digest(FORMAT, [_stamp(source) for source in sources])}.npy"
    if not has_entry(path):
        array = make()
        # Another job may be writing a hidden scratch file here, or reading `path`.
        for outdated in set(folder.glob("[!.]*.npy")) - {path}:
            outdated.unlink(missing_ok=True)
        with new_entry(path) as scratch:
            np.save(scratch, np.ascontiguousarray(array))
    return Packed.at(path)


def _stamp(source: Path) -> list[tuple[str, int, int]]:
    files: list[Path] | list[os.DirEntry[str]] = list(os.scandir(source)) if source.is_dir() else [source]
    return sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
