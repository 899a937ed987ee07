"""Opening a library, to read it or as its only indexer."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.console import messages
from ..core.errors import ShotlabError
from .schema import LIBRARY_FORMAT, stand_in, upgrade
from .store import Store
from .table import DATABASE, Damaged


@contextmanager
def open_library(folder: Path, may_be_empty: bool = False) -> Iterator[Store]:
    """Open a library to read it, and to save checks and decisions. A running indexer does not block this."""
    if not (folder / DATABASE).is_file():
        raise ShotlabError(f"{folder}: is not a library. Make one with `shotlab index PATH --library DIR`.")
    with _connect(folder) as store:
        if 0 < store.version() < LIBRARY_FORMAT:
            try:
                upgrade(store.database)
            except sqlite3.OperationalError:
                stand_in(store.database)
        if not (store.is_ready() or may_be_empty):
            raise ShotlabError(f"{folder}: holds no video yet. Add some with `shotlab index`.")
        yield store


@contextmanager
def write_library(folder: Path, prepare: Callable[[Path], object] | None = None) -> Iterator[Store]:
    """Open or create a library as its only indexer. A second one waits.

    Args:
        prepare: gets the folder before the database is opened, and may replace that.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        messages.print(f"{folder}: another `shotlab index` is writing to this library. Waiting for it.")
        lock.acquire()
    try:
        if prepare:
            prepare(folder)
        with _connect(folder) as store:
            if store.version() < LIBRARY_FORMAT:
                upgrade(store.database)
            yield store
    finally:
        lock.release()


@contextmanager
def _connect(folder: Path) -> Iterator[Store]:
    # The rollback journal, unlike a write-ahead log, works on network drives and in read-only folders.
    try:
        with closing(sqlite3.connect(folder / DATABASE, timeout=120)) as database:
            database.execute("PRAGMA foreign_keys = ON")
            yield Store(folder, database)
    except sqlite3.OperationalError as error:
        raise ShotlabError(f"{folder}: {error}. Check its permissions and the free space.") from None
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CORRUPT"):
            raise Damaged(folder) from None
        raise ShotlabError(f"{folder / DATABASE}: {error}. Restore it, or index into a new folder.") from None
