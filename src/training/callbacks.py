"""Callbacks that every run has."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from omegaconf import DictConfig

from ..core.console import messages, progress
from ..core.errors import ShotlabError
from ..datamodules.loaders import TimedLoader
from .checkpointing import checkpoint_callbacks
from .targets import build


def check_monitored(metric: str, logged: Iterable[str]) -> None:
    """Refuse a monitored score that is not logged, and name those that are."""
    if metric not in (names := [name for name in logged if name.startswith("val/")]):
        choice = f"Choose from {', '.join(names)}." if names else "This model has it only after its test."
        raise ShotlabError(f"monitor.metric is {metric}. {choice}")


class CheckMonitor(Callback):
    def __init__(self, metric: str) -> None:
        self.metric = metric

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        check_monitored(self.metric, trainer.callback_metrics)


class FailOnDivergence(Callback):
    """Ends a run whose loss or weights are no longer finite, before they are scored or saved."""

    total: torch.Tensor | float = 0.0

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if outputs and "loss" in outputs:  # summed on the device, since reading it would stall a GPU
            self.total = self.total + outputs["loss"].detach().double()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        sums = [
            torch.as_tensor(self.total),
            *(weight.detach().sum(dtype=torch.float64) for weight in pl_module.parameters()),
        ]
        if trainer.strategy.reduce_boolean_decision(not all(map(math.isfinite, sums)), all=False):
            raise ShotlabError(
                f"The loss or a weight is not finite in epoch {trainer.current_epoch + 1}. Lower "
                "model.optimizer.lr, add +trainer.gradient_clip_val=1, or check the data and the loss."
            )

    on_train_epoch_end = on_validation_start


class KeepSigterm(Callback):
    """Restores the SIGTERM handler that Lightning replaces. Lightning's starts a collective, which can hang ranks."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)

    on_validation_start = on_test_start = on_predict_start = on_train_start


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
    """Logs each epoch's training samples per second and, for our loaders, the share spent waiting for data."""

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started = self.last_step_ended = time.perf_counter()
        self.loader, self.samples = trainer.train_dataloader, 0
        if isinstance(self.loader, TimedLoader):
            self.loader.waited_s = 0.0

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        values = batch.values() if isinstance(batch, Mapping) else []
        self.samples += next((len(each) for each in values if torch.is_tensor(each) and each.ndim), 1)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.last_step_ended = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if seconds := self.last_step_ended - self.started:
            speed = {"speed/samples_per_s": self.samples * trainer.world_size / seconds}
            if isinstance(self.loader, TimedLoader):
                speed["speed/data_wait"] = self.loader.waited_s / seconds
            pl_module.log_dict(speed, sync_dist=True)


def build_callbacks(config: DictConfig, checkpoints: Path, data_digest: str) -> list[Callback]:
    """The config's callbacks, and those that every run has. A progress bar of the user's own replaces ours."""
    chosen = [build(each) for each in (config.get("callbacks") or {}).values() if each]
    if other := [each for each in chosen if not isinstance(each, Callback)]:
        raise ShotlabError(
            f"{type(other[0]).__name__} is no Lightning callback. Give a subclass of its Callback."
        )
    wants_bar = config.trainer.get("enable_progress_bar") is not False
    bar = [EpochProgress()] if wants_bar and not any(isinstance(each, ProgressBar) for each in chosen) else []
    # Ours come first among the checkpoint callbacks, since schedulers follow the first one's monitor.
    return [
        CheckMonitor(config.monitor.metric),
        KeepSigterm(),
        FailOnDivergence(),
        *bar,
        Throughput(),
        *checkpoint_callbacks(config, checkpoints, data_digest),
        *chosen,
    ]
