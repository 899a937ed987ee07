"""A video file, named by its content."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.cache.archives import Archive
from ..core.cache.digests import remembered_checksum
from ..core.files import DIGEST_LENGTH, Stamp
from .opening import VideoFile, check_file


@dataclass(frozen=True)
class Video:
    """`checksum` is that of the content that the file had when it had `stamp`.

    Attributes:
        scanned: what scans have given so far, by cache entry. It serves even if the cache cannot be written.
    """

    path: Path
    checksum: str
    stamp: Stamp
    scanned: dict[Path, Archive] = field(default_factory=dict, repr=False, compare=False)

    @property
    def digest(self) -> str:
        """The content's name in the cache and in libraries."""
        return self.checksum[:DIGEST_LENGTH]

    @classmethod
    def at(cls, path: Path) -> Self:
        """A file is hashed once. One that is bad or past a limit is refused before its bytes are read."""
        check_file(path)
        return cls(path, *remembered_checksum(path, check=lambda: VideoFile(path).close()))
