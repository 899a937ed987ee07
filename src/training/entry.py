"""The Hydra entry point behind `python train.py` and `shotlab train`."""

import math
import os
import sys
import traceback
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from ..core.collector import spare_full_collections
from ..core.console import messages
from ..core.errors import ShotlabError, describe, exit_on_error, one_line
from .launch.command_line import CONFIG_NAME, CommandLine
from .launch.failures import as_user_errors, lost_ranks_reported
from .launch.overrides import job_folder_name, settings_of
from .launch.ranks import RanksLost, is_first_rank
from .launch.slurm import Requeueing
from .runs.layout import check_job_folder
from .runs.lock import FolderInUse
from .sweeps.jobs import join_sweep, record_job
from .sweeps.run import run_sweep

OmegaConf.register_resolver("job_folder", job_folder_name, replace=True)
OmegaConf.register_resolver(
    "gpus", lambda kind, count: count if kind in ("gpu", "cuda") else None, replace=True
)


class _Refusal(BaseException):
    """Carries a user's error past Hydra, which would print a line of its own before it."""

    def __init__(self, error: ShotlabError | OSError) -> None:
        self.error = error


def run(config: DictConfig) -> float:
    """Run one job, and return its monitored validation score for sweepers."""
    from .launch.job import run_job  # Lightning is slow to import, and --help and --cfg do not need it

    settings = HydraConfig.get()
    folder = Path(settings.runtime.output_dir)
    own_config = [] if settings.job.config_name == CONFIG_NAME else [f"config={settings.job.config_name}"]
    overrides = settings_of([*settings.overrides.task, *own_config])
    if settings.mode != RunMode.MULTIRUN:
        try:
            with as_user_errors():
                return run_job(config, folder, overrides)
        except (ShotlabError, OSError) as error:
            raise _Refusal(error) from None
    check_job_folder(folder)
    sweep, requeueing = Path(settings.sweep.dir), Requeueing()
    try:
        with as_user_errors():
            overrides |= join_sweep(config, sweep)
            return run_job(config, folder, overrides, sweep)
    except (Exception, RanksLost) as raised:  # the sweep goes on without this job
        fault = (raised.__cause__ or raised) if isinstance(raised, RanksLost) else raised
        requeueing.leave_if_stopped()  # workers and ranks fall over then; a result would end the wait for it
        is_users = isinstance(fault, ShotlabError | OSError)
        cause = describe(fault) if is_users else one_line(repr(fault))  # type: ignore[arg-type]
        messages.print(f"error: {folder.name}: {cause}" if is_users else traceback.format_exc())
        if is_first_rank() and not isinstance(fault, FolderInUse):
            record_job(folder, config, overrides, f"{cause}\n\n{traceback.format_exc()}")
        if isinstance(raised, RanksLost):  # but not with ranks that are out of step
            sys.exit(1)
        return math.nan


def train(*overrides: str) -> None:
    """Run the job, or with `-m` the sweep, that these command-line arguments describe."""
    # Each rank would advise against `find_unused_parameters`, which `strategy_for` sets on purpose.
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    command = CommandLine.of([str(each) for each in overrides])
    with lost_ranks_reported(), as_user_errors():
        if not command.only_asks:
            first = command.first_config()
            has_grid = first.hydra.sweeper.get("params")
            sweeps = first.hydra.mode == RunMode.MULTIRUN or has_grid or first.get("search")
            if command.options.multirun or sweeps:
                run_sweep(command.as_sweep(), first, run)
                return
        try:
            command.launch(run)
        except _Refusal as refusal:
            raise refusal.error from None


def main() -> None:
    spare_full_collections()
    with exit_on_error():
        train(*sys.argv[1:])
