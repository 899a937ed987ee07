"""Matching the rows of a label table to video files."""

from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath

from ..core.console import messages
from ..core.files import Locations, as_paths, folded
from ..video.folders import find_videos
from .labels import Row


def rows_by_video(
    videos: Locations, rows: list[Row], keep_unlabelled: bool = False
) -> dict[str, tuple[Path, list[Row]]]:
    """Each video and its rows, under a unique name made from the file's.

    A row's `video` is the file's name, with or without its suffix, and with as many of its folders as
    it takes to tell it from the others.
    """
    files = list(dict.fromkeys(path.resolve() for path in find_videos(as_paths(videos))))
    known = defaultdict(list)
    for file in files:
        for name in {folded(file.name), folded(file.stem)}:
            known[name].append(file)
    found: dict[Path, list[Row]] = {file: [] for file in files}
    for row in rows:
        named = PureWindowsPath(row.cells["video"])  # takes both kinds of slash
        candidates = known[folded(named.name)]
        ranked = sorted(((_shared_folders(named, file), file) for file in candidates), reverse=True)
        if not ranked:
            raise row.error(
                f"{row.cells['video']!r} is not among the videos. Add the file, or correct its name."
            )
        if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
            raise row.error(f"{named.name} could be {ranked[0][1]} or {ranked[1][1]}. Give more of its path.")
        found[ranked[0][1]].append(row)
    if not keep_unlabelled and (left := [file for file in files if not found[file]]):
        messages.print(f"warning: {len(left)} video(s) have no label and are left out, such as {left[0]}.")
    stems = Counter(folded(file.stem) for file in files)
    return {
        file.stem if stems[folded(file.stem)] == 1 else f"{file.name}-{number}": (file, found[file])
        for number, file in enumerate(files, 1)
        if found[file] or keep_unlabelled
    }


def _shared_folders(named: PureWindowsPath, file: Path) -> int:
    pairs = zip(reversed(named.parts[:-1]), reversed(file.parts[:-1]), strict=False)
    return [*(folded(one) == folded(other) for one, other in pairs), False].index(False)
