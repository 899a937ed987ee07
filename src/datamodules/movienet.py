"""MovieNet's scene set: as features per shot, as one pickle per film, or as key frames in BaSSL's layout."""

from pathlib import Path

from ..formats.bassl import is_bassl
from ..formats.demo_sets import write_movienet
from ..formats.films import ListedFilms, Wanted
from ..formats.movienet import list_movienet
from ..scenes.pictured_films import list_pictured_films
from .films import FilmDataModule


class MovieNet(FilmDataModule):
    """MovieNet's scene set, in any of the layouts that docs/scene-data.md gives."""

    layout = "movienet"

    def write_demo(self, root: Path) -> None:
        write_movienet(root)

    def list_films(self, root: Path, wanted: Wanted) -> ListedFilms:
        if is_bassl(root):
            return list_pictured_films(root, wanted, self.backbone)
        return list_movienet(root, wanted)
