"""BBC Planet Earth, with the scene labels of Imagelab, University of Modena and Reggio Emilia."""

from pathlib import Path
from typing import Any

from ..core.splits import Member, Splits, split_by_fold
from ..formats.bbc import list_episodes
from ..formats.demo_sets import write_bbc
from ..formats.films import ListedFilms, Wanted
from .base import Roots
from .films import VAL_SHARE, FilmDataModule


class BBC(FilmDataModule):
    """BBC Planet Earth's scene set: a folder per episode, with `shots.txt`, `scenes.txt` and `features.npz`.

    Fold k of `folds` tests the episodes whose position in name order is k modulo `folds`.
    """

    layout = "bbc"

    def __init__(self, root: Roots, fold: int = 0, folds: int = 3, **shared: Any) -> None:
        super().__init__(root, **shared)
        self.fold, self.folds = fold, folds

    def write_demo(self, root: Path) -> None:
        write_bbc(root)

    def list_films(self, root: Path, wanted: Wanted) -> ListedFilms:
        return list_episodes(root, wanted)

    def split(self, films: list[Member[Any]], root: Path) -> Splits[Member[Any]]:
        return split_by_fold(films, self.fold, self.folds, VAL_SHARE, f"episodes in {root}")
