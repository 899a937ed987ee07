"""What every datamodule declares, and how it loads batches."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
import torch
from filelock import FileLock
from lightning import LightningDataModule
from numpy.typing import NDArray
from torch.utils.data import DataLoader, Dataset, DistributedSampler, default_collate, default_convert

from .. import synthetic
from ..core.cache.entries import fill_folder
from ..core.cache.folder import cache_dir
from ..core.errors import ShotlabError
from ..core.files import digest

Key = TypeVar("Key", contravariant=True)


class Items(Protocol[Key]):
    def __len__(self) -> int: ...
    def __getitem__(self, key: Key, /) -> Any: ...


@dataclass(frozen=True)
class DataSpec:
    """What a model is sized from.

    Attributes:
        shapes: each input's shape per item, by name.
        classes: the names of what is predicted, where the task has any.
        extractor: the settings that made the features, if shotlab made them.
        identity: names the labels and folds, for a checkpoint that holds a model per fold.
    """

    shapes: dict[str, list[int]]
    classes: tuple[str, ...] = ()
    extractor: dict[str, Any] | None = None
    demo: bool = False
    identity: str = ""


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
    """`waited_s` adds up the time that its consumer has spent waiting for batches."""

    waited_s = 0.0

    def __iter__(self) -> Any:
        return self._timed(super().__iter__())

    def _timed(self, batches: Iterator[Any]) -> Iterator[Any]:
        asked = time.perf_counter()
        for batch in batches:
            self.waited_s += time.perf_counter() - asked
            yield batch
            asked = time.perf_counter()


class DataModule(LightningDataModule):
    """A data set in a folder, or generated in the same format when `root` is `demo`.

    A subclass names its `task` and implements `write_demo`, `read` and the three loaders.
    """

    task: ClassVar[str]
    spec: DataSpec

    def __init__(self, root: str, batch_size: int, num_workers: int) -> None:
        super().__init__()
        self.demo = root == "demo"
        demo_root = cache_dir() / "demo" / f"{type(self).__name__}-{synthetic.VERSION}"
        self.root = demo_root if self.demo else Path(str(root)).expanduser()
        self.batch_size, self.num_workers = batch_size, num_workers

    def write_demo(self, root: Path) -> None:
        """Generate a small set in the real on-disk format."""
        raise NotImplementedError

    def read(self) -> DataSpec:
        """Read and check everything under `root`, fill caches, and make the splits."""
        raise NotImplementedError

    def load(self) -> DataSpec:
        """Make the data ready. Of several ranks or jobs, one fills the caches while the others wait."""
        locks = cache_dir() / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        with FileLock(locks / digest(self.root.resolve())):
            if self.demo:
                fill_folder(self.root, self.write_demo)
            if not self.root.is_dir():
                raise ShotlabError(
                    f"{self.root.absolute()}: no such folder. Set datamodule.root to the data, or demo."
                )
            self.spec = self.read()
        return self.spec

    def training_loader(self, items: Items[tuple[int, int]]) -> DataLoader[Any]:
        """Shuffled batches of `items[index, seed]`."""
        trainer = self.trainer
        assert trainer is not None
        sampler = DrawSampler(items, lambda: trainer.global_step, trainer.world_size, trainer.global_rank)
        return self._loader(items, self.batch_size, sampler)

    def evaluation_loader(self, items: Items[int], whole: bool = False) -> DataLoader[Any]:
        """Batches in order, or with `whole` one item at a time, with no batch axis."""
        return self._loader(items, None if whole else self.batch_size, None)

    def _loader(self, items: Any, batch_size: int | None, sampler: DrawSampler | None) -> DataLoader[Any]:
        dataset: Dataset[Any] = items
        kind = TimedLoader if sampler else DataLoader
        return kind(
            dataset,
            batch_size,
            sampler=sampler,
            num_workers=self.num_workers,
            collate_fn=default_collate if batch_size and not isinstance(items, Columns) else default_convert,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
            generator=torch.Generator(),  # leaves the global generator, and so dropout, untouched
        )
