"""Films' shots, labels and features in MovieNet's layout."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.files import read_json, write_text
from ..core.splits import Splits
from .arrays import as_numbers, read_npy, read_pickle
from .labels import read_numbers

SPLITS = ("train", "val", "test")
FOLDERS = {"audio": "aud_feat", "action": "act_feat"}


def feature_folder(root: Path, modality: str) -> Path:
    return root / FOLDERS.get(modality, f"{modality}_feat")


def write_shots(root: Path, film: str, frames: Iterable[Sequence[int]], labels: Iterable[int]) -> None:
    """`frames` has each shot's first and last frame and three keyframes. `labels` is 1 where a scene ends."""
    files = {
        "shot_movie318": (" ".join(map(str, row)) for row in frames),
        "label318": (f"{shot:04} {label:d}" for shot, label in enumerate(labels)),
    }
    for folder, lines in files.items():
        write_text(root / folder / f"{film}.txt", "".join(f"{line}\n" for line in lines))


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


def _stack(arrays: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    usual = Counter(array.shape for array in arrays.values()).most_common(1)[0][0]
    for where, array in arrays.items():
        if array.shape != usual:
            raise ShotlabError(
                f"{where}: the feature width is {list(array.shape)}, but {list(usual)} in the film's other "
                "shots. Extract it again."
            )
    return np.stack(list(arrays.values()))
