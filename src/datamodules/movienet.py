"""MovieNet's scene set, in its per-shot layout or in the packed form of one pickle per film."""

from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..console import track
from ..errors import ShotlabError
from ..features.scene_sets import FOLDERS, SPLITS
from ..files import read_json
from ..labels import read_numbers
from .arrays import as_numbers, read_npy, read_pickle
from .base import Splits, split_by_fold
from .demo_films import write_movienet
from .films import Film, FilmDataModule, shot_edges
from .packing import Packed, pack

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


def read_split(path: Path) -> Splits[str]:
    content = read_json(path)
    seen: dict[str, str] = {}
    for split in SPLITS:
        names = content.get(split)
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ShotlabError(f'{path}: "{split}" must be a list of film names. Correct it.')
        for name in names:
            if Path(name).name != name:
                raise ShotlabError(f"{path}: {name!r} is a path. Give the film's name alone.")
            if name in seen:
                raise ShotlabError(f"{path}: film {name} is in {seen[name]} and again in {split}. Keep one.")
            seen[name] = split
    return Splits(*(content[split] for split in SPLITS))


def read_labels(path: Path, shots: int) -> NDArray[np.int64]:
    """Boundary labels from lines of shot and label. Uncertain (-1) counts as 1, as in published work."""
    labels: dict[int, int] = {}
    for line in read_numbers(path):
        shot, label = line.integers("shot", "label")
        if label not in (-1, 0, 1):
            raise line.error(f"the label is {label}. Use 0, 1 or -1.")
        if shot in labels or not 0 <= shot < shots:
            raise line.error(f"shot {shot} is listed twice or is not among the film's {shots}. Correct it.")
        labels[shot] = abs(label)
    if gaps := set(range(len(labels))) - set(labels):
        raise ShotlabError(f"{path}: shot {min(gaps)} has no label. Add it.")
    return one_per_boundary(np.array([labels[shot] for shot in sorted(labels)]), shots, path)


def one_per_boundary(labels: NDArray[Any], shots: int, path: Path) -> NDArray[np.int64]:
    """N - 1 labels for N shots. MovieNet has a film with one label more and a film with one fewer."""
    if abs(len(labels) - (shots - 1)) > 1:
        raise ShotlabError(f"{path}: has {len(labels)} labels for {shots} shots. Expected {shots - 1}.")
    return np.append(labels, 0)[: shots - 1].astype(np.int64)


def pack_features(folder: Path, film: str, shots: int) -> Packed:
    """One modality of one film, from a file per shot, a pickle by shot id, or one array."""
    readers = {film: _read_shot_files, f"{film}.pkl": _read_shot_pickle, f"{film}.npy": _read_whole}
    for name, read in readers.items():
        if (folder / name).exists():
            return pack(f"{shots} shots", [folder / name], partial(read, folder / name, shots))
    raise ShotlabError(
        f"{folder}: found none of {', '.join(readers)}. Add one, or set datamodule.modalities."
    )


def _read_whole(path: Path, shots: int) -> NDArray[np.float32]:
    return read_npy(path)


def _read_shot_files(folder: Path, shots: int) -> NDArray[np.float32]:
    if (found := len(list(folder.glob("shot_*.npy")))) != shots:
        raise ShotlabError(f"{folder}: has {found} shot files for {shots} shots. Extract it again.")
    paths = [folder / f"shot_{shot:04}.npy" for shot in range(shots)]
    return _stack({str(path): read_npy(path) for path in paths})


def _read_shot_pickle(path: Path, shots: int) -> NDArray[np.float32]:
    """The mean of each shot's vectors. A shot with none, as when nobody is in it, gets zeros."""
    vectors = {}
    for key, value in read_pickle(path).items():
        if not str(key).isdecimal() or int(key) >= shots:
            raise ShotlabError(f"{path}: {key!r} is not one of the film's {shots} shots. Extract it again.")
        if value is not None and (array := as_numbers(value, f"{path}, shot {key}")).size:
            vectors[int(key)] = np.atleast_2d(array).mean(0)
    if not vectors:
        return np.zeros((shots, 1), dtype=np.float32)  # `_widen_blanks` gives it the set's width
    stacked = _stack({f"{path}, shot {shot}": vector for shot, vector in vectors.items()})
    features = np.zeros((shots, *stacked.shape[1:]), dtype=np.float32)
    features[list(vectors)] = stacked
    return features


def _widen_blanks(films: list[Film]) -> None:
    """Give a film in which no shot has a vector, as when nobody appears, zeros as wide as the others'."""
    for film in films:
        for modality, array in film.features.items():
            if array.shape[1:] == (1,) and not array.open().any():
                width = max(other.features.get(modality, array).shape[1] for other in films)
                shape = (array.shape[0], width)
                film.features[modality] = pack(f"zeros {shape}", [], partial(np.zeros, shape, np.float32))


def _stack(arrays: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    usual = Counter(array.shape for array in arrays.values()).most_common(1)[0][0]
    for where, array in arrays.items():
        if array.shape != usual:
            raise ShotlabError(
                f"{where}: the feature width is {list(array.shape)}, but {list(usual)} in the film's other "
                "shots. Extract it again."
            )
    return np.stack(list(arrays.values()))
