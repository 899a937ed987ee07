"""A library's record of one file."""

import re
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

from ..core.files import stamp_of
from ..core.spans import Span
from ..video.facts import Facts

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
        """False too if the file cannot be reached."""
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


def matchable(files: list[StoredFile]) -> dict[int, list[StoredFile]]:
    """The files of each video that is not blank."""
    by_video: dict[int, list[StoredFile]] = {}
    for file in files:
        if not file.blank:
            by_video.setdefault(file.video, []).append(file)
    return by_video


def earlier_path(path: Path, digest: str) -> Path:
    """For a file whose place another has taken. A script that deletes what it reads cannot hit the new one."""
    return path.with_name(f"{path.name} (earlier, {digest[:8]})")
