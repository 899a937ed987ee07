"""Finding the videos in folders."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import Locations, as_paths, digest, folded

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "3g2 3gp asf avi divx dv f4v flv gif m2t m2ts m2v m4v mkv mov mp4 mpeg mpg mts mxf ogg ogv "  # noqa: SIM905
    "qt rm rmvb ts vob webm wmv y4m".split()
)
# Waste bins, and the previews and snapshots of network drives, in any letter case.
SYSTEM_FOLDERS = frozenset(
    {"$recycle.bin", "system volume information", "lost+found", "network trash folder"}
    | {"#recycle", "#snapshot", "@eadir", "@recycle", "@recently-snapshot", "@tmp", "@transcode", "~snapshot"}
)
OLD_WINDOWS_BINS = frozenset({"RECYCLER", "RECYCLED"})  # in another case, these are a user's own words


def is_system_folder(name: str) -> bool:
    return name.lower() in SYSTEM_FOLDERS or name in OLD_WINDOWS_BINS


def find_videos(paths: Iterable[Path], list_unreadable: bool = False) -> list[Path]:
    """Files as named, and the videos at any depth in folders, by suffix, but for hidden and system ones.

    Args:
        list_unreadable: a folder that cannot be read is listed itself, and fails in its turn as a bad file does.
    """

    def unreadable(error: OSError) -> None:
        if not list_unreadable:
            raise error
        found.append(Path(error.filename))

    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise ShotlabError(f"{path}: no such file or folder. Check the path.")
        if not path.is_dir():
            found.append(path)
            continue
        for folder, subfolders, names in os.walk(path, onerror=unreadable):
            visible = (name for name in subfolders if name[0] != ".")
            subfolders[:] = sorted(name for name in visible if not is_system_folder(name))
            files = (Path(folder, name) for name in sorted(names) if name[0] != ".")
            found += [file for file in files if file.suffix.lower() in SUFFIXES]
    return list(dict.fromkeys(found))


def videos_in(paths: Sequence[Path]) -> list[Path]:
    """`find_videos`, for a run that passes over bad files: a missing one is kept, and fails in its turn.

    A file that is reached by two paths is listed once.
    """
    found: dict[str, Path] = {}
    for path in paths:
        for file in find_videos([path], list_unreadable=True) if path.is_dir() else [path]:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        listed = ", ".join(map(str, paths))
        raise ShotlabError(f"{listed}: found no video. Give video files, or folders of them.")
    return list(found.values())


def single_file(videos: Locations) -> Path | None:
    """The path, if `videos` is one path that is no folder. A list never is."""
    if isinstance(videos, str | os.PathLike) and not Path(videos).is_dir():
        return as_paths(videos)[0]
    return None


def output_names(files: Sequence[Path], given: Sequence[Path]) -> dict[Path, str]:
    """Each file's path below the folder that all the given paths share, without its suffix.

    Files that would then have one name, in any letter case, keep their suffixes, and at worst get numbers.
    """

    def absolute(path: Path) -> Path:
        return Path(os.path.abspath(path))  # noqa: PTH100  (`resolve` would follow links out of the folder)

    shared = os.path.commonpath([absolute(path if path.is_dir() else path.parent) for path in given])
    below = {file: absolute(file).relative_to(shared) for file in files}
    stems = Counter(folded(path.with_suffix("").as_posix()) for path in below.values())
    names, taken = {}, set()
    for file, path in below.items():
        stem = path.with_suffix("").as_posix()
        name = wanted = stem if stems[folded(stem)] == 1 else path.as_posix()
        number = 1
        while folded(name) in taken:
            number += 1
            name = f"{wanted}-{number}"
        names[file] = name
        taken.add(folded(name))
    return names


def in_shard(files: list[Path], shard: tuple[int, int]) -> list[Path]:
    """The files of the k-th of n shards. Only a file's name decides, so shards agree even while a folder changes."""
    number, count = shard
    if not 0 <= number < count:
        raise ShotlabError(f"There is no shard {number} of {count}. Count from 0 to {count - 1}.")
    return [file for file in files if int(digest(file.name), 16) % count == number]
