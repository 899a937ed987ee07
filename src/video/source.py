"""A video file, named by its content."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.cache.archives import Archive
from ..core.cache.digests import remembered_checksum
from ..core.console import messages
from ..core.files import DIGEST_LENGTH, Stamp
from ..core.spans import Span
from .info import VideoInfo
from .opening import VideoFile, check_file

MOST_NAMED = 3


@dataclass(frozen=True)
class Video:
    """A video file, with the `checksum` of the content that it had when it had `stamp`.

    Attributes:
        scanned: what scans have given so far, by cache entry. It serves even if the cache cannot be written.
    """

    path: Path
    checksum: str
    stamp: Stamp
    scanned: dict[Path, Archive] = field(default_factory=dict, repr=False, compare=False)
    _warned: set[Span] = field(default_factory=set, repr=False, compare=False)

    @property
    def digest(self) -> str:
        """The content's name in the cache and in libraries."""
        return self.checksum[:DIGEST_LENGTH]

    def warn_of_damage(self, info: VideoInfo) -> None:
        """Print where the video is damaged, once, whether `info` comes from a decode or from the cache."""
        if not info.damage or self._warned:
            return
        self._warned.update(info.damage)
        listed = ", ".join(f"{each.start_s:.2f} to {each.end_s:.2f} s" for each in info.damage[:MOST_NAMED])
        more = f" and {len(info.damage) - MOST_NAMED} more places" if len(info.damage) > MOST_NAMED else ""
        is_short = info.damage[-1].end_s > info.duration_s
        fault = "damaged or truncated" if is_short else "damaged"
        messages.print(f"warning: {self.path}: {fault} from {listed}{more}. The rest was read.")

    @classmethod
    def at(cls, path: Path) -> Self:
        """The video at a path, hashed only once. A file that is bad or past a limit is refused before it is hashed."""
        check_file(path)
        return cls(path, *remembered_checksum(path, check=lambda: VideoFile(path).close()))
