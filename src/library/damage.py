"""Seeing that a library's database is damaged, and saving what is whole of it."""

import io
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from ..core.console import messages
from ..core.files import atomic
from .opening import open_library
from .schema import format_of, upgrade
from .store import Store
from .table import DATABASE, Damaged

REMADE = {"comparisons", "sounds"}  # `copies` makes these again, so they are not worth a doubt
BAD_TEXT = """
SELECT 1 FROM comparisons WHERE NOT (json_valid(ifnull(proposed, 0)) AND json_valid(ifnull(checked, 0)))
UNION ALL SELECT 1 FROM decisions WHERE NOT json_valid(detail)
"""
MOST_FAILURES_IN_A_ROW = 5000  # then the rest of a table is given up
SKIP_MORE_EVERY = 250  # failures in a row, so that a long damaged stretch is crossed too


def refuse_damage(store: Store, tables: Sequence[str] = ()) -> None:
    """Raise if the library is damaged. With `tables`, only their structure is checked, which takes no time."""
    if not store.is_verified and _is_damaged(store, tables):
        raise Damaged(store.folder)
    store.is_verified = store.is_verified or not tables


def warn_of_unread(store: Store) -> None:
    if unread := store.videos.unread():
        example = store.files.of(min(unread))[0].path
        messages.print(
            f"warning: {len(unread)} video(s), such as {example}, lost their features to damage and match nothing. "
            "Run `shotlab index` when their drive is back."
        )


def _is_damaged(store: Store, tables: Sequence[str] = ()) -> bool:
    """Whether SQLite finds a fault in its structure, or a checksum finds one in what the pages hold."""
    database = store.database
    try:
        for part in tables or ["1"]:  # a number has it check the whole file, up to so many faults
            if database.execute(f"PRAGMA integrity_check({part})").fetchone()[0] != "ok":
                return True
        if database.execute(BAD_TEXT).fetchone():
            return True
        if tables:
            return False
        for (levels,) in database.execute("SELECT levels FROM sounds"):
            zlib.decompress(levels)
        return bool(_has_damaged_whitening(store) or _broken_videos(store) or store.embeddings.broken())
    except zlib.error:
        return True
    except sqlite3.DatabaseError as error:
        if _is_damage(error):
            return True
        raise


def mend_if_damaged(folder: Path) -> None:
    """Copy every row that can be read to a new database. A video that is not whole is left to be read again."""
    path, kept = folder / DATABASE, folder / time.strftime("damaged-%Y-%m-%d-%H%M%S.sqlite")
    if not path.exists():
        return
    with suppress(Damaged), open_library(folder, may_be_empty=True) as store:
        if not format_of(store.database) or not _is_damaged(store):
            return
    with atomic(path) as scratch:
        with closing(sqlite3.connect(path)) as old, closing(sqlite3.connect(scratch)) as new:
            upgrade(new)
            with new:
                _copy_rows(old, new)
            _drop_what_is_not_whole(Store(folder, new))
        with atomic(kept) as copy:
            shutil.copyfile(path, copy)
    messages.print(
        f"warning: {path} was damaged. What could be read of it is kept, and the rest is made again from the "
        f"videos. Some review decisions or templates may be lost. The damaged file is now {kept.name}."
    )


def _broken_videos(store: Store) -> list[int]:
    return store.videos.broken() + store.stills.broken()


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """Whether the error means that the database is corrupt. That for text that is no UTF-8 has no code."""
    code = getattr(error, "sqlite_errorcode", None)
    return code is None or code % 256 in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _has_damaged_whitening(store: Store) -> bool:
    """Whether the whitening, which is a zip file, disagrees with its own checksums."""
    if (content := store.settings.get("whitening")) is None:
        return False
    try:
        return ZipFile(io.BytesIO(content)).testzip() is not None
    except BadZipFile, EOFError, ValueError:
        return True


def _copy_rows(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables: set[tuple[str]] = set()
    with suppress(sqlite3.DatabaseError):  # without its list of tables, nothing of it can be read
        old.execute("PRAGMA writable_schema = ON")  # only so does SQLite read a file that was cut short
        tables = set(old.execute(listed)) & set(new.execute(listed))
    for table in sorted({name for (name,) in tables} - REMADE):
        for row in _readable_rows(old, table):
            new.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _readable_rows(database: sqlite3.Connection, table: str) -> Iterator[list[Any]]:
    """Read a table row by row, since a scan would end at the first damaged page."""
    query, number, lost = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1", 0, 0
    while lost < MOST_FAILURES_IN_A_ROW:
        try:
            if (found := database.execute(query, [number]).fetchone()) is None:
                return
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            number, lost = number + 2 ** (lost // SKIP_MORE_EVERY), lost + 1
        else:
            number, lost = max(number, found[0]) + 1, 0
            yield found[1:]


def _drop_what_is_not_whole(store: Store) -> None:
    """Delete the rows that are damaged or orphaned. Without the extractor's settings, that is every feature."""
    with store.database as database:
        for table, row, *_ in database.execute("PRAGMA foreign_key_check").fetchall():
            database.execute(f"DELETE FROM {table} WHERE rowid = ?", [row])
        database.execute(
            "DELETE FROM settings WHERE name = 'index' OR NOT json_valid(value) AND name != 'whitening'"
        )
        database.execute("DELETE FROM decisions WHERE NOT json_valid(detail)")
        if _has_damaged_whitening(store):
            database.execute("DELETE FROM settings WHERE name = 'whitening'")
        database.executemany(
            "DELETE FROM looks WHERE rowid = ?", [[row] for row in store.embeddings.broken()]
        )
        is_settled = store.settings.get("extractor") and store.settings.get("whitening")
        every = [video for (video,) in database.execute("SELECT id FROM videos")]
        for video in _broken_videos(store) if is_settled else every:
            store.videos.forget_features(video)
    store.database.execute("PRAGMA foreign_keys = ON")
    store.files.remove([])  # and so the videos that no file is known to hold
