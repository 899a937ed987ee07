"""What each rank does: fit, validate and test the best weights, and report."""

import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra.utils import instantiate
from lightning import Callback, Trainer
from lightning.fabric.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger, Logger
from lightning.pytorch.utilities.exceptions import SIGTERMException
from omegaconf import DictConfig

from ..core.console import messages, print_table
from ..datamodules.base import DataModule
from ..lightning_modules.base import Report, Task
from . import run_folder
from .callbacks import AtomicCheckpoints, CheckMonitor, EpochProgress, Throughput
from .ranks import started_by_slurm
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
)


def fit_and_test(config: DictConfig, folder: Path, datamodule: DataModule, model: Task) -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for message in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", message)
    checkpoints = folder / run_folder.CHECKPOINTS
    best, last = checkpoints / "best.ckpt", checkpoints / "last.ckpt"
    with Tracker(config, folder) as tracker, _stops_reported(folder):
        loggers: list[Logger] = [CSVLogger(folder, name=run_folder.LOGS), *tracker.loggers]
        trainer: Trainer = instantiate(config.trainer, _convert_="all", _partial_=True)(
            default_root_dir=folder,
            logger=loggers,
            callbacks=_callbacks(config, checkpoints),
            plugins=[AtomicCheckpoints(), _environment()],
        )
        weights = config.ckpt_path
        if config.train:
            start = last if config.resume and last.exists() else config.ckpt_path
            if start and trainer.is_global_zero:
                messages.print(f"Continuing from {start}")
            trainer.fit(model, datamodule=datamodule, ckpt_path=start, weights_only=True)
            trainer.strategy.barrier()
            weights = trainer.strategy.broadcast(best if best.exists() else last if last.exists() else start)
        scores: dict[str, float] = {}
        for evaluate in (trainer.validate, trainer.test):
            scores |= evaluate(
                model, datamodule=datamodule, ckpt_path=weights, verbose=False, weights_only=True
            )[0]
        if trainer.is_global_zero:
            report = model.report(datamodule)
            run_folder.finish(folder, scores, report, datamodule.demo)
            tracker.log_report(scores, report)
            _print_scores(model.card.net["name"], scores, report, datamodule.demo)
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


def _callbacks(config: DictConfig, checkpoints: Path) -> list[Callback]:
    # Lightning's own `save_last` writes only when the best does, which would lose epochs on resume.
    best = ModelCheckpoint(
        checkpoints,
        "best",
        monitor=config.monitor.metric,
        mode=config.monitor.mode,
        enable_version_counter=False,
        save_on_train_epoch_end=True,
    )
    last = ModelCheckpoint(checkpoints, "last", enable_version_counter=False, save_on_train_epoch_end=True)
    chosen = [instantiate(callback) for callback in (config.get("callbacks") or {}).values() if callback]
    return [CheckMonitor(config.monitor.metric), EpochProgress(), Throughput(), *chosen, best, last]


def _print_scores(name: str, scores: dict[str, float], report: Report, demo: bool) -> None:
    if report.shown:
        print_table(report.tables[report.shown])
    tested = {key.removeprefix("test/"): value for key, value in scores.items() if key.startswith("test/")}
    rows = [{"method": method, **values} for method, values in {name: tested, **report.baselines}.items()]
    print_table(
        rows, "Test scores on DEMO data: they show only that the code runs" if demo else "Test scores"
    )
