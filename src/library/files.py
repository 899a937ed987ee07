"""The table of files. Several may hold one video."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.files import Stamp, stamp_of
from ..core.spans import Span
from ..video.facts import Facts
from .table import Table

FILES = """
SELECT path, video, size, modified_ns, digest, duration_s, blank, fingerprint, width, height, fps, inode, facts
FROM files JOIN videos ON id = video LEFT JOIN details USING (video) LEFT JOIN inodes USING (path)
"""
EARLIER = re.compile(r" \(earlier, [0-9a-f]{8}\)$")


@dataclass(frozen=True)
class FileFacts:
    """What is shown of a file. The fields of `Facts` are None for one that format 1 indexed."""

    video: Path
    offline: bool
    width: int
    height: int
    fps: float
    duration_s: float
    size: int
    codec: str | None
    bit_rate: int | None
    bit_depth: int | None
    hdr: str | None
    sound: str | None
    checksum: str | None
    damage: tuple[Span, ...] | None = None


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
    width: int
    height: int
    fps: float
    inode: int | None
    facts: Facts | None

    def is_unchanged(self) -> bool:
        """Whether the file can be reached, and has the size and the time of change with which it was indexed."""
        try:
            stamp = stamp_of(self.path)
        except OSError:
            return False
        return (stamp.size, stamp.modified_ns) == (self.size, self.modified_ns)

    @property
    def is_earlier(self) -> bool:
        """Whether another file has taken its place."""
        return bool(EARLIER.search(self.path.name))

    def is_below(self, path: Path) -> bool:
        """Whether it is this path, or lies in this folder, or did before another file took its place."""
        return self.path == path or Path(EARLIER.sub("", str(self.path))).is_relative_to(path)

    @cached_property
    def shown(self) -> FileFacts:
        facts = vars(self.facts) if self.facts else dict.fromkeys(field.name for field in fields(Facts))
        picture = self.width, self.height, self.fps
        return FileFacts(self.path, not self.is_unchanged(), *picture, self.duration_s, self.size, **facts)


class Files(Table):
    """Each list of files is in path order."""

    def all(self) -> list[StoredFile]:
        return self._select("1")

    def of(self, video: int) -> list[StoredFile]:
        return self._select("video = ?", video)

    def _select(self, condition: str, *values: object) -> list[StoredFile]:
        rows = self.database.execute(f"{FILES} WHERE {condition} ORDER BY path", values)
        return [_stored_file(*row) for row in rows]

    def add(self, path: Path, video: int, stamp: Stamp, replacing: Sequence[Path] = ()) -> None:
        """Record a file in place of those named, and of any earlier record of its own path."""
        with self.database:
            self._delete([path, *replacing])
            self._put("files", os.fsencode(path), video, stamp.size, stamp.modified_ns)
            self._put("inodes", os.fsencode(path), str(stamp.inode))

    def set_aside(self, file: StoredFile) -> None:
        """Keep a file whose place another has taken, as an offline one."""
        earlier = earlier_path(file.path, file.digest)
        with self.database:
            self._delete([file.path, earlier])
            self._put("files", os.fsencode(earlier), file.video, file.size, file.modified_ns)

    def remove(self, paths: Sequence[Path]) -> None:
        """Forget files, and every video that is left with none. Decisions stay."""
        with self.database:
            self._delete(paths)
            self.database.execute("DELETE FROM videos WHERE id NOT IN (SELECT video FROM files)")

    def _delete(self, paths: Sequence[Path]) -> None:
        self.database.executemany("DELETE FROM files WHERE path = ?", [[os.fsencode(path)] for path in paths])


def _stored_file(path: bytes, *columns: Any) -> StoredFile:
    *rest, inode, facts = columns
    values: tuple[Any, ...] = *rest, inode and int(inode), facts and _facts(facts)
    return StoredFile(Path(os.fsdecode(path)), *values)


def _facts(text: str) -> Facts:
    values = json.loads(text)
    return Facts(**values | {"damage": tuple(Span(**each) for each in values.get("damage", ()))})


def matchable(files: list[StoredFile]) -> dict[int, list[StoredFile]]:
    """The files of each video that is not blank."""
    by_video: dict[int, list[StoredFile]] = {}
    for file in files:
        if not file.blank:
            by_video.setdefault(file.video, []).append(file)
    return by_video


def earlier_path(path: Path, digest: str) -> Path:
    """The name of a file whose place another has taken. A script that deletes it cannot hit the new one."""
    return path.with_name(f"{path.name} (earlier, {digest[:8]})")
