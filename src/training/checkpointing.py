"""Writing a run's best and last checkpoints, and continuing from one."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.trainer.states import TrainerFn
from lightning_utilities.core.apply_func import apply_to_collection
from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from ..core.files import write_bytes
from .runs.layout import BEST, LAST
from .runs.saved_configs import RECIPE
from .runs.settings import Settings, flat, within
from .runs.starting_weights import RECIPE_KEYS

STATES = ("callbacks", "lr_schedulers", "optimizer_states")
DATA_DIGEST = "data_digest"  # a checkpoint's entry that tells which data its scores are of


class RunCheckpoint(ModelCheckpoint):
    """Saves the best checkpoint. Lightning keys state by class, so a user's `ModelCheckpoint` cannot clash with it."""

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Keep the best score of a run that has moved. Lightning would forget it, and overwrite the best weights."""
        state = checkpoint.get("callbacks", {}).get(self.state_key)
        best = str(Path(str(self.dirpath), BEST))
        if state and state["best_k_models"] and _goes_on_in_place(trainer) and Path(best).exists():
            state |= {"dirpath": self.dirpath, "best_model_path": best, "kth_best_model_path": best}
            state["best_k_models"] = {best: state["best_model_score"]}


class Continuation(Callback):
    """Saves what `starting_weights` checks, and keeps a restored state from overruling the config or the data."""

    def __init__(self, recipe: Settings, data_digest: str) -> None:
        self.recipe, self.data_digest = recipe, data_digest

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint |= {RECIPE: self.recipe, DATA_DIGEST: self.data_digest}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        states = checkpoint.get("callbacks", {})
        if checkpoint.get(DATA_DIGEST, self.data_digest) != self.data_digest:
            for judge in (*trainer.checkpoint_callbacks, *trainer.early_stopping_callbacks):
                states.pop(judge.state_key, None)  # a score on other data is no score to beat
        for stopping in trainer.early_stopping_callbacks:
            if state := states.get(stopping.state_key):
                state["patience"] = stopping.patience
                if state["wait_count"] >= max(stopping.patience, 1) and _goes_on_in_place(trainer):
                    trainer.should_stop = True
                    messages.print("It had stopped early. Raise monitor.patience to train it for longer.")


def _goes_on_in_place(trainer: Trainer) -> bool:
    """Whether training continues from a checkpoint in the run's own folder."""
    chooser = trainer.checkpoint_callback
    assert isinstance(chooser, RunCheckpoint)
    source = Path(str(trainer.ckpt_path)).resolve().parent
    return trainer.state.fn == TrainerFn.FITTING and source == Path(str(chooser.dirpath)).resolve()


class LastCheckpoint(Checkpoint):
    """Saves a checkpoint after every epoch. Lightning's `save_last` writes only with the best, and loses epochs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.save_checkpoint(self.path, weights_only=False)


def checkpoint_callbacks(config: DictConfig, folder: Path, data_digest: str) -> list[Callback]:
    monitor = config.monitor
    best = RunCheckpoint(
        folder, Path(BEST).stem, monitor.metric, mode=monitor.mode, enable_version_counter=False
    )
    recipe = within(flat(OmegaConf.to_container(config)), *RECIPE_KEYS)
    return [Continuation(recipe, data_digest), best, LastCheckpoint(folder / LAST)]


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
        write_bytes(Path(path), buffer.getvalue())

    def load_checkpoint(self, path: Any, *arguments: Any, **options: Any) -> dict[str, Any]:
        checkpoint = super().load_checkpoint(path, *arguments, **options)
        if checkpoint["shotlab"]["format"] == 1:  # it has the states of `RunCheckpoint` under the base class
            old, new = ModelCheckpoint.__name__, RunCheckpoint.__name__
            states = checkpoint.get("callbacks", {})
            checkpoint["callbacks"] = {key.replace(old, new): state for key, state in states.items()}
        return checkpoint
