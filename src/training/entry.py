"""The Hydra entry point behind `python train.py` and `shotlab train`."""

import math
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, InstantiationException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..core.console import messages
from ..core.errors import ShotlabError, describe, exit_on_error, one_line
from .overrides import job_folder_name, quote_path, value_of
from .ranks import is_first_rank, watch_for_requeue
from .sweeps.jobs import join_sweep, record_failure
from .sweeps.run import run_sweep

OmegaConf.register_new_resolver("job_folder", job_folder_name, replace=True)
OmegaConf.register_new_resolver(
    "gpus", lambda kind, count: count if kind in ("gpu", "cuda") else None, replace=True
)

ONLY_ASKING = {"-h", "--help", "--hydra-help", "-c", "--cfg", "-i", "--info", "--version", "-sc"}


class _Refusal(BaseException):
    """Carries a user's error past Hydra, which would print a line of its own before it."""

    def __init__(self, error: ShotlabError | OSError) -> None:
        self.error = error


def run(config: DictConfig) -> float:
    """Run one job, and return its monitored validation score for sweepers."""
    from .job import run_job  # Lightning is slow to import, and --help and --cfg do not need it

    settings = HydraConfig.get()
    folder = Path(settings.runtime.output_dir)
    if settings.mode != RunMode.MULTIRUN:
        try:
            with _as_user_errors():
                return run_job(config, folder)
        except (ShotlabError, OSError) as error:
            raise _Refusal(error) from None
    requeued = watch_for_requeue()
    try:
        with _as_user_errors():
            join_sweep(config, folder, Path(settings.sweep.dir), list(settings.overrides.task))
            return run_job(config, folder)
    except Exception as error:  # the sweep goes on without this job
        if requeued.is_set():  # ranks fall over as they are stopped; a result would end the wait for the job
            sys.exit(1)
        if isinstance(error, ShotlabError | OSError):
            cause = describe(error)
            messages.print(f"error: {folder.name}: {cause}")
        else:
            cause = one_line(repr(error))
            messages.print(traceback.format_exc())
        if is_first_rank():
            record_failure(folder, cause, traceback.format_exc())
        return math.nan


@contextmanager
def _as_user_errors() -> Iterator[None]:
    try:
        yield
    except InstantiationException as error:
        cause = error.__cause__
        raise cause if isinstance(cause, ShotlabError) else ShotlabError(one_line(error)) from None
    except (HydraException, OmegaConfBaseException) as error:
        message = one_line(str(error).split("Config search path")[0])
        raise ShotlabError(f"{message} `--help` lists the groups and settings.") from None


def _launch(arguments: list[str]) -> None:
    """Hydra reads its arguments from `sys.argv`, and reports errors itself unless it is told to raise them."""
    flags = [argument for argument in arguments if argument in ("-m", "--multirun")]
    argv = [sys.argv[0], *flags[:1], *(argument for argument in arguments if argument not in flags)]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    held, sys.argv = sys.argv, argv
    try:
        hydra.main(config_path="pkg://shotlab.conf", config_name="train", version_base="1.3")(run)()
    finally:
        sys.argv = held


def train(*overrides: str) -> None:
    """Run the job, or with `-m` the sweep, that these command-line arguments describe."""
    sweeping = {"-m", "--multirun"} & set(overrides)
    with _as_user_errors():
        sweeping = sweeping or {key for key in ("sweep", "search") if value_of(overrides, key)}
        arguments = [quote_path(argument, bool(sweeping)) for argument in overrides]
        if sweeping and not ONLY_ASKING & set(arguments):
            run_sweep(["-m", *arguments], _launch)
            return
        try:
            _launch(arguments)
        except _Refusal as refusal:
            raise refusal.error from None


def main() -> None:
    with exit_on_error():
        train(*sys.argv[1:])
