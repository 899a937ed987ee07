"""A film as a sequence of shots, whichever layout it was read from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.cache.packing import Packed
from ..core.errors import ShotlabError
from ..core.limits import SHOTS_PER_FILM
from ..core.splits import Member

UNLABELLED = -1


@dataclass(frozen=True)
class Film:
    """A film of N shots.

    Attributes:
        source: the place that error messages name.
        edges: (N + 1,), each shot's first frame, then the frame after the film's last.
        labels: (N - 1,), 1 where a scene ends with the shot, 0 where not, and -1 in an unlabelled film.
        fps: NaN if the shots' frames are not known. `edges` then counts shots.
        features: (N, ...) per modality.
        extractor: the record of what made the features, if shotlab did.
        missing_files: how many of its shots' files are not there, or cannot be read.
    """

    name: str
    source: Path
    edges: NDArray[np.int64]
    labels: NDArray[np.int64]
    fps: float
    features: dict[str, Packed]
    extractor: dict[str, Any] | None = None
    missing_files: int = 0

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


ListedFilms = list[Member[Callable[[], Film]]]  # each is read when it is called


@dataclass(frozen=True)
class Wanted:
    """What to read of each film.

    Attributes:
        modalities: None takes all that the set has.
        fps: the frame rate of films that state none. None takes the usual one of the layout.
    """

    modalities: Sequence[str] | None = None
    fps: float | None = None
    labels: bool = True

    def choose(self, available: Sequence[str], where: Path) -> list[str]:
        if not available:
            raise ShotlabError(f"{where}: found no features. docs/scene-data.md gives the layout.")
        if missing := [name for name in self.modalities or [] if name not in available]:
            raise ShotlabError(f"{where}: has no {missing[0]} features. Choose from {', '.join(available)}.")
        return sorted(set(self.modalities or available))


def no_labels(shots: int) -> NDArray[np.int64]:
    return np.full(shots - 1, UNLABELLED)


def nearest_present(present: NDArray[np.bool_], where: Path) -> NDArray[np.int64]:
    """For each shot, the one that stands in for it, counted among those that are present."""
    found = np.flatnonzero(present)
    if 2 * len(found) < len(present):
        raise ShotlabError(f"{where}: has files for {len(found)} of {len(present)} shots. Extract it again.")
    halfway = (found[:-1] + found[1:]) / 2
    return halfway.searchsorted(np.arange(len(present))).astype(np.int64)
