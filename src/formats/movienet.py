"""Films' shots, labels and features in MovieNet's layout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed, pack
from ..core.errors import ShotlabError
from ..core.files import read_json, write_text
from ..core.splits import SPLITS, Member
from .arrays import as_numbers, read_pickle
from .films import Film, ListedFilms, Wanted, no_labels
from .labels import read_numbers
from .shot_features import missing_shot_files, pack_features
from .shot_lists import shot_edges

MOVIENET_FPS = 23.976
SPLIT_FILE = "meta/split318.json"
PACKED_MODALITIES = ("place", "cast", "action", "audio")
PACKED_LABELS, PACKED_ENDS = "scene_transition_boundary_ground_truth", "shot_end_frame"
FOLDERS = {"audio": "aud_feat", "action": "act_feat"}


def feature_folder(root: Path, modality: str) -> Path:
    return root / FOLDERS.get(modality, f"{modality}_feat")


def write_shots(root: Path, film: str, frames: Iterable[Sequence[int]], labels: Iterable[int] | None) -> None:
    """Write a film's list of shots and, if given, its labels.

    `frames` has each shot's first and last frame and three keyframes. `labels` is 1 where a scene ends.
    """
    files = {"shot_movie318": [" ".join(map(str, row)) for row in frames]}
    if labels is not None:
        files["label318"] = [f"{shot:04} {label:d}" for shot, label in enumerate(labels)]
    for folder, lines in files.items():
        write_text(root / folder / f"{film}.txt", "".join(f"{line}\n" for line in lines))


def read_split(path: Path) -> dict[str, str]:
    """Each film's split."""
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
    return seen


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
    return in_order(labels, shots, path)


def in_order(labels: dict[int, int], shots: int, where: Path | str) -> NDArray[np.int64]:
    """A label per boundary, from labels by shot."""
    if gaps := set(range(len(labels))) - set(labels):
        raise ShotlabError(f"{where}: shot {min(gaps)} has no label. Add it.")
    return one_per_boundary(np.array([labels[shot] for shot in sorted(labels)]), shots, where)


def one_per_boundary(labels: NDArray[Any], shots: int, where: Path | str) -> NDArray[np.int64]:
    """N - 1 labels for N shots. MovieNet has a film with one label more and a film with one fewer."""
    if abs(len(labels) - (shots - 1)) > 1:
        raise ShotlabError(f"{where}: has {len(labels)} labels for {shots} shots. Expected {shots - 1}.")
    return np.append(labels, 0)[: shots - 1].astype(np.int64)


def is_movienet(root: Path) -> bool:
    return (root / "shot_movie318").is_dir() or any(root.glob("*.pkl"))


def frame_rates(root: Path, wanted: Wanted) -> Callable[[str], float]:
    """A function that gives a film's frame rate, from `meta/fps.json` if that lists the film."""
    rates = _optional(root, "fps.json") or {}

    def rate_of(film: str) -> float:
        fps = rates.get(film, MOVIENET_FPS if wanted.fps is None else wanted.fps)
        if not isinstance(fps, int | float) or not 0 < fps < np.inf:
            raise ShotlabError(f"{root}: the frame rate of {film} is {fps!r}. Give a positive number.")
        return fps

    return rate_of


def _optional(root: Path, name: str) -> dict[str, Any] | None:
    path = root / "meta" / name
    return read_json(path) if path.exists() else None


def list_movienet(root: Path, wanted: Wanted) -> ListedFilms:
    """The films of `meta/split318.json` or, without it or without labels, all that the folder has."""
    packed = not (root / "label318").is_dir() and any(root.glob("*.pkl"))
    splits: dict[str, str | None]
    if wanted.labels and (split_file := root / SPLIT_FILE).exists():
        splits = dict(read_split(split_file))
    else:
        files = root.glob("[!.]*.pkl" if packed else "shot_movie318/[!.]*.txt")
        splits = dict.fromkeys(sorted(path.stem for path in files))
    if not splits:
        raise ShotlabError(
            f"{root}: found no film. Expected meta/split318.json; docs/scene-data.md gives the layouts."
        )
    rate_of, extractor = frame_rates(root, wanted), _optional(root, "extractor.json")

    def read(name: str) -> Film:
        film = (_read_packed if packed else _read_per_shot)(root, name, rate_of(name), wanted)
        return replace(film, extractor=extractor)

    return [Member(name, partial(read, name), split) for name, split in splits.items()]


def _read_per_shot(root: Path, name: str, fps: float, wanted: Wanted) -> Film:
    shot_file = root / "shot_movie318" / f"{name}.txt"
    edges = shot_edges(read_numbers(shot_file), shot_file, further=3)
    shots = len(edges) - 1
    renamed = {folder: modality for modality, folder in FOLDERS.items()}
    paths = sorted(root.glob("*_feat"))
    found = {renamed.get(path.name, path.name.removesuffix("_feat")): path for path in paths}
    folders = {modality: found[modality] for modality in wanted.choose(list(found), root)}
    features = {modality: pack_features(folder, name, shots) for modality, folder in folders.items()}
    missing = sum(missing_shot_files(folder / name, shots) for folder in folders.values())
    labels = read_labels(root / "label318" / f"{name}.txt", shots) if wanted.labels else no_labels(shots)
    return Film(name, root, edges, labels, fps, features, missing_files=missing)


def _read_packed(root: Path, name: str, fps: float, wanted: Wanted) -> Film:
    path = root / f"{name}.pkl"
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
    features = {key: entry(key) for key in wanted.choose(available, path)}
    edges = np.concatenate([[0], entry(PACKED_ENDS).open().ravel().astype(np.int64) + 1])
    if (np.diff(edges) <= 0).any():
        raise ShotlabError(f"{path}: {PACKED_ENDS} must rise from shot to shot. Correct it.")
    if not wanted.labels:
        return Film(name, path, edges, no_labels(len(edges) - 1), fps, features)
    labels = np.abs(entry(PACKED_LABELS).open().ravel())
    if not np.isin(labels, (0, 1)).all():
        raise ShotlabError(f"{path}: {PACKED_LABELS} must hold 0, 1 or -1. Correct it.")
    return Film(name, path, edges, one_per_boundary(labels, len(edges) - 1, path), fps, features)
