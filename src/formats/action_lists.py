"""The official splits of UCF101 and HMDB51, and the sources that their clips' names tell."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..core.errors import ShotlabError
from ..core.files import folded
from ..video.folders import SUFFIXES
from .labels import Line, read_fields

UCF_LIST = re.compile(r"(?P<part>train|test)list0*(?P<number>[0-9]+)\.txt", re.IGNORECASE)
HMDB_LIST = re.compile(r"(?P<part>.+)_test_split(?P<number>[0-9]+)\.txt", re.IGNORECASE)
HMDB_SPLITS = {0: None, 1: "train", 2: "test"}
UCF_NAME = re.compile(r"(v_.+_g[0-9]+)_c[0-9]+")
HMDB_NAME = re.compile(r"(.+)_[a-z]_[a-z]{2}_np[0-9]_[a-z]{2}_[a-z]{3}_[0-9]+")


@dataclass(frozen=True)
class ListedClip:
    """A clip that an official list names, as `<class>/<file>`."""

    name: str
    split: str
    line: Line


def source_in_name(name: str) -> str | None:
    """What a clip of UCF101 or HMDB51 was cut from."""
    stem = PurePosixPath(name).stem
    match = UCF_NAME.fullmatch(stem) or HMDB_NAME.fullmatch(stem)
    return match[1] if match else None


def read_official_split(root: Path, fold: int) -> list[ListedClip] | None:
    """The clips of split `fold` + 1, if either set's lists lie in the root or one level down."""
    files = sorted([*root.glob("[!.]*.[tT][xX][tT]"), *root.glob("[!.]*/[!.]*.[tT][xX][tT]")])
    matches = {path: UCF_LIST.fullmatch(path.name) or HMDB_LIST.fullmatch(path.name) for path in files}
    lists = [(path, match) for path, match in matches.items() if match]
    if not lists:
        return None
    folds = sorted({int(match["number"]) - 1 for _, match in lists})
    if fold not in folds:
        raise ShotlabError(
            f"datamodule.fold is {fold}, but {root} has lists only for fold {', '.join(map(str, folds))}. Choose one."
        )
    clips: dict[str, ListedClip] = {}
    for path, match in lists:
        if int(match["number"]) - 1 == fold:
            read = _read_ucf if match.re is UCF_LIST else _read_hmdb
            for clip in read(path, match["part"]):
                if (first := clips.setdefault(folded(clip.name), clip)).split != clip.split:
                    raise clip.line.error(f"{clip.name} is also listed for {first.split}. Keep one.")
    return list(clips.values())


def _lines(path: Path, separators: str) -> list[Line]:
    def names_video(fields: list[str]) -> bool:
        return any(PurePosixPath(field).suffix.lower() in SUFFIXES for field in fields)

    if not (lines := list(read_fields(path, names_video, separators))):
        raise ShotlabError(f"{path}: lists no clip. Restore it.")
    return lines


def _read_ucf(path: Path, split: str) -> list[ListedClip]:
    """Read a UCF101 list: lines of `<class>/<file>`. In a training list, a class number follows."""
    clips = []
    for line in _lines(path, ",;|\t "):
        if "/" not in (name := line.fields[0].replace("\\", "/")):
            raise line.error("expected a class's folder and a file, as in `Archery/v_Archery_g08_c01.avi`.")
        clips.append(ListedClip(name, split.lower(), line))
    return clips


def _read_hmdb(path: Path, topic: str) -> list[ListedClip]:
    """Read an HMDB51 list: lines of a file and a number. The files' names hold commas and semicolons."""
    clips = []
    for line in _lines(path, "\t "):
        if len(line.fields) != 2 or (number := line.integer(line.fields[1])) not in HMDB_SPLITS:
            raise line.error("expected a file, a space, and 1 to train, 2 to test or 0 to leave it out.")
        if split := HMDB_SPLITS[number]:
            clips.append(ListedClip(f"{topic}/{line.fields[0]}", split, line))
    return clips
