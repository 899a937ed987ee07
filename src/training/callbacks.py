"""Callbacks that every run has."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ..console import messages
from ..errors import ShotlabError


class CheckMonitor(Callback):
    """Name the scores that exist when the monitored one does not."""

    def __init__(self, metric: str) -> None:
        self.metric = metric

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        logged = [name for name in trainer.callback_metrics if name.startswith("val/")]
        if self.metric not in logged:
            raise ShotlabError(f"monitor.metric is {self.metric}. Choose from {', '.join(logged)}.")


class EpochProgress(ProgressBar):
    """A bar on stderr with the latest scores. In a log file, a line per epoch."""

    def __init__(self) -> None:
        super().__init__()
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        self.bar = Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal)
        self.task = self.bar.add_task("")
        self.shown = True
        self.scores = ""

    def disable(self) -> None:
        self.shown = False

    def enable(self) -> None:
        self.shown = True

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.shown and messages.is_terminal:
            description = f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}  {self.scores}"
            self.bar.reset(self.task, total=trainer.num_training_batches, description=description)
            self.bar.start()

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.bar.advance(self.task)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.scores = "  ".join(f"{name} {value:.3f}" for name, value in trainer.progress_bar_metrics.items())
        if self.shown and not messages.is_terminal:
            messages.print(f"epoch {trainer.current_epoch + 1}  {self.scores}")

    def on_train_end(self, *_: Any, **__: Any) -> None:
        if messages.is_terminal:
            self.bar.stop()

    on_exception = on_train_end
