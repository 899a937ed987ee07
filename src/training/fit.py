"""What each rank does: fit, validate and test the best weights, and report."""

import logging
import math
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from hydra.utils import instantiate
from lightning import LightningModule, Trainer
from lightning.fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.exceptions import SIGTERMException
from lightning.pytorch.utilities.model_helpers import is_overridden
from omegaconf import DictConfig

from ..core.console import messages, print_table
from ..core.errors import ShotlabError, one_line
from ..core.files import write_csv
from ..lightning_modules.base import Task
from ..nets.registry import short_name
from . import run_folder
from .assemble import Assembled, only_predicts
from .callbacks import build_callbacks, check_monitored
from .checkpointing import AtomicCheckpoints
from .evaluators.base import table_of
from .evaluators.outcome import Outcome, outcome_of
from .layout import CHECKPOINTS, LOGS, PREDICTIONS
from .loggers import open_loggers
from .ranks import started_by_slurm
from .run_folder import Start
from .tracking import Tracker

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
)


def fit_and_test(config: DictConfig, folder: Path, start: Start, parts: Assembled) -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", message)
    with open_loggers(config, folder) as loggers, Tracker(config, folder) as tracker, _stops_reported(folder):
        trainer: Trainer = instantiate(config.trainer, _convert_="all", _partial_=True)(
            default_root_dir=folder / LOGS,
            logger=[*loggers, *tracker.loggers],
            callbacks=build_callbacks(config, folder / CHECKPOINTS),
            plugins=[AtomicCheckpoints(), _environment()],
        )
        weights = _fit(trainer, config, folder, start, parts) if config.train else str(config.ckpt_path)
        given = {"datamodule": parts.datamodule, "ckpt_path": weights, "weights_only": True}
        scores = {} if only_predicts(config) else _score(trainer, parts.model, given, config.monitor.metric)
        if config.datamodule.get("predict_root"):
            _predict(trainer, parts.model, given, folder)
        if trainer.is_global_zero:
            evaluator = instantiate(config.evaluator, _partial_=True) if config.evaluator else None
            outcome = outcome_of(parts.model, parts.datamodule, evaluator) if scores else Outcome()
            _report(trainer, folder, parts, scores, outcome)
            tracker.log_outcome(scores, outcome)


def _fit(trainer: Trainer, config: DictConfig, folder: Path, start: Start, parts: Assembled) -> str:
    """Returns the checkpoint to test."""
    last = run_folder.last_checkpoint(folder)
    best = last.with_name("best.ckpt")
    if start is not Start.FINISHED or not last.exists():
        earlier = last if start is Start.CONTINUE and last.exists() else config.ckpt_path
        if earlier and trainer.is_global_zero:
            messages.print(f"Continuing from {earlier}")
        trainer.fit(
            parts.model, datamodule=parts.datamodule, ckpt_path=earlier and str(earlier), weights_only=True
        )
        trainer.strategy.barrier()
        # Lightning saves nothing of a run that takes no optimiser step, such as the SVMs', or of `fast_dev_run`.
        if not trainer.strategy.broadcast(last.exists()):
            trainer.save_checkpoint(best, weights_only=False)
            trainer.save_checkpoint(last, weights_only=False)
        return str(trainer.strategy.broadcast(best if best.exists() else last))
    return str(best if best.exists() else last)


def _score(trainer: Trainer, model: Task, given: dict[str, Any], monitored: str) -> dict[str, float]:
    scores: dict[str, float] = {}
    validates = is_overridden("validation_step", model, LightningModule)
    for evaluate in (trainer.validate, trainer.test) if validates else (trainer.test,):
        if not (results := evaluate(model, verbose=False, **given)):
            raise ShotlabError(
                "There is nothing to validate on, or nothing to test. Check the loaders and limits."
            )
        scores |= results[0]
    check_monitored(monitored, scores)
    return scores


def _predict(trainer: Trainer, model: Task, given: dict[str, Any], folder: Path) -> None:
    def rows_of(batch: Any) -> list[dict[str, object]]:
        return table_of(
            **{name: each.tolist() if torch.is_tensor(each) else each for name, each in batch.items()}
        )

    by_rank: list[Any] = [list(map(rows_of, trainer.predict(model, return_predictions=True, **given) or []))]
    if trainer.world_size > 1:
        own, by_rank = by_rank[0], [None] * trainer.world_size
        torch.distributed.all_gather_object(by_rank, own)
    if trainer.is_global_zero:
        rows = [row for turn in zip_longest(*by_rank, fillvalue=[]) for batch in turn for row in batch]
        write_csv(folder / PREDICTIONS / "predictions.csv", rows)


def _report(
    trainer: Trainer, folder: Path, parts: Assembled, scores: dict[str, float], outcome: Outcome
) -> None:
    name, demo = short_name(parts.model.card.net["name"]), parts.spec.demo or parts.model.card.demo
    limits = trainer.limit_val_batches, trainer.limit_test_batches
    debug = any(isinstance(limit, int) or limit < 1 for limit in limits) or bool(
        getattr(trainer, "overfit_batches", 0)
    )
    about = {"task": parts.model.task, "net": name, "debug": debug, "notes": parts.spec.notes}
    run_folder.finish(folder, scores, outcome, demo, about)
    if (evaluation := outcome.evaluation) and evaluation.shown:
        print_table(evaluation.tables[evaluation.shown])
    if tested := {
        key.removeprefix("test/"): value for key, value in scores.items() if key.startswith("test/")
    }:
        title = "Test scores" + " of a DEBUG run" * debug + " on DEMO data" * demo
        rows = [
            {"method": method} | {key: value for key, value in values.items() if not math.isnan(value)}
            for method, values in {name: tested, **outcome.beside}.items()
        ]
        print_table(rows, f"{title}: they show only that the code runs" if demo or debug else title)
    messages.print(f"Checkpoints, predictions and pictures are in {folder}")


@contextmanager
def _stops_reported(folder: Path) -> Iterator[None]:
    """Lightning answers Ctrl-C with a silent status 1 and ignores it from then on, and SIGTERM with 0."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        messages.print(f"{folder}: stopped by SIGTERM. Add resume=true to go on from its last epoch.")
        sys.exit(128 + signal.SIGTERM)
    except MisconfigurationException as error:
        raise ShotlabError(f"Lightning refuses these settings: {one_line(error)}") from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_ctrl_c)
        raise KeyboardInterrupt from None


def _environment() -> ClusterEnvironment:
    """Stated, since Lightning takes any process inside an allocation for one of SLURM's ranks."""
    if started_by_slurm():
        return SLURMEnvironment(auto_requeue=False)  # submitit requeues, and the job then resumes
    return TorchElasticEnvironment() if TorchElasticEnvironment.detect() else LightningEnvironment()
