"""Reading a library's files again, to see that they still have the bytes that were indexed."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from ..core.console import messages, progress
from ..core.files import Location, digest, file_digest, stamp_of
from .damage import refuse_damage
from .files import StoredFile
from .opening import open_library

JOURNAL = "audit.txt"
RESUMED_WITHIN_S = 7 * 24 * 3600


class Condition(StrEnum):
    INTACT = auto()
    CHANGED = auto()
    MISSING = auto()
    UNREADABLE = auto()


@dataclass(frozen=True)
class Fault:
    """A file that is not intact. `good_copies` are intact, and have the bytes that it should have."""

    video: Path
    condition: Condition
    good_copies: list[Path]


@dataclass(frozen=True)
class Audit:
    """The result of `verify`. Of the `intact` files, an interrupted audit had read the `resumed` ones."""

    intact: int
    resumed: int
    faults: list[Fault]


def condition_of(file: StoredFile) -> Condition:
    """Read a file and compare it with its checksum. Rot leaves its size and times as they were."""
    try:
        is_same = stamp_of(file.path).size == file.size and file_digest(file.path) == file.digest
    except FileNotFoundError, NotADirectoryError:
        return Condition.MISSING
    except OSError:
        return Condition.UNREADABLE
    return Condition.INTACT if is_same else Condition.CHANGED


def verify_library(library: Location, restart: bool = False) -> Audit:
    """Read every file of a library, and name those that have changed or gone. An interrupted audit resumes.

    Args:
        restart: also read the files that an interrupted audit found intact.
    """
    with open_library(Path(library)) as store:
        refuse_damage(store)
        files = store.files.all()
    journal = _Journal(Path(library) / JOURNAL, restart)
    conditions, resumed, done_bytes = [], 0, 0
    with progress("Verifying", sum(file.size for file in files)) as report:
        for file in files:
            entry = _entry_of(file)
            is_resumed = entry in journal.earlier
            conditions.append(Condition.INTACT if is_resumed else condition_of(file))
            if entry and not is_resumed and conditions[-1] is Condition.INTACT:
                journal.add(entry)
            resumed += is_resumed
            report(done_bytes := done_bytes + file.size)
    journal.clear()
    return Audit(conditions.count(Condition.INTACT), resumed, _faults(files, conditions))


def _faults(files: Sequence[StoredFile], conditions: Sequence[Condition]) -> list[Fault]:
    good_copies: dict[str, list[Path]] = {file.digest: [] for file in files}
    faulty = []
    for file, condition in zip(files, conditions, strict=True):
        if condition is Condition.INTACT:
            good_copies[file.digest].append(file.path)
        else:
            faulty.append((file, condition))
    return [Fault(file.path, condition, good_copies[file.digest]) for file, condition in faulty]


def _entry_of(file: StoredFile) -> str | None:
    """A file's line in the journal. It no longer fits once the file has been written to or replaced."""
    with suppress(OSError):
        return digest(file.path, file.digest, stamp_of(file.path))
    return None


class _Journal:
    """The files that an unfinished audit has found intact, one on each line."""

    def __init__(self, path: Path, restart: bool) -> None:
        self.path, self._can_write = path, True
        self.earlier: set[str] = set()
        with suppress(OSError):
            if not restart and time.time() - path.stat().st_mtime < RESUMED_WITHIN_S:
                self.earlier = set(path.read_text(errors="replace").split())
        if not self.earlier:
            self.clear()

    def add(self, entry: str) -> None:
        try:
            with self.path.open("a") as file:
                file.write(f"{entry}\n")
        except OSError as error:
            if self._can_write:
                messages.print(f"warning: {self.path.parent}: this audit cannot resume: {error.strerror}.")
            self._can_write = False

    def clear(self) -> None:
        with suppress(OSError):
            self.path.unlink()
