"""What every task gives the training entry point."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from matplotlib.figure import Figure
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from ..core.errors import ShotlabError
from ..core.files import Table, digest
from ..datamodules.base import DataSpec
from ..nets.checkpoint import Card, build_net, load_net

MakeOptimizer = Callable[..., Optimizer]
MakeScheduler = Callable[[Optimizer], LRScheduler]


@dataclass
class Report:
    """What a test shows besides the logged scores.

    Attributes:
        baselines: scores of other methods on the same split, by method: chance and a baseline at least.
        tables: saved as `<name>.csv`. Every task gives `predictions`.
        figures: saved as `<name>.png`.
        arrays: saved as `<name>.npz`.
        shown: the name of a table to print too.
    """

    baselines: dict[str, dict[str, float]]
    tables: dict[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    arrays: dict[str, dict[str, Any]] = field(default_factory=dict)
    shown: str | None = None


class Task(LightningModule):
    """A net sized from the data, its optimiser, and a checkpoint that describes itself.

    A subclass names its `task`, which must be its datamodule's, and implements the steps and `report`.
    """

    task: ClassVar[str]

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer | None,
        scheduler: MakeScheduler | None,
    ) -> None:
        super().__init__()
        self.card = Card(self.task, {**net, "shapes": spec.shapes}, spec.extractor, spec.demo)
        self.net = build_net(self.card.net)
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.seed = torch.initial_seed()

    def report(self, datamodule: Any) -> Report:
        """Called on rank 0 after a validation and a test of the same weights."""
        raise NotImplementedError

    def configure_optimizers(self) -> OptimizerLRScheduler:
        assert self.make_optimizer is not None
        optimizer = self.make_optimizer([weight for weight in self.parameters() if weight.requires_grad])
        return [optimizer], [self.make_scheduler(optimizer)] if self.make_scheduler else []

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no generator state. With this, a resumed run drops out the same units.
        torch.manual_seed(int(digest(self.seed, self.current_epoch, self.global_rank)[:15], 16))

    def log_loss(self, loss: Tensor, batch_size: int) -> Tensor:
        self.log(
            "train/loss",
            loss,
            prog_bar=True,
            on_step=False,
            on_epoch=True,
            batch_size=batch_size,
            sync_dist=True,
        )
        return loss

    def log_scores(self, split: str, scores: Mapping[str, float]) -> None:
        """Log scores that are already the same on every rank."""
        for name, value in scores.items():
            shown = split == "val" and name == next(iter(scores))
            self.log(f"{split}/{name}", float(value), prog_bar=shown, reduce_fx="max", sync_dist=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["shotlab"] = asdict(self.card)

    def check_fits(self, path: Path) -> Card:
        """Refuse a checkpoint whose net is not the configured one."""
        _, card = load_net(path, self.task, warn_of_demo=False)
        for key in dict.fromkeys(["name", *card.net, *self.card.net]):
            if (theirs := card.net.get(key)) != (ours := self.card.net.get(key)):
                raise ShotlabError(
                    f"{path}: its net has {key} {theirs}, but this config and data give {ours}. "
                    "Pass the experiment and overrides that it was trained with."
                )
        return card
