"""A library's SQLite database. It is the whole truth: the FAISS index is made from it."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.files import Stamp
from ..core.spans import Span
from ..features.key_stills import KeyStills
from ..video.facts import Facts
from ..video.info import VideoInfo
from .files import StoredFile, earlier_path
from .fingerprints import Fingerprints, as_text
from .frame_features import FrameFeatures, probe_type
from .schema import LIBRARY_FORMAT, format_of

DATABASE = "library.sqlite"


class Damaged(ShotlabError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder / DATABASE}: is damaged. Run `shotlab index` on its videos, which mends it."
        )


@dataclass(frozen=True)
class Description:
    """All that a library keeps of one video's content."""

    info: VideoInfo
    facts: Facts
    features: FrameFeatures
    fingerprints: Fingerprints
    stills: KeyStills


class Store:
    """An open library. Each change is one transaction, so a killed process leaves whole videos only."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database
        self.is_verified = False

    def setting(self, name: str) -> Any:
        row = self.database.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return row and (json.loads(row[0]) if isinstance(row[0], str) else row[0])

    def version(self) -> int:
        """Its format, or 0 if it is empty."""
        if (version := format_of(self.database)) > LIBRARY_FORMAT:
            raise ShotlabError(
                f"{self.folder}: library format {version} is newer than this shotlab. Upgrade shotlab."
            )
        return version

    def is_ready(self) -> bool:
        """False if the first indexer has not yet chosen the extractor."""
        return bool(self.version() and self.setting("extractor"))

    def save_settings(self, **values: object) -> None:
        rows = [
            (name, value if isinstance(value, bytes) else json.dumps(value)) for name, value in values.items()
        ]
        with self.database:
            self.database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)

    def files(self, video: int | None = None) -> list[StoredFile]:
        """All files, or those with one content, in path order."""
        rows = self.database.execute(
            "SELECT path, video, size, modified_ns, digest, duration_s, blank, fingerprint, width, height, fps, "
            "inode, facts FROM files JOIN videos ON id = video LEFT JOIN details USING (video) "
            f"LEFT JOIN inodes USING (path) {'' if video is None else 'WHERE video = ?'} ORDER BY path",
            [] if video is None else [video],
        )
        return [_stored_file(*row) for row in rows]

    def video_with(self, digest: str) -> int | None:
        row = self.database.execute("SELECT id FROM videos WHERE digest = ?", [digest]).fetchone()
        return row[0] if row else None

    def shortlists_probes(self) -> bool:
        """Each probe is a fingerprint too, unless a net makes those."""
        return not self.setting("extractor").get("net")

    def save_video(self, digest: str, description: Description) -> int:
        """Add it, or replace what is held of it. Part of a transaction that `add_file` commits."""
        if (video := self.video_with(digest)) is not None:
            self.forget_features(video)
        features, fingerprints = description.features, description.fingerprints
        text = as_text(fingerprints.vectors[0]) if len(fingerprints.vectors) else ""
        info = description.info
        picture = info.duration_s, info.frames, info.width, info.height, info.fps
        video = self._put("videos", video, digest, *picture, not text, text)
        frames, probes = features.codes.tobytes(), features.probes.tobytes()
        self._put("frames", video, *features.codes.shape[:2], frames)
        self._put("probes", video, probes)
        spans = list(zip(fingerprints.spans_s.tolist(), fingerprints.vectors, strict=True))
        if self.shortlists_probes():
            spans += [(features.span_s(sample, sample), code) for sample, _, code in features.probes]
        for span_s, vector in spans:
            self._put("fingerprints", None, video, *span_s, vector.tobytes())
        self.save_stills(video, description.stills)
        facts = json.dumps(asdict(description.facts))
        self._put("details", video, facts, _crc(frames, probes), self._rest_crc(video, facts))
        return video

    def save_stills(self, video: int, stills: KeyStills) -> None:
        parts = stills.samples.tobytes(), stills.ends.tobytes(), stills.jpegs
        self._put("stills", video, _crc(*parts), *parts)

    def _put(self, table: str, *row: object) -> int:
        """Returns the row's number."""
        cursor = self.database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def forget_features(self, video: int) -> None:
        """Its files stay, and `index` reads one of them again."""
        for table in ("frames", "probes", "fingerprints", "details", "stills", "looks", "sounds"):
            self.database.execute(f"DELETE FROM {table} WHERE video = ?", [video])
        self.database.execute("DELETE FROM comparisons WHERE a = ?1 OR b = ?1", [video])

    def unread(self) -> set[int]:
        """The videos whose features were lost to damage."""
        rows = self.database.execute("SELECT id FROM videos WHERE id NOT IN (SELECT video FROM frames)")
        return {video for (video,) in rows}

    def broken(self) -> list[int]:
        """The videos that disagree with their checksums."""
        rows = self.database.execute(
            "SELECT video, facts, frames_crc, rest_crc, vectors, probes FROM details "
            "LEFT JOIN frames USING (video) LEFT JOIN probes USING (video)"
        )
        broken = [
            video
            for video, facts, frames_crc, rest_crc, *blobs in rows
            if (frames_crc, rest_crc) != (_crc(*blobs), self._rest_crc(video, facts))
        ]
        query = "SELECT video, crc, samples, ends, jpegs FROM details LEFT JOIN stills USING (video)"
        return broken + [video for video, crc, *blobs in self.database.execute(query) if crc != _crc(*blobs)]

    def broken_looks(self) -> list[int]:
        """The rows that disagree with their checksums. A search makes them again from the stills."""
        rows = self.database.execute("SELECT rowid, crc, codes FROM looks")
        return [row for row, crc, codes in rows if crc != _crc(codes)]

    def _rest_crc(self, video: int, facts: str) -> int:
        row = self.database.execute("SELECT * FROM videos WHERE id = ?", [video]).fetchone()
        vectors = self.database.execute(
            "SELECT vector FROM fingerprints WHERE video = ? ORDER BY id", [video]
        )
        return _crc(json.dumps([row, facts], default=str).encode(), *(vector for (vector,) in vectors))

    def add_file(self, path: Path, video: int, stamp: Stamp, replacing: Sequence[Path] = ()) -> None:
        """It replaces any record of its own path too."""
        with self.database:
            self._delete_files([path, *replacing])
            self._put("files", os.fsencode(path), video, stamp.size, stamp.modified_ns)
            self._put("inodes", os.fsencode(path), str(stamp.inode))

    def set_aside(self, file: StoredFile) -> None:
        """Another file has taken its place. It stays, as an offline one."""
        earlier = earlier_path(file.path, file.digest)
        with self.database:
            self._delete_files([file.path, earlier])
            self._put("files", os.fsencode(earlier), file.video, file.size, file.modified_ns)

    def _delete_files(self, paths: Sequence[Path]) -> None:
        self.database.executemany("DELETE FROM files WHERE path = ?", [[os.fsencode(path)] for path in paths])

    def remove_files(self, paths: list[Path]) -> None:
        """Forget files, and every video that is left with none. Decisions stay."""
        with self.database:
            self._delete_files(paths)
            self.database.execute("DELETE FROM videos WHERE id NOT IN (SELECT video FROM files)")

    def features(self, video: int) -> FrameFeatures | None:
        """None if a writer has just removed the video, or it is `unread`."""
        query = (
            "SELECT samples, views, vectors, duration_s, probes, frames_crc FROM frames JOIN videos ON id = video "
            "LEFT JOIN probes USING (video) LEFT JOIN details USING (video) WHERE video = ?"
        )
        if (row := self.database.execute(query, [video]).fetchone()) is None:
            return None
        samples, views, vectors, duration_s, probes, crc = row
        if crc not in (None, _crc(vectors, probes)):
            raise Damaged(self.folder)
        codes = np.frombuffer(vectors, np.int8).reshape(samples, views, -1)
        return FrameFeatures(codes, duration_s, np.frombuffer(probes or b"", probe_type(codes.shape[2])))

    def stills(self, video: int) -> KeyStills | None:
        query = "SELECT crc, samples, ends, jpegs FROM stills WHERE video = ?"
        if (row := self.database.execute(query, [video]).fetchone()) is None:
            return None
        crc, samples, ends, jpegs = row
        if crc != _crc(samples, ends, jpegs):
            raise Damaged(self.folder)
        return KeyStills(np.frombuffer(samples, np.int64), np.frombuffer(ends, np.int64), jpegs)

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


def _stored_file(path: bytes, *columns: Any) -> StoredFile:
    *rest, inode, facts = columns
    values: tuple[Any, ...] = *rest, inode and int(inode), facts and _facts(facts)
    return StoredFile(Path(os.fsdecode(path)), *values)


def _facts(text: str) -> Facts:
    values = json.loads(text)
    return Facts(**values | {"damage": tuple(Span(**each) for each in values.get("damage", ()))})


def _crc(*parts: bytes | None) -> int:
    return reduce(lambda crc, part: zlib.crc32(part or b"", crc), parts, 0)
