"""MovieNet's scene set, in its per-shot layout or in the packed form of one pickle per film."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed, pack
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.files import read_json
from ..core.splits import Splits, split_by_fold
from ..formats.arrays import as_numbers, read_pickle
from ..formats.demo_sets import write_movienet
from ..formats.labels import read_numbers
from ..formats.movienet import FOLDERS, one_per_boundary, pack_features, read_labels, read_split
from ..formats.shot_lists import shot_edges
from .films import Film, FilmDataModule

PACKED_MODALITIES = ("place", "cast", "action", "audio")
PACKED_LABELS, PACKED_ENDS = "scene_transition_boundary_ground_truth", "shot_end_frame"


class MovieNet(FilmDataModule):
    """docs/scenes.md gives both layouts."""

    def write_demo(self, root: Path) -> None:
        write_movienet(root)

    def read_films(self) -> Splits[Film]:
        packed = not (self.root / "label318").is_dir() and any(self.root.glob("*.pkl"))
        split_file = self.root / "meta" / "split318.json"
        if packed and not split_file.exists():
            names = sorted(path.stem for path in self.root.glob("[!.]*.pkl"))
            split = split_by_fold(names, 0, min(5, len(names)), 0.25, f"films in {self.root}")
        else:
            split = read_split(split_file)
        rates = self._optional("fps.json") or {}
        self.extractor = self._optional("extractor.json")
        films = {}
        for name in track(split.train + split.val + split.test, "Reading films"):
            fps = rates.get(name, self.fps)
            if not isinstance(fps, int | float) or not 0 < fps < np.inf:
                raise ShotlabError(
                    f"{self.root}: the frame rate of {name} is {fps!r}. Give a positive number."
                )
            films[name] = self._read_packed(name, fps) if packed else self._read_per_shot(name, fps)
        _widen_blanks(list(films.values()))
        return Splits(*([films[name] for name in part] for part in (split.train, split.val, split.test)))

    def _optional(self, name: str) -> dict[str, Any] | None:
        path = self.root / "meta" / name
        return read_json(path) if path.exists() else None

    def _read_per_shot(self, name: str, fps: float) -> Film:
        shot_file = self.root / "shot_movie318" / f"{name}.txt"
        edges = shot_edges(read_numbers(shot_file), shot_file, further=3)
        count = len(edges) - 1
        renamed = {folder: modality for modality, folder in FOLDERS.items()}
        folders = {renamed.get(path.name, path.name[:-5]): path for path in sorted(self.root.glob("*_feat"))}
        features = {
            modality: pack_features(folders[modality], name, count)
            for modality in self.choose_modalities(list(folders), self.root)
        }
        labels = read_labels(self.root / "label318" / f"{name}.txt", count)
        return Film(name, self.root, edges, labels, fps, features)

    def _read_packed(self, name: str, fps: float) -> Film:
        path = self.root / f"{name}.pkl"
        if not path.is_file():
            raise ShotlabError(f"{path}: no such file. Add it, or take {name} out of the split.")
        content = cache(partial(read_pickle, path))

        def entry(key: str) -> Packed:
            def read() -> NDArray[np.float32]:
                if key not in content():
                    raise ShotlabError(f"{path}: has no {key}. Add it, or set datamodule.modalities.")
                return np.atleast_1d(as_numbers(content()[key], f"{path}, {key}"))

            return pack(key, [path], read)

        present = pack("keys", [path], lambda: np.array([key in content() for key in PACKED_MODALITIES]))
        available = [key for key, there in zip(PACKED_MODALITIES, present.open(), strict=True) if there]
        features = {key: entry(key) for key in self.choose_modalities(available, path)}
        edges = np.concatenate([[0], entry(PACKED_ENDS).open().ravel().astype(np.int64) + 1])
        if (np.diff(edges) <= 0).any():
            raise ShotlabError(f"{path}: {PACKED_ENDS} must rise from shot to shot. Correct it.")
        labels = np.abs(entry(PACKED_LABELS).open().ravel())
        if not np.isin(labels, (0, 1)).all():
            raise ShotlabError(f"{path}: {PACKED_LABELS} must hold 0, 1 or -1. Correct it.")
        return Film(name, path, edges, one_per_boundary(labels, len(edges) - 1, path), fps, features)


def _widen_blanks(films: list[Film]) -> None:
    """Give a film in which no shot has a vector, as when nobody appears, zeros as wide as the others'."""
    for film in films:
        for modality, array in film.features.items():
            if array.shape[1:] == (1,) and not array.open().any():
                width = max(other.features.get(modality, array).shape[1] for other in films)
                shape = (array.shape[0], width)
                film.features[modality] = pack(f"zeros {shape}", [], partial(np.zeros, shape, np.float32))
