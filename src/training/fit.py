"""What each rank does: fit, validate and test the best weights, and report."""

import logging
import signal
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import Logger, WandbLogger
from lightning.pytorch.utilities.model_helpers import is_overridden
from omegaconf import DictConfig

from ..core.console import messages
from ..core.errors import ShotlabError, one_line
from ..lightning_modules.base import Task
from .assemble import Assembled, only_predicts
from .callbacks import build_callbacks, check_monitored
from .checkpointing import AtomicCheckpoints, save_unless_chosen
from .evaluators.outcome import Outcome, outcome_of
from .finishing import report_results, write_predictions
from .launch.hardware import plugins_for, strategy_for
from .launch.ranks import cluster_environment
from .loggers import log_outcome
from .runs.layout import BEST, CHECKPOINTS, LOGS, last_checkpoint
from .runs.run_folder import Start
from .targets import build

PRECISIONS = ("32-true", "16-mixed", "bf16-mixed")
# Lightning's advice that does not apply: data is cached, films are one item, metrics drop repeats.
NEEDLESS_WARNINGS = (
    ".*does not have many workers",
    ".*smaller than the logging interval",
    ".*Checkpoint directory .* exists",
    ".*Using `DistributedSampler` with the dataloaders",
    ".*The dirpath has changed",
    "Found .* module\\(s\\) in eval mode",
    ".*GPU available but not used",
    ".*`srun` command is available",
    ".*isinstance\\(treespec, LeafSpec\\)",
    ".*configure_optimizers` returned `None`",
    ".*have no `validation_step`",
    ".*requested to overfit",
    "You have overridden `transfer_batch_to_device`",
    ".*Total length of .* across ranks is zero",
    ".*could not find the monitored key",
    "ReduceLROnPlateau conditioned on metric",
    "Be aware that when using `ckpt_path`, callbacks",
)


def fit_and_test(
    config: DictConfig, folder: Path, start: Start, parts: Assembled, loggers: list[Logger]
) -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", message)
    with _stops_reported():
        trainer = _trainer(config, folder, parts, loggers)
        weights = _fit(trainer, config, folder, start, parts) if config.train else str(config.ckpt_path)
        trainer.limit_val_batches = trainer.limit_val_batches or 1.0  # the baselines are tuned on validation
        given = {"datamodule": parts.datamodule, "ckpt_path": weights, "weights_only": True}
        scores = {} if only_predicts(config) else _score(trainer, parts.model, given, config.monitor.metric)
        if config.datamodule.get("predict_root"):
            write_predictions(trainer, parts.model, given, folder)
    if trainer.is_global_zero:
        evaluator = build(config.evaluator, _partial_=True) if config.evaluator else None
        is_tested = scores and trainer.limit_test_batches
        outcome = outcome_of(parts.model, parts.datamodule, evaluator) if is_tested else Outcome()
        report_results(trainer, folder, parts, scores, outcome)
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                log_outcome(logger, folder, outcome)


def _trainer(config: DictConfig, folder: Path, parts: Assembled, loggers: list[Logger]) -> Trainer:
    make = build(config.trainer, _partial_=True)
    callbacks = build_callbacks(config, folder / CHECKPOINTS, parts.spec.digest)
    plugins = [AtomicCheckpoints(), cluster_environment(), *plugins_for(config.trainer)]
    ours = {"default_root_dir": folder / LOGS, "logger": loggers, "callbacks": callbacks, "plugins": plugins}
    trainer: Trainer = make(**ours, **strategy_for(config.trainer, parts.model))
    if trainer.precision not in PRECISIONS:
        raise ShotlabError(
            f"Weights stay in float32. Set trainer.precision to mixed, {', '.join(PRECISIONS)}."
        )
    for stopping in trainer.early_stopping_callbacks:  # training may end before its first validation
        stopping.strict &= stopping.monitor != config.monitor.metric
    return trainer


def _fit(trainer: Trainer, config: DictConfig, folder: Path, start: Start, parts: Assembled) -> str:
    """Train, unless the run has finished, and return the checkpoint to test."""
    last = last_checkpoint(folder)
    best = last.with_name(BEST)
    if start is not Start.FINISHED or not last.exists():
        earlier = last if start is Start.CONTINUE and last.exists() else config.ckpt_path
        if earlier and trainer.is_global_zero:
            messages.print(f"Continuing from {earlier}")
        ckpt_path = earlier and str(earlier)
        trainer.fit(parts.model, datamodule=parts.datamodule, ckpt_path=ckpt_path, weights_only=True)
        save_unless_chosen(trainer, best)
    return str(trainer.strategy.broadcast(best if best.exists() else last))


def _score(trainer: Trainer, model: Task, given: dict[str, Any], monitored: str) -> dict[str, float]:
    scores: dict[str, float] = {}
    stages = [trainer.validate] if is_overridden("validation_step", model, LightningModule) else []
    stages += [trainer.test] if trainer.limit_test_batches else []
    for evaluate in stages:
        if not (results := evaluate(model, verbose=False, **given)):
            raise ShotlabError(
                "There is nothing to validate on, or nothing to test. Check the loaders and limits."
            )
        scores |= results[0]
    check_monitored(monitored, scores)
    return scores


@contextmanager
def _stops_reported() -> Iterator[None]:
    """Raise Lightning's refusals as user errors, and restore Ctrl-C, on which it exits silently and then ignores it."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        yield
    except (MisconfigurationException, ImportError, TypeError, ValueError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith("lightning."):
            raise
        raise ShotlabError(f"Lightning refuses these settings: {one_line(error)}") from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_ctrl_c)
        raise KeyboardInterrupt from None
