"""What shotlab's own datamodules share: sources, demo data, caches and loaders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning import LightningDataModule
from numpy.typing import NDArray
from torch.utils.data import DataLoader, default_collate, default_convert

from .. import synthetic
from ..core.cache.claims import sharing_work
from ..core.cache.entries import fill_folder
from ..core.cache.folder import cache_dir
from ..core.errors import ShotlabError
from ..core.files import Location
from .loaders import BalancedSampler, Columns, Drawn, DrawSampler, Items, TimedLoader, workers_for
from .sources import Sources
from .spec import DataSpec

Roots = Location | Sequence[Location]


class DataModule(LightningDataModule):
    """Data sets in folders, or one generated in the same format where a root is `demo`.

    A subclass names its `task` and implements `write_demo`, `read` and the loaders. `Sources` explains the
    other arguments.
    """

    task: ClassVar[str]
    spec: DataSpec

    def __init__(
        self,
        root: Roots,
        batch_size: int = 16,
        num_workers: int | str = "auto",
        *,
        test_root: Location | None = None,
        predict_root: Location | None = None,
        split_file: Location | None = None,
        skip_bad: bool = False,
    ) -> None:
        super().__init__()
        self.demo_root = cache_dir() / "demo" / f"{self.demo_name()}-{synthetic.VERSION}"
        roots = list(root) if isinstance(root, list | tuple) else [root]
        optional = test_root, predict_root, split_file
        test, predict, split = (self._path(each) if each else None for each in optional)
        self.sources = Sources([self._path(each) for each in roots], test, predict, split, skip_bad)
        self.demo = self.demo_root in self.sources.folders()
        if num_workers != "auto" and not (isinstance(num_workers, int) and num_workers >= 0):
            raise ShotlabError(f"datamodule.num_workers is {num_workers!r}. Give a whole number, or auto.")
        self.batch_size, self.num_workers = batch_size, num_workers

    def _path(self, given: object) -> Path:
        return self.demo_root if given == "demo" else Path(str(given)).expanduser()

    @property
    def root(self) -> Path:
        """The first of the roots."""
        return self.sources.roots[0]

    def demo_name(self) -> str:
        """The name that tells its demo set from the others in the cache."""
        return type(self).__name__

    def write_demo(self, root: Path) -> None:
        """Generate a small set in the real on-disk format."""
        raise NotImplementedError

    def read(self) -> DataSpec:
        """Read and check everything in `sources`, fill caches, and make the splits."""
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        if not hasattr(self, "spec"):
            self.load()

    def load(self) -> DataSpec:
        """Make the data ready. Ranks and jobs that do so at once each make a part of what the cache lacks."""
        with sharing_work():
            if self.demo:
                fill_folder(self.demo_root, self.write_demo)
            for folder in self.sources.folders():
                if not folder.is_dir():
                    raise ShotlabError(
                        f"{folder.absolute()}: no such folder. Set datamodule.root to the data, or demo."
                    )
            self.sources.notes.clear()
            self.spec = self.read()
        return self.spec

    def training_loader(
        self, items: Items[tuple[int, int]], classes: NDArray[np.integer] | None = None
    ) -> DataLoader[Any]:
        """Shuffled batches of `items[index, seed]`. Given each item's class, they hold all classes equally often."""
        trainer = self.trainer

        def step() -> int:
            return trainer.global_step if trainer else 0

        ranks = (trainer.world_size, trainer.global_rank) if trainer else (1, 0)
        sampler = (
            DrawSampler(items, step, *ranks) if classes is None else BalancedSampler(classes, step, *ranks)
        )
        return self._loader(items if isinstance(items, Columns) else Drawn(items), self.batch_size, sampler)

    def evaluation_loader(self, items: Items[int], whole: bool = False) -> DataLoader[Any]:
        """Batches in order, or with `whole` one item at a time, with no batch axis."""
        return self._loader(items, None if whole else self.batch_size, None)

    def _workers(self, items: Any) -> int:
        if isinstance(self.num_workers, int):
            return self.num_workers
        # A batch of columns is quicker to take than to pass on from a worker.
        if self.trainer is None or isinstance(items, Columns):
            return 0
        return workers_for(self.trainer.strategy.root_device, self.trainer.num_devices)

    def _loader(self, items: Any, batch_size: int | None, sampler: DrawSampler | None) -> DataLoader[Any]:
        kind, workers = TimedLoader if sampler else DataLoader, self._workers(items)
        return kind(
            items,
            batch_size=batch_size,
            sampler=sampler,
            num_workers=workers,
            persistent_workers=workers > 0,
            # Python's own way would import torch again in each worker, and give it a copy of the items.
            multiprocessing_context="fork" if workers else None,
            collate_fn=default_collate if batch_size and not isinstance(items, Columns) else default_convert,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
            generator=torch.Generator(),  # leaves the global generator, and so dropout, untouched
        )
