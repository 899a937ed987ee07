"""A film's features in MovieNet's layout: a file per shot, a pickle by shot id, or one array."""

import os
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from .arrays import as_numbers, read_npy, read_pickle
from .films import nearest_present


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


def _shot_files(folder: Path, shots: int) -> NDArray[np.bool_]:
    """Whether each shot has its file."""
    names = {name for name in os.listdir(folder) if name.startswith("shot_") and name.endswith(".npy")}  # noqa: PTH208
    present = np.array([f"shot_{shot:04}.npy" in names for shot in range(shots)])
    if len(names) > present.sum():
        raise ShotlabError(f"{folder}: has files for other shots than the film's {shots}. Extract it again.")
    return present


def missing_shot_files(folder: Path, shots: int) -> int:
    """How many shots lack their file. 0 for a film that is not kept as a file per shot."""
    return int((~_shot_files(folder, shots)).sum()) if folder.is_dir() else 0


def _read_shot_files(folder: Path, shots: int) -> NDArray[np.float32]:
    present = _shot_files(folder, shots)
    stand_ins = nearest_present(present, folder)
    paths = [folder / f"shot_{shot:04}.npy" for shot in np.flatnonzero(present)]
    return _stack({str(path): read_npy(path) for path in paths})[stand_ins]


def _read_shot_pickle(path: Path, shots: int) -> NDArray[np.float32]:
    """The mean of each shot's vectors. A shot with none, as when nobody is in it, gets zeros."""
    vectors = {}
    for key, value in read_pickle(path).items():
        if not str(key).isdecimal() or int(key) >= shots:
            raise ShotlabError(f"{path}: {key!r} is not one of the film's {shots} shots. Extract it again.")
        if value is not None and (array := as_numbers(value, f"{path}, shot {key}")).size:
            vectors[int(key)] = np.atleast_2d(array).mean(0)
    if not vectors:
        return np.zeros((shots, 1), dtype=np.float32)  # the datamodule gives it the set's width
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
