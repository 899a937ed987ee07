"""Callbacks and plugins that every run has."""

import io
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities.data import extract_batch_size

from ..core.console import messages, progress
from ..core.errors import ShotlabError
from ..core.files import write_bytes
from ..datamodules.base import TimedLoader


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
        self.bar, self.shown, self.scores = ExitStack(), True, ""
        self.report: Callable[[float], None] = lambda done: None

    def disable(self) -> None:
        self.shown = False

    def enable(self) -> None:
        self.shown = True

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.shown:
            description = f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}  {self.scores}"
            self.report = self.bar.enter_context(progress(description, trainer.num_training_batches))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.report(batch_idx + 1)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
        self.scores = "  ".join(f"{name} {value:.3f}" for name, value in trainer.progress_bar_metrics.items())
        if self.shown and not messages.is_terminal:
            messages.print(f"epoch {trainer.current_epoch + 1}  {self.scores}")

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self.bar.close()


class Throughput(Callback):
    """Logs each epoch's training samples per second, and the share of its time spent waiting for data."""

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started = self.last_step_ended = time.perf_counter()
        assert isinstance(trainer.train_dataloader, TimedLoader)
        self.loader = trainer.train_dataloader
        self.loader.waited_s, self.samples = 0.0, 0

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        self.samples += extract_batch_size(
            {key: value for key, value in batch.items() if torch.is_tensor(value)}
        )

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.last_step_ended = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if seconds := self.last_step_ended - self.started:
            speed = {
                "speed/samples_per_s": self.samples * trainer.world_size / seconds,
                "speed/data_wait": self.loader.waited_s / seconds,
            }
            pl_module.log_dict(speed, sync_dist=True)


class AtomicCheckpoints(TorchCheckpointIO):
    """Lightning writes through the system's temporary folder, so a kill can leave half a checkpoint."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, buffer := io.BytesIO())  # torch reports a full disk as a RuntimeError
        write_bytes(Path(path), buffer.getbuffer())
