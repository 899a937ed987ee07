"""Generated films, written in the scene data sets' own formats. They show that code runs, no more."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..features.scene_sets import feature_folder, write_shots
from ..files import write_bytes, write_json, write_text

MOVIENET_SHAPES = {"place": (64,), "cast": (32,), "action": (32,), "audio": (33, 12)}


@dataclass(frozen=True)
class DemoFilm:
    edges: NDArray[np.int64]
    labels: NDArray[np.int64]
    features: dict[str, NDArray[np.float32]]


def demo_film(seed: int, shots: int, shapes: Mapping[str, tuple[int, ...]]) -> DemoFilm:
    """Shots whose features scatter around a centre that changes with the scene."""
    random = np.random.default_rng(seed)
    starts = random.integers(3, 12, shots).cumsum()
    labels = np.isin(np.arange(1, shots), starts).astype(np.int64)
    scene = np.concatenate([[0], labels.cumsum()])
    features = {}
    for name, shape in shapes.items():
        centres = random.standard_normal((scene[-1] + 1, *shape), dtype=np.float32)
        features[name] = centres[scene] + 1.5 * random.standard_normal((shots, *shape), dtype=np.float32)
    return DemoFilm(np.concatenate([[0], random.integers(20, 150, shots).cumsum()]), labels, features)


def write_movienet(
    root: Path, films: int = 12, shots: int = 80, shapes: Mapping[str, tuple[int, ...]] = MOVIENET_SHAPES
) -> None:
    names = [f"demo{number:03}" for number in range(films)]
    held = max(films // 6, 1)
    split = {"train": names[: -2 * held], "val": names[-2 * held : -held], "test": names[-held:]}
    write_json(root / "meta" / "split318.json", split)
    for seed, name in enumerate(names):
        film = demo_film(seed, shots, shapes)
        frames = np.linspace(film.edges[:-1], film.edges[1:] - 1, 5, dtype=int).T[:, [0, 4, 1, 2, 3]]
        write_shots(root, name, frames.tolist(), film.labels.tolist())
        for modality, features in film.features.items():
            folder = feature_folder(root, modality)
            if modality in ("cast", "action"):
                rows = features[:, None] if modality == "cast" else features
                by_shot = {f"{shot:04}": row for shot, row in enumerate(rows)}
                write_bytes(folder / f"{name}.pkl", pickle.dumps(by_shot))
            else:
                (folder / name).mkdir(parents=True, exist_ok=True)
                for shot, row in enumerate(features):
                    np.save(folder / name / f"shot_{shot:04}.npy", row)


def write_bbc(root: Path, episodes: int = 7, shots: int = 80) -> None:
    for seed in range(episodes):
        film, folder = demo_film(seed, shots, {"vgg19": (48,), "hsv": (24,)}), root / f"{seed + 1:02}"
        frames = zip(film.edges[:-1], film.edges[1:] - 1, strict=True)
        write_text(folder / "shots.txt", "".join(f"{first}\t{last}\n" for first, last in frames))
        write_text(folder / "scenes.txt", ",".join(map(str, [0, *(np.flatnonzero(film.labels) + 1), shots])))
        np.savez(folder / "features.npz", vgg19=film.features["vgg19"], hsv=film.features["hsv"])
