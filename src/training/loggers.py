"""A job's loggers: CSV files always, W&B by its settings, and any other by its `_target_`."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from omegaconf import DictConfig, OmegaConf

from ..core.errors import ShotlabError
from ..core.imports import import_named
from .layout import LOGS
from .ranks import is_first_rank
from .targets import build

WANDB = "wandb"


def logger_configs(config: DictConfig) -> dict[str, Any]:
    """Those that have a `_target_`, by name. An entry that would be ignored is refused."""
    given: Any = OmegaConf.to_container(config)["logger"] or {}  # type: ignore[call-overload, index]
    if not isinstance(given, dict):
        raise ShotlabError(f"There is no logger {given!r}. Write logger=NAME, with a file in conf/logger/.")
    if "_target_" in given:
        return {"logger": {key: value for key, value in given.items() if key != WANDB}}
    for name, entry in given.items():
        if entry is not None and not (isinstance(entry, dict) and (name == WANDB or "_target_" in entry)):
            raise ShotlabError(
                f"logger.{name} has no _target_. Give its class, or use logger=wandb or tensorboard."
            )
    return {name: entry for name, entry in given.items() if entry and "_target_" in entry}


def wandb_settings(config: DictConfig) -> DictConfig | None:
    """Those of `logger=wandb`. A `WandbLogger` by `_target_` is the user's own affair."""
    settings = OmegaConf.select(config, f"logger.{WANDB}")
    return settings if settings and "_target_" not in settings else None


@contextmanager
def open_loggers(config: DictConfig, folder: Path) -> Iterator[list[Logger]]:
    """A logger that takes a `save_dir`, and is given none, writes to the run's logs."""
    chosen = []
    for name, entry in logger_configs(config).items():
        takes_folder = "save_dir" in inspect.signature(import_named(entry["_target_"])).parameters
        logger = build(({"save_dir": str(folder / LOGS)} if takes_folder else {}) | entry)
        if not isinstance(logger, Logger):
            raise ShotlabError(f"logger.{name} is no Lightning logger. Give a subclass of its Logger.")
        logger.log_hyperparams(OmegaConf.to_container(config))  # type: ignore[arg-type]
        chosen.append(logger)
    try:
        yield [CSVLogger(folder, name=LOGS), *chosen]
    finally:
        for logger in chosen:
            if isinstance(logger, WandbLogger) and is_first_rank():  # or the next job would join its run
                logger.experiment.finish()
