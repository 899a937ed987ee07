"""What shotlab's own datamodules share: sources, demo data, caches and loaders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, default_collate, default_convert

from .. import synthetic
from ..core.cache.claims import sharing_work
from ..core.cache.entries import fill_folder
from ..core.cache.folder import cache_dir
from ..core.errors import ShotlabError
from ..core.files import Location
from .loaders import Columns, Drawn, DrawSampler, Items, TimedLoader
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
        num_workers: int = 0,
        *,
        test_root: Location | None = None,
        predict_root: Location | None = None,
        split_file: Location | None = None,
        skip_bad: bool = False,
    ) -> None:
        super().__init__()
        self.demo_root = cache_dir() / "demo" / f"{self.demo_name()}-{synthetic.VERSION}"
        roots = list(root) if isinstance(root, list | tuple) else [root]
        test, predict, split = (
            self._path(each) if each else None for each in (test_root, predict_root, split_file)
        )
        self.sources = Sources([self._path(each) for each in roots], test, predict, split, skip_bad)
        self.demo = self.demo_root in self.sources.folders()
        self.batch_size, self.num_workers = batch_size, num_workers

    def _path(self, given: object) -> Path:
        return self.demo_root if given == "demo" else Path(str(given)).expanduser()

    @property
    def root(self) -> Path:
        """The first."""
        return self.sources.roots[0]

    def demo_name(self) -> str:
        """Tells its demo set from the others in the cache."""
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

    def training_loader(self, items: Items[tuple[int, int]]) -> DataLoader[Any]:
        """Shuffled batches of `items[index, seed]`."""
        trainer = self.trainer
        if trainer is None:
            sampler = DrawSampler(items, lambda: 0, 1, 0)
        else:
            sampler = DrawSampler(items, lambda: trainer.global_step, trainer.world_size, trainer.global_rank)
        return self._loader(items if isinstance(items, Columns) else Drawn(items), self.batch_size, sampler)

    def evaluation_loader(self, items: Items[int], whole: bool = False) -> DataLoader[Any]:
        """Batches in order, or with `whole` one item at a time, with no batch axis."""
        return self._loader(items, None if whole else self.batch_size, None)

    def _loader(self, items: Any, batch_size: int | None, sampler: DrawSampler | None) -> DataLoader[Any]:
        kind = TimedLoader if sampler else DataLoader
        return kind(
            items,
            batch_size=batch_size,
            sampler=sampler,
            num_workers=self.num_workers,
            persistent_workers=self.num_workers > 0,
            collate_fn=default_collate if batch_size and not isinstance(items, Columns) else default_convert,
            pin_memory=self.trainer is not None and self.trainer.strategy.root_device.type == "cuda",
            generator=torch.Generator(),  # leaves the global generator, and so dropout, untouched
        )
