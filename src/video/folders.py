"""Finding the videos in folders."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import digest

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3g2 3gp asf avi divx dv f4v flv gif m2t m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf ogg ogv "  # noqa: SIM905
    "qt rm rmvb ts vob webm wmv y4m".split()
)


def find_videos(paths: Iterable[Path]) -> list[Path]:
    """Files as named, and the videos at any depth in folders, by suffix. Hidden files are passed over."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise ShotlabError(f"{path}: no such file or folder. Check the path.")
        if not path.is_dir():
            found.append(path)
        for folder, subfolders, names in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            files = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            found += [file for file in files if file.suffix.lower() in SUFFIXES]
    return list(dict.fromkeys(found))


def in_shard(files: list[Path], shard: tuple[int, int]) -> list[Path]:
    """A file's shard depends on its name alone, so shards agree even while a folder changes."""
    number, count = shard
    if not 0 <= number < count:
        raise ShotlabError(f"There is no shard {number} of {count}. Count from 0 to {count - 1}.")
    return [file for file in files if int(digest(file.name), 16) % count == number]


@dataclass(frozen=True)
class Problem:
    video: Path
    reason: str
