"""A library's SQLite database. It is the whole truth: the FAISS index is made from it."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import stamp_of
from ..video.reader import VideoInfo
from .fingerprints import Fingerprints, as_text
from .frame_features import FrameFeatures, probe_type
from .schema import FORMAT, format_of, stand_in, upgrade

DATABASE = "library.sqlite"


@dataclass(frozen=True)
class StoredFile:
    """A file. Files with the same content share a `video`, and `digest` names that content."""

    path: Path
    video: int
    size: int
    modified_ns: int
    digest: str
    duration_s: float
    blank: bool
    fingerprint: str

    def is_unchanged(self) -> bool:
        """False too if the file cannot be reached."""
        try:
            stamp = stamp_of(self.path)
        except OSError:
            return False
        return (stamp.size, stamp.modified_ns) == (self.size, self.modified_ns)


class Store:
    """An open library. Each change is one transaction, so a killed process leaves whole videos only."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database

    def setting(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return row and (json.loads(row[0]) if isinstance(row[0], str) else row[0])

    def is_ready(self) -> bool:
        """False if the first indexer has not yet chosen the extractor."""
        return bool(_version(self) and self.setting("extractor"))

    def save_settings(self, **values: object) -> None:
        rows = [
            (name, value if isinstance(value, bytes) else json.dumps(value)) for name, value in values.items()
        ]
        with self.database:
            self.database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def files(self, video: int | None = None) -> list[StoredFile]:
        """All files, or those with one content, in path order."""
        rows = self.database.execute(
            "SELECT path, video, size, modified_ns, digest, duration_s, blank, fingerprint FROM files "
            f"JOIN videos ON id = video {'' if video is None else 'WHERE video = ?'} ORDER BY path",
            [] if video is None else [video],
        )
        return [StoredFile(Path(os.fsdecode(path)), *rest) for path, *rest in rows]

    def matchable(self) -> dict[int, list[StoredFile]]:
        """The files of each video that is not blank."""
        files: dict[int, list[StoredFile]] = {}
        for file in self.files():
            if not file.blank:
                files.setdefault(file.video, []).append(file)
        return files

    def video_with(self, digest: str) -> int | None:
        row = self.database.execute("SELECT id FROM videos WHERE digest = ?", [digest]).fetchone()
        return row[0] if row else None

    def add_video(
        self, digest: str, info: VideoInfo, features: FrameFeatures, fingerprints: Fingerprints
    ) -> int:
        """Part of a transaction that `add_file` commits."""
        blank = not len(fingerprints.vectors)
        row = [digest, *astuple(info), blank, "" if blank else as_text(fingerprints.vectors[0])]
        cursor = self.database.execute("INSERT INTO videos VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        video = cursor.lastrowid
        assert video is not None
        frames = [video, *features.codes.shape[:2], features.codes.tobytes()]
        self.database.execute("INSERT INTO frames VALUES (?, ?, ?, ?)", frames)
        spans = zip(fingerprints.spans_s.tolist(), fingerprints.vectors, strict=True)
        rows = [(video, *span, vector.tobytes()) for span, vector in spans]
        self.database.executemany("INSERT INTO fingerprints VALUES (NULL, ?, ?, ?, ?)", rows)
        self.add_probes(video, features)
        return video

    def unprobed(self) -> set[int]:
        """The videos that were indexed in format 1."""
        rows = self.database.execute("SELECT id FROM videos WHERE id NOT IN (SELECT video FROM probes)")
        return {video for (video,) in rows}

    def add_probes(self, video: int, features: FrameFeatures) -> None:
        """Each is a fingerprint too, unless a net makes those. Part of a transaction that `add_file` commits."""
        self.database.execute("INSERT INTO probes VALUES (?, ?)", [video, features.probes.tobytes()])
        self.database.execute("DELETE FROM comparisons WHERE a = ?1 OR b = ?1", [video])
        if not self.setting("extractor").get("net"):
            rows = [
                (video, *features.span_s(sample, sample), code.tobytes())
                for sample, _, code in features.probes
            ]
            self.database.executemany("INSERT INTO fingerprints VALUES (NULL, ?, ?, ?, ?)", rows)

    def add_file(
        self, path: Path, video: int, stamp: tuple[int, int], moved_from: Path | None = None
    ) -> None:
        """`stamp` is the file's size and its time of change in nanoseconds."""
        with self.database:
            self.database.execute("DELETE FROM files WHERE path = ?", [os.fsencode(moved_from or path)])
            self.database.execute(
                "REPLACE INTO files VALUES (?, ?, ?, ?)", [os.fsencode(path), video, *stamp]
            )

    def remove_files(self, paths: list[Path]) -> None:
        """Forget files, and every video that is left with none. Decisions stay."""
        with self.database:
            self.database.executemany(
                "DELETE FROM files WHERE path = ?", [[os.fsencode(path)] for path in paths]
            )
            self.database.execute("DELETE FROM videos WHERE id NOT IN (SELECT video FROM files)")

    def features(self, video: int) -> FrameFeatures | None:
        """None if a writer has just removed the video."""
        query = (
            "SELECT samples, views, vectors, duration_s, probes FROM frames JOIN videos ON id = video "
            "LEFT JOIN probes USING (video) WHERE video = ?"
        )
        if (row := self.database.execute(query, [video]).fetchone()) is None:
            return None
        samples, views, vectors, duration_s, probes = row
        codes = np.frombuffer(vectors, np.int8).reshape(samples, views, -1)
        return FrameFeatures(codes, duration_s, np.frombuffer(probes or b"", probe_type(codes.shape[2])))

    def fingerprint_batches(
        self, after: int = 0
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int8]]]:
        """Ids, their videos and their vectors, for every fingerprint with an id above `after`."""
        query = "SELECT id, video, vector FROM fingerprints WHERE id > ? ORDER BY id LIMIT 16384"
        while rows := self.database.execute(query, [after]).fetchall():
            ids, videos, vectors = zip(*rows, strict=True)
            yield (
                np.array(ids),
                np.array(videos),
                np.frombuffer(b"".join(vectors), np.int8).reshape(len(ids), -1),
            )
            after = ids[-1]

    def fingerprint_count(self, up_to: int = 2**62) -> int:
        return int(
            self.database.execute("SELECT count(*) FROM fingerprints WHERE id <= ?", [up_to]).fetchone()[0]
        )


@contextmanager
def open_library(folder: Path, may_be_empty: bool = False) -> Iterator[Store]:
    """Open a library to read it, and to save checks and decisions. A running indexer does not block this."""
    if not (folder / DATABASE).is_file():
        raise ShotlabError(f"{folder}: is not a library. Make one with `shotlab index PATH --library DIR`.")
    with _connect(folder) as store:
        if 0 < _version(store) < FORMAT:
            try:
                upgrade(store.database)
            except sqlite3.OperationalError:
                stand_in(store.database)
        if not (store.is_ready() or may_be_empty):
            raise ShotlabError(f"{folder}: holds no video yet. Add some with `shotlab index`.")
        yield store


@contextmanager
def write_library(folder: Path) -> Iterator[Store]:
    """Open or create a library as its only indexer. A second one waits."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        messages.print(f"{folder}: another `shotlab index` is writing to this library. Waiting for it.")
        lock.acquire()
    try:
        with _connect(folder) as store:
            if _version(store) < FORMAT:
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
        raise ShotlabError(f"{folder / DATABASE}: {error}. Restore it, or index into a new folder.") from None


def _version(store: Store) -> int:
    version = format_of(store.database)
    if version > FORMAT:
        raise ShotlabError(
            f"{store.folder}: library format {version} is newer than this shotlab. Upgrade shotlab."
        )
    return version
