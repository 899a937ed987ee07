"""Samplers, data sets and loaders that make a run's batches depend on its seed alone."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from ..core.threads import CORES

MOST_WORKERS = 8
SHARED_MEMORY, SHARED_BYTES_PER_WORKER = "/dev/shm", 256 * 2**20  # batches reach the trainer through it
LEAST_EPOCH = 128  # clips, so that a tiny set is not judged after every step


def workers_for(device: torch.device, ranks_here: int) -> int:
    """How many processes should load a rank's batches. On a CPU, the net itself keeps every core busy."""
    if device.type != "cuda":
        return 0
    room = shutil.disk_usage(SHARED_MEMORY).free // SHARED_BYTES_PER_WORKER
    # SLURM and taskset give each rank cores of its own. Otherwise the ranks share the machine's.
    cores = min(CORES, (os.cpu_count() or 1) // ranks_here)
    return max(min(cores - 1, room // ranks_here, MOST_WORKERS), 0)


class Items[Key](Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, key: Key, /) -> Any: ...


class DrawSampler(DistributedSampler[tuple[int, int]]):
    """Yields `(index, seed)` in an order that depends only on the run's seed and the step reached.

    Items take their randomness from that seed, so workers and resumed runs draw the same batches.
    """

    def __init__(self, items: Any, step: Callable[[], int], ranks: int, rank: int) -> None:
        super().__init__(items, ranks, rank, seed=torch.initial_seed() % 2**31)
        self.step = step

    def __iter__(self) -> Iterator[tuple[int, int]]:
        self.set_epoch(self.step())  # on resuming, workers start before Lightning restores the epoch
        indices: list[Any] = list(super().__iter__())
        seeds = np.random.default_rng([self.seed, self.epoch, self.rank]).integers(2**62, size=len(indices))
        return zip(indices, seeds.tolist(), strict=True)


class BalancedSampler(DrawSampler):
    """Draws every class equally often, in epochs about as long as the set.

    A class has as many places as every other, and each place draws from its own stretch of the class's items. So a
    rare class's items are repeated, a common class's are thinned, and those of an even set are each drawn once.
    """

    def __init__(self, classes: NDArray[np.integer], step: Callable[[], int], ranks: int, rank: int) -> None:
        self.members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
        self.places = -(-max(len(classes), LEAST_EPOCH) // len(self.members))
        super().__init__(range(self.places * len(self.members)), step, ranks, rank)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return ((self._item(place, seed), seed) for place, seed in super().__iter__())

    def _item(self, place: int, seed: int) -> int:
        number, stretch = divmod(place, self.places)
        members = self.members[number]
        return int(members[(stretch * len(members) + seed % len(members)) // self.places])


class Drawn(Dataset[Any]):
    """Items that take `(index, seed)`, for any sampler. A plain index, as in overfitting, is its own seed."""

    def __init__(self, items: Items[tuple[int, int]]) -> None:
        self.items = items

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, key: int | tuple[int, int]) -> Any:
        return self.items[(key, key) if isinstance(key, int) else key]


class Columns:
    """Items that are rows of arrays in memory. A batch is taken in one step, and not row by row."""

    def __init__(self, **columns: NDArray[Any]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, key: Any) -> dict[str, Any]:
        return {name: column[key] for name, column in self.columns.items()}

    def __getitems__(self, keys: list[Any]) -> dict[str, Any]:
        return self[np.array([key if isinstance(key, int) else key[0] for key in keys])]


class TimedLoader(DataLoader[Any]):
    """A loader that adds up, in `waited_s`, the time that its consumer has spent waiting for batches."""

    waited_s = 0.0

    def __iter__(self) -> Any:
        return self._timed(super().__iter__())

    def _timed(self, batches: Iterator[Any]) -> Iterator[Any]:
        asked = time.perf_counter()
        for batch in batches:
            self.waited_s += time.perf_counter() - asked
            yield batch
            asked = time.perf_counter()
