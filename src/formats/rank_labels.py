"""Keyframes with importance ranks, from CSV tables or from a JSON file per video."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from ..core.errors import ShotlabError
from ..core.files import read_json, read_lines
from ..core.output_folder import MANIFEST
from ..video.pictures import PICTURE_SUFFIXES
from .labels import Place, read_table

RANKS = 4
UNRANKED = -1
RANK_FILE = "ranks.csv"
OVERVIEW_FILE = "summaries.csv"  # `summarize` lists all videos' keyframes there; it holds no labels


@dataclass(frozen=True)
class RankedKeyframe:
    """A keyframe and its rank. `position` is a frame or a time: only its order and proportions in a video count."""

    position: float
    path: Path
    rank: int
    place: Place


def read_rank_labels(root: Path, labels_file: str | None) -> dict[str, list[RankedKeyframe]]:
    """Each video's ranked keyframes in time order, with the videos in name order.

    Reads `labels_file`; else the CSV files in `root` and each `ranks.csv` below it; else JSON files.
    """
    visible = [path for path in sorted(root.rglob("[!.]*")) if path.suffix.lower() in (".csv", ".json")]
    tables = [path for path in visible if path.suffix.lower() == ".csv"]
    tables = [path for path in tables if path.parent == root or path.name.lower() == RANK_FILE]
    tables = [path for path in tables if not _is_overview(path)]
    json_files = [path for path in visible if path.suffix.lower() == ".json"]
    files = [root / labels_file] if labels_file else tables or json_files
    if not files:
        raise ShotlabError(
            f"{root}: found no ranks. Expected a CSV with video, frame, path, rank, or a JSON per video."
        )
    videos: dict[str, list[RankedKeyframe]] = {}
    for file in files:
        read = _read_json if file.suffix.lower() == ".json" else read_rank_table
        for name, keyframes in read(file).items():
            if name in videos:  # two summaries of videos with one name, or of one video
                raise keyframes[0].place.error(
                    f"{name} is also ranked in {videos[name][0].place.path}. Rename or remove one."
                )
            videos[name] = keyframes
    for keyframes in videos.values():
        seen: dict[float, RankedKeyframe] = {}
        for keyframe in keyframes:
            if (first := seen.setdefault(keyframe.position, keyframe)) is not keyframe:
                raise keyframe.place.error(f"this frame is also on line {first.place.number}. Keep one.")
    names = [name for name in sorted(videos) if videos[name]]
    return {name: sorted(videos[name], key=lambda keyframe: keyframe.position) for name in names}


def list_keyframes(root: Path) -> dict[str, list[RankedKeyframe]]:
    """Pictures with no ranks. Each folder is a video, and the last number in a name gives its position."""
    videos = defaultdict(list)
    for path in sorted(root.rglob("[!.]*")):
        if path.suffix.lower() in PICTURE_SUFFIXES:
            if not (numbers := re.findall("[0-9]+", path.stem)):
                raise ShotlabError(f"{path}: its name has no frame number. Rename it, as in 17.jpg.")
            name = path.parent.relative_to(root).as_posix() if path.parent != root else root.resolve().name
            videos[name].append(RankedKeyframe(int(numbers[-1]), path, UNRANKED, Place(path, 0)))
    for keyframes in videos.values():
        keyframes.sort(key=lambda keyframe: keyframe.position)
        for one, other in pairwise(keyframes):
            if one.position == other.position:
                raise ShotlabError(f"{other.path}: has the same number as {one.path.name}. Keep one.")
    return videos


def _is_overview(path: Path) -> bool:
    """Whether a table is the overview that `summarize` writes, beside folders whose rank files hold the labels."""
    return path.stem.startswith(Path(OVERVIEW_FILE).stem) and (path.parent / MANIFEST).exists()


def read_rank_table(path: Path) -> dict[str, list[RankedKeyframe]]:
    videos = defaultdict(list)
    for row in read_table(path, "video", "frame", "path", "rank"):
        picture = row.file(path.parent, row.cells["path"])
        frame, rank = row.integer(row.cells["frame"]), read_rank(row, row.cells["rank"])
        videos[row.cells["video"]].append(RankedKeyframe(frame, picture, rank, row))
    return videos


def _read_json(path: Path) -> dict[str, list[RankedKeyframe]]:
    """Read one video's ranks. Its pictures lie in the folder that has the file's name, or else beside the file."""
    line_of = {
        name: number
        for number, line in enumerate(read_lines(path), 1)
        for name in re.findall(r'"([^"]+)"\s*:\s*\{', line)
    }
    folder, keyframes = path.with_suffix("") if path.with_suffix("").is_dir() else path.parent, []
    for name, entry in read_json(path).items():
        place = Place(path, line_of.get(name, 1))
        if not isinstance(entry, dict) or not {"r", "t"} <= entry.keys():
            raise place.error(f'{name} needs a rank and a time, as in {{"r": 0, "t": 6.0}}.')
        time_s = place.time(str(entry["t"]))
        picture = place.file(folder, name)
        keyframes.append(RankedKeyframe(time_s, picture, read_rank(place, str(entry["r"])), place))
    return {path.stem if folder.stem == path.stem else f"{folder.name}/{path.stem}": keyframes}


def read_rank(place: Place, text: str) -> int:
    if not 0 <= (rank := place.integer(text)) < RANKS:
        raise place.error(f"the rank is {rank}. Use 0, the highest, to {RANKS - 1}.")
    return rank
