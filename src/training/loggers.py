"""A job's loggers: CSV files always, and any others by their `_target_`. W&B gets one run for each job."""

import inspect
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from ..core.errors import ShotlabError, one_line
from ..core.files import write_text
from ..core.imports import import_named, import_wandb
from ..nets.registry import describe_net, short_name
from .evaluators.outcome import Outcome
from .launch.ranks import is_first_rank
from .runs.layout import LOGS, RESULTS
from .runs.settings import Settings
from .targets import build


def logger_configs(config: DictConfig) -> dict[str, Any]:
    """The config's loggers, by name. An entry that would be ignored is refused."""
    given: Any = OmegaConf.to_container(config)["logger"] or {}  # type: ignore[call-overload, index]
    if not isinstance(given, dict):
        raise ShotlabError(f"There is no logger {given!r}. Write logger=NAME, with a file in conf/logger/.")
    named = {name: each for name, each in given.items() if each}
    entries = {"logger": given} if "_target_" in given else named
    for name, entry in entries.items():
        if not (isinstance(entry, dict) and "_target_" in entry):
            raise ShotlabError(
                f"logger.{name} has no _target_. Give its class, or use logger=wandb or tensorboard."
            )
        if not (isinstance(kind := import_named(entry["_target_"]), type) and issubclass(kind, Logger)):
            raise ShotlabError(f"logger.{name} is no Lightning logger. Give a subclass of its Logger.")
        if issubclass(kind, WandbLogger) and not find_spec("wandb"):
            raise ShotlabError(
                "logger=wandb needs the wandb package. Install shotlab with the `wandb` extra."
            )
    return entries


@contextmanager
def open_loggers(config: DictConfig, folder: Path, sweep: Path | None) -> Iterator[list[Logger]]:
    """Open a job's loggers. One that takes a `save_dir`, and is given none, writes to the run's logs."""
    settings: Any = OmegaConf.to_container(config)
    with ExitStack() as runs:
        loggers: list[Logger] = [CSVLogger(folder, name=LOGS)]
        for entry in logger_configs(config).values():
            kind = import_named(entry["_target_"])
            if issubclass(kind, WandbLogger):
                if is_first_rank():
                    loggers.append(runs.enter_context(_wandb_run(entry, settings, folder, sweep)))
                else:  # it logs nothing, but each rank needs the same loggers
                    loggers.append(build(entry | {"save_dir": str(folder / LOGS), "log_model": False}))
                continue
            takes_folder = "save_dir" in inspect.signature(kind).parameters
            loggers.append(build(({"save_dir": str(folder / LOGS)} if takes_folder else {}) | entry))
            if is_first_rank():
                loggers[-1].log_hyperparams(settings)
        yield loggers


@contextmanager
def _wandb_run(
    entry: Settings, settings: Settings, folder: Path, sweep: Path | None
) -> Iterator[WandbLogger]:
    wandb = import_wandb()
    is_ours = wandb.run is None  # Lightning joins a run that the user's program has started
    try:
        chosen = _wandb_arguments(entry, settings, folder, sweep) if is_ours else entry
        logger: WandbLogger = build(chosen)
        logger.experiment.define_metric("*", step_metric="epoch")
    except (TypeError, ValueError) as error:
        raise ShotlabError(f"logger.wandb has a setting that W&B refuses: {one_line(error)}") from None
    except wandb.Error as error:
        raise ShotlabError(
            f"W&B cannot be reached: {one_line(error)} Set logger.wandb.offline=true."
        ) from None
    exit_code = 1
    try:
        logger.log_hyperparams(settings)
        yield logger
        exit_code = 0
    finally:
        if is_ours:  # or the next job would join this run
            logger.experiment.finish(exit_code)


def _wandb_arguments(entry: Settings, settings: Settings, folder: Path, sweep: Path | None) -> Settings:
    """The W&B logger's arguments. They overrule W&B's own settings, so our defaults fill only the gaps in those."""
    wandb = import_wandb()
    known, logs = wandb.setup().settings, folder / LOGS
    given = {key: value for key, value in entry.items() if value is not None}
    if not (id_file := logs / "wandb-id.txt").exists():  # a resumed job continues the same run
        write_text(id_file, known.run_id or uuid.uuid4().hex[:12])
    defaults = {
        "project": known.project or "shotlab",
        "name": known.run_name or folder.name,
        "group": known.run_group or (sweep.resolve().name if sweep else None),
        "job_type": known.run_job_type or short_name(describe_net(settings["model"]["net"])["name"]),
        "id": known.run_id or id_file.read_text(),
        "save_dir": given.pop("dir", None) or os.environ.get("WANDB_DIR") or str(logs),
    }
    mode = given.get("mode", known.mode)
    # Lightning's `offline` sets a variable that W&B has read by now.
    if given.pop("offline", False) and mode != "disabled":
        mode = "offline"
    if mode == known.mode == "online" and not wandb.login(prompt=False, verify=False):
        mode = "offline"
        messages.print(f"No W&B key, so the run is kept offline. `wandb sync` uploads it from {logs}/wandb.")
    return defaults | given | {"mode": mode}


def log_outcome(logger: WandbLogger, folder: Path, outcome: Outcome) -> None:
    """Send the tables and the plots. None of them holds a frame of a video."""
    if (evaluation := outcome.evaluation) is None:
        return
    baselines = [{"method": method, **values} for method, values in outcome.baselines.items()]
    for name, rows in {**evaluation.tables, "beside": baselines}.items():
        if name != "predictions":
            columns = list(dict.fromkeys(column for row in rows for column in row))
            logger.log_table(f"tables/{name}", columns, [[row.get(each) for each in columns] for row in rows])
    pictures: dict[str, list[Path]] = {}
    for name in evaluation.figures:
        pictures.setdefault(name.partition("/")[0], []).append(folder / RESULTS / f"{name}.png")
    for name, paths in pictures.items():
        logger.log_image(f"figures/{name}", paths, caption=[path.stem for path in paths])
