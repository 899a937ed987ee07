"""BBC Planet Earth, with the scene labels of Imagelab, University of Modena and Reggio Emilia."""

from functools import partial
from pathlib import Path

from ..core.cache.packing import pack
from ..core.errors import ShotlabError
from ..core.splits import Splits, split_by_fold
from ..formats.arrays import as_numbers, read_npz
from ..formats.bbc import read_scene_starts
from ..formats.demo_sets import write_bbc
from ..formats.labels import read_numbers
from ..formats.shot_lists import shot_edges
from .films import Film, FilmDataModule


class BBC(FilmDataModule):
    """A folder per episode, with `shots.txt`, `scenes.txt` and `features.npz`.

    Fold k of `folds` tests the episodes whose position in name order is k modulo `folds`.
    """

    def __init__(
        self,
        root: str,
        fold: int = 0,
        folds: int = 3,
        modalities: list[str] | None = None,
        net: str = "lgss",
        sequence: int = 10,
        fps: float = 25.0,
        batch_size: int = 16,
        num_workers: int = 0,
    ) -> None:
        super().__init__(root, modalities, net, sequence, fps, batch_size, num_workers)
        self.fold, self.folds = fold, folds

    def write_demo(self, root: Path) -> None:
        write_bbc(root)

    def read_films(self) -> Splits[Film]:
        parts = ("shots.txt", "scenes.txt", "features.npz")
        folders = sorted({path.parent for part in parts for path in self.root.glob(f"*/{part}")})
        if not folders:
            raise ShotlabError(f"{self.root}: found no episode. Expected folders with {', '.join(parts)}.")
        episodes = [self._read_episode(folder) for folder in folders]
        return split_by_fold(episodes, self.fold, self.folds, 0.25, f"episodes in {self.root}")

    def _read_episode(self, folder: Path) -> Film:
        edges = shot_edges(read_numbers(folder / "shots.txt"), folder / "shots.txt")
        path = folder / "features.npz"
        arrays = read_npz(path)
        features = {
            name: pack(name, [path], partial(as_numbers, arrays[name], f"{path}, array {name}"))
            for name in self.choose_modalities(list(arrays), path)
        }
        labels = read_scene_starts(folder / "scenes.txt", len(edges) - 1)
        return Film(folder.name, folder, edges, labels, self.fps, features)
