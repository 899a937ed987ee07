"""Learning-rate schedulers, with what only the trainer knows filled in."""

import inspect
from collections.abc import Callable

from lightning import Trainer
from lightning.pytorch.utilities.types import LRSchedulerConfigType
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from ..core.errors import ShotlabError

MakeOptimizer = Callable[..., Optimizer]
MakeScheduler = Callable[..., LRScheduler]

INTERVALS = ("epoch", "step")
LENGTH_ARGUMENTS = ("total_steps", "num_training_steps")  # torch's name for it, and transformers'


def build_scheduler(
    make: MakeScheduler, optimizer: Optimizer, interval: str, trainer: Trainer
) -> LRSchedulerConfigType:
    """Make a scheduler. One that takes its length gets it, and one for plateaus follows the monitored score."""
    given = getattr(make, "keywords", {})
    lengths = (inspect.signature(make).parameters.keys() - given.keys()) & set(LENGTH_ARGUMENTS)
    steps = trainer.estimated_stepping_batches if lengths and interval == "step" else trainer.max_epochs
    scheduler = make(optimizer, **dict.fromkeys(lengths, steps))
    if not isinstance(scheduler, ReduceLROnPlateau):
        return {"scheduler": scheduler, "interval": interval}
    monitor = getattr(trainer.checkpoint_callback, "monitor", None) or "val/loss"
    mode = getattr(trainer.checkpoint_callback, "mode", "min")
    if interval != "epoch" or given.get("mode", mode) != mode:
        raise ShotlabError(
            f"A plateau is judged once an epoch on {monitor}, with mode {mode}. "
            "Leave out model.scheduler.mode and model.scheduler_interval."
        )
    return {"scheduler": make(optimizer, mode=mode), "monitor": monitor, "strict": False}
