"""An episode of BBC Planet Earth: `shots.txt`, `scenes.txt` and `features.npz`."""

from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import pack
from ..core.errors import ShotlabError
from ..core.splits import Member
from .arrays import as_numbers, read_npz
from .films import Film, ListedFilms, Wanted, no_labels
from .labels import read_numbers
from .shot_lists import shot_edges

FILES = ("shots.txt", "scenes.txt", "features.npz")
BBC_FPS = 25


def _episodes(root: Path) -> list[Path]:
    return sorted({path.parent for name in FILES for path in root.glob(f"*/{name}")})


def is_bbc(root: Path) -> bool:
    return any(root.glob("*/features.npz"))


def list_episodes(root: Path, wanted: Wanted) -> ListedFilms:
    if not (folders := _episodes(root)):
        raise ShotlabError(f"{root}: found no episode. Expected folders with {', '.join(FILES)}.")
    return [Member(folder.name, partial(_read_episode, folder, wanted)) for folder in folders]


def _read_episode(folder: Path, wanted: Wanted) -> Film:
    edges = shot_edges(read_numbers(folder / "shots.txt"), folder / "shots.txt")
    path, shots = folder / "features.npz", len(edges) - 1
    arrays = read_npz(path)
    features = {
        name: pack(name, [path], partial(as_numbers, arrays[name], f"{path}, array {name}"))
        for name in wanted.choose(list(arrays), path)
    }
    labels = read_scene_starts(folder / "scenes.txt", shots) if wanted.labels else no_labels(shots)
    return Film(folder.name, folder, edges, labels, wanted.fps or BBC_FPS, features)


def read_scene_starts(path: Path, shots: int) -> NDArray[np.int64]:
    """Boundary labels from each scene's first shot, followed by the shot count."""
    starts = [(line, line.integer(field)) for line in read_numbers(path) for field in line.fields]
    if not starts or starts[0][1] != 0 or starts[-1][1] != shots:
        raise ShotlabError(f"{path}: must start with 0 and end with the shot count, {shots}. Correct it.")
    for (_, earlier), (line, later) in pairwise(starts):
        if later <= earlier:
            raise line.error(f"scene starts must rise, but {later} follows {earlier}. Correct it.")
    return np.isin(np.arange(1, shots), [start for _, start in starts]).astype(np.int64)
