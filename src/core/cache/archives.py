"""Results as `.npz` entries. Where the cache cannot be written, they serve this process alone."""

import shutil
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from ..console import messages
from .claims import claimed
from .entries import Entry
from .folder import cache_dir

Arrays = dict[str, NDArray[Any]]
IN_MEMORY_BYTES = 16 * 2**20  # a larger archive waits in a temporary file


class Archive:
    """Arrays, and pictures that are read one at a time. The file stays open, so trimming does no harm."""

    def __init__(self, file: IO[bytes]) -> None:
        self._zip = ZipFile(file)
        weakref.finalize(self, file.close)

    @classmethod
    def of(cls, entry: Entry) -> Self | None:
        with suppress(FileNotFoundError):  # another process may just have removed it
            if entry.exists():
                return cls(entry.path.open("rb"))
        return None

    @cached_property
    def arrays(self) -> Arrays:
        names = [name for name in self._zip.namelist() if name.endswith(".npy")]
        return {name.removesuffix(".npy"): np.lib.format.read_array(self._zip.open(name)) for name in names}

    def read(self, name: str) -> bytes:
        return self._zip.read(name)


class ArchiveWriter:
    """Builds an archive, taking pictures as they come so that memory does not grow with a video's length."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115  (it is handed on)
        self._zip = ZipFile(self._file, "w")
        self._discard = weakref.finalize(self, _discard, self._zip, self._file)

    def add(self, name: str, content: bytes) -> None:
        self._zip.writestr(name, content)

    def save(self, entry: Entry, arrays: Arrays) -> Archive:
        for name, array in arrays.items():
            with self._zip.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        self._zip.close()
        self._file.seek(0)
        try:
            with entry.writing() as scratch, scratch.open("wb") as file:
                shutil.copyfileobj(self._file, file)
        except OSError as error:
            _warn_once(cache_dir(), error.strerror)
        self._discard.detach()
        return Archive(self._file)


def cached(key: object, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` returns, from the cache if any process has put it there."""
    entry = Entry("features", key, ".npz")
    if archive := Archive.of(entry):
        return archive.arrays
    with claimed(entry.path):
        if archive := Archive.of(entry):
            return archive.arrays
        arrays = compute()
        ArchiveWriter().save(entry, arrays)
    return arrays


def _discard(archive: ZipFile, file: IO[bytes]) -> None:
    with suppress(OSError), file:
        archive.close()


@cache
def _warn_once(folder: Path, cause: str | None) -> None:
    messages.print(f"warning: results are not cached. {folder}: {cause}. Check it, or set SHOTLAB_CACHE.")
