"""Films as sequences of shots, and the batches that scene models read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ..core.cache.packing import Packed, pack
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.limits import SHOTS_PER_FILM
from ..core.splits import Splits
from ..scenes.cues import CUE_WIDTH, boundary_cues
from ..scenes.cues import VERSION as CUES_VERSION
from .base import DataModule, DataSpec


@dataclass(frozen=True)
class Film:
    """A film of N shots.

    Attributes:
        source: the place that error messages name.
        edges: (N + 1,), each shot's first frame, then the frame after the film's last.
        labels: (N - 1,), 1 where a scene ends with the shot, 0 where not.
        features: (N, ...) per modality.
    """

    name: str
    source: Path
    edges: NDArray[np.int64]
    labels: NDArray[np.int64]
    fps: float
    features: dict[str, Packed]

    def __post_init__(self) -> None:
        count, where = len(self.edges) - 1, f"{self.source}: film {self.name}"
        if not 0 < count <= SHOTS_PER_FILM:
            raise ShotlabError(f"{where} has {count} shots. The limit is 1 to {SHOTS_PER_FILM}.")
        if len(self.labels) != count - 1:
            raise ShotlabError(
                f"{where} has {count} shots but {len(self.labels)} labels. Expected {count - 1}."
            )
        for name, array in self.features.items():
            if len(array.shape) not in (2, 3) or array.shape[0] != count or 0 in array.shape:
                raise ShotlabError(
                    f"{where} has {count} shots, but its {name} features have shape {array.shape}. "
                    "Expected a vector or a spectrogram for each shot."
                )

    def shots(self) -> dict[str, NDArray[np.float32]]:
        return {name: array.open() for name, array in self.features.items()}

    def cues(self) -> Packed:
        durations_s = np.diff(self.edges) / self.fps
        key = (
            "cues",
            CUES_VERSION,
            [array.path.name for array in self.features.values()],
            durations_s.tolist(),
        )
        return pack(key, [], lambda: boundary_cues(self.shots(), durations_s))


def common_shapes(films: Sequence[Film]) -> dict[str, list[int]]:
    """Each modality's shape per shot, which every film must share."""
    shapes = {}
    for name in sorted({name for film in films for name in film.features}):
        usual = Counter(film.features[name].shape[1:] for film in films if name in film.features)
        shapes[name] = list(usual.most_common(1)[0][0])
        for film in films:
            found = list(film.features[name].shape[1:]) if name in film.features else "missing"
            if found != shapes[name]:
                raise ShotlabError(
                    f"{film.source}: the {name} feature width of film {film.name} is {found}, but "
                    f"{shapes[name]} in the other films. Extract it again, or set datamodule.modalities."
                )
    return shapes


def rows_around(film: Film, cues: Packed | None, start: int, count: int) -> dict[str, NDArray[np.float32]]:
    """A net's input for `count` boundaries from `start`. Past a film's ends, its edge row repeats."""
    arrays, before, after = ({"cues": cues}, 0, 0) if cues else (film.features, 1, 2)
    rows = np.arange(start - before, start + count + after)
    return {name: array.open().take(rows, axis=0, mode="clip") for name, array in arrays.items()}


class Windows:
    """Training windows that tile each film, shifted at random. Labels past its end are -1."""

    def __init__(self, films: list[Film], cues: list[Packed | None], length: int) -> None:
        self.length = length
        self.tiles = [
            (film, film_cues, start)
            for film, film_cues in zip(films, cues, strict=True)
            for start in range(0, len(film.labels), length)
        ]

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, draw: tuple[int, int]) -> dict[str, Any]:
        index, seed = draw
        film, cues, start = self.tiles[index]
        shift = int(np.random.default_rng(seed).integers(self.length)) - self.length // 2
        start = max(min(start + shift, len(film.labels) - self.length), 0)
        labels = np.full(self.length, -1)
        labels[: len(film.labels)] = film.labels[start : start + self.length]
        return {"rows": rows_around(film, cues, start, self.length), "labels": labels}


class WholeFilms:
    """Each film in one piece, with what the metrics need."""

    def __init__(self, films: list[Film], cues: list[Packed | None]) -> None:
        self.films, self.cues = films, cues

    def __len__(self) -> int:
        return len(self.films)

    def __getitem__(self, index: int) -> dict[str, Any]:
        film = self.films[index]
        rows = rows_around(film, self.cues[index], 0, len(film.labels))
        return {"film": index, "rows": rows, "labels": film.labels, "edges": film.edges, "fps": film.fps}


class FilmDataModule(DataModule):
    """The part that the scene data sets share. A subclass implements `read_films`.

    Args:
        modalities: the features to use; None takes all that the set has.
        net: the net that reads the batches. `scenes` gets boundary cues; any other, the features.
        sequence: boundaries in a training window.
        fps: the frame rate of films that state none.
    """

    task = "scenes"
    films: Splits[Film]
    extractor: dict[str, Any] | None = None

    def __init__(
        self,
        root: str,
        modalities: list[str] | None = None,
        net: str = "lgss",
        sequence: int = 10,
        fps: float = 25.0,
        batch_size: int = 16,
        num_workers: int = 0,
    ) -> None:
        super().__init__(root, batch_size, num_workers)
        self.modalities = [modalities] if isinstance(modalities, str) else modalities
        self.as_cues, self.sequence, self.fps = net == "scenes", sequence, fps

    def read_films(self) -> Splits[Film]:
        raise NotImplementedError

    def choose_modalities(self, available: Sequence[str], where: Path) -> list[str]:
        if not available:
            raise ShotlabError(f"{where}: found no features. docs/scenes.md gives the layout.")
        if missing := [name for name in self.modalities or [] if name not in available]:
            raise ShotlabError(f"{where}: has no {missing[0]} features. Choose from {', '.join(available)}.")
        return sorted(set(self.modalities or available))

    def read(self) -> DataSpec:
        films = self.read_films()
        shapes = common_shapes(films.train + films.val + films.test)
        # A film of one shot has no boundary to learn from or to score.
        having_boundaries = partial(filter, lambda film: len(film.labels))
        self.films = Splits(*(list(having_boundaries(part)) for part in (films.train, films.val, films.test)))
        for split, part in vars(self.films).items():
            if not part:
                raise ShotlabError(
                    f"{self.root}: the {split} split has no film of two shots or more. Add one."
                )
            self._cues(part)
        if not any((film.labels == 1).any() for film in self.films.train):
            raise ShotlabError(f"{self.root}: no training film has a scene boundary. Add one that has.")
        extractor = self.extractor and self.extractor | {"modalities": list(shapes)}
        shapes = {"cues": [CUE_WIDTH]} if self.as_cues else shapes
        return DataSpec(shapes, extractor=extractor, demo=self.demo)

    def _cues(self, films: list[Film]) -> list[Packed | None]:
        if not self.as_cues:
            return [None] * len(films)
        return [film.cues() for film in track(films, "Comparing shots")]

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(Windows(self.films.train, self._cues(self.films.train), self.sequence))

    def val_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(WholeFilms(self.films.val, self._cues(self.films.val)), whole=True)

    def test_dataloader(self) -> DataLoader[Any]:
        return self.evaluation_loader(WholeFilms(self.films.test, self._cues(self.films.test)), whole=True)
