"""A video file, named by its content."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.cache.archives import Archive
from ..core.cache.digests import remembered_digest
from ..core.files import Stamp
from .opening import VideoFile, check_file


@dataclass(frozen=True)
class Video:
    """`digest` names the content that the file had when it had `stamp`.

    Attributes:
        scanned: what scans have given so far, by cache entry. It serves even if the cache cannot be written.
    """

    path: Path
    digest: str
    stamp: Stamp
    scanned: dict[Path, Archive] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def at(cls, path: Path) -> Self:
        """A file is hashed once. One that is bad or past a limit is refused before its bytes are read."""
        check_file(path)
        return cls(path, *remembered_digest(path, check=lambda: VideoFile(path).close()))
