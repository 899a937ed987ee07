"""Writing a run's best and last checkpoints, and continuing from one."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping, ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning_utilities.core.apply_func import apply_to_collection
from omegaconf import DictConfig, OmegaConf

from ..core.files import write_bytes
from .runs.saved_configs import RECIPE
from .runs.settings import Settings, flat, within
from .runs.starting_weights import RECIPE_KEYS

STATES = ("callbacks", "lr_schedulers", "optimizer_states")


class RunCheckpoint(ModelCheckpoint):
    """Saves the best checkpoint. Lightning keys state by class, so a user's `ModelCheckpoint` cannot clash with it."""


class Continuation(Callback):
    """Saves what `starting_weights` checks, and keeps a restored state from overruling the config."""

    def __init__(self, recipe: Settings) -> None:
        self.recipe = recipe

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[RECIPE] = self.recipe

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        states = checkpoint.get("callbacks", {})
        for stopping in trainer.early_stopping_callbacks:
            if isinstance(stopping, EarlyStopping) and stopping.state_key in states:
                states[stopping.state_key]["patience"] = stopping.patience


class LastCheckpoint(Checkpoint):
    """Saves a checkpoint after every epoch. Lightning's `save_last` writes only with the best, and loses epochs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


def checkpoint_callbacks(config: DictConfig, folder: Path) -> list[Callback]:
    monitor = config.monitor
    best = RunCheckpoint(folder, "best", monitor.metric, mode=monitor.mode, enable_version_counter=False)
    recipe = within(flat(OmegaConf.to_container(config)), *RECIPE_KEYS)
    return [Continuation(recipe), best, LastCheckpoint(folder / "last.ckpt")]


def save_unless_chosen(trainer: Trainer, best: Path) -> None:
    """Save the final weights as the best if no validation has chosen a checkpoint, as for the SVMs."""
    chooser = trainer.checkpoint_callback
    assert isinstance(chooser, RunCheckpoint)
    if trainer.strategy.broadcast(chooser.best_model_score is None or not best.exists()):
        chooser.best_model_path = str(best)
        trainer.save_checkpoint(best, weights_only=False)
        for logger in trainer.loggers if trainer.is_global_zero else []:
            logger.after_save_checkpoint(chooser)


class AtomicCheckpoints(TorchCheckpointIO):
    """Writes checkpoints atomically. Lightning goes through the temporary folder, so a kill can leave half of one."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        # One NumPy number, as a schedule may give the learning rate, would keep it from loading as tensors only.
        states = {
            key: apply_to_collection(checkpoint[key], np.generic, np.generic.item)
            for key in STATES
            if key in checkpoint
        }
        torch.save(checkpoint | states, buffer := io.BytesIO())  # torch reports a full disk as a RuntimeError
        write_bytes(Path(path), buffer.getbuffer())

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        checkpoint = super().load_checkpoint(path, *arguments, **options)
        if checkpoint["shotlab"]["format"] == 1:  # it has the states of `RunCheckpoint` under the base class
            old, new = ModelCheckpoint.__name__, RunCheckpoint.__name__
            states = checkpoint.get("callbacks", {})
            checkpoint["callbacks"] = {key.replace(old, new): state for key, state in states.items()}
        return checkpoint
