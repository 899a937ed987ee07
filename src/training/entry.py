"""The Hydra entry point behind `python train.py` and `shotlab train`."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, InstantiationException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from ..errors import ShotlabError, exit_on_error, one_line

PATH_OVERRIDE = re.compile(r"(\+{0,2}[\w.]*(?:root|path|dir|file|source))=([^'\"].*)", re.DOTALL)


def quote_path(argument: str, multirun: bool) -> str:
    """Quote the value of an override that names a path, which Hydra's grammar would take apart.

    In a multirun, commas make a sweep only if each part exists and the whole does not.
    """
    match = PATH_OVERRIDE.fullmatch(argument)
    if not match or match[2] == "null":
        return argument
    key, value = match.groups()
    parts = value.split(",")
    swept = multirun and not Path(value).exists() and all(p == "demo" or Path(p).exists() for p in parts)
    return f"{key}=" + ",".join(
        QuotedString(p, Quote.single).with_quotes() for p in (parts if swept else [value])
    )


@hydra.main(config_path="pkg://shotlab.conf", config_name="train", version_base="1.3")
def train(config: DictConfig) -> float:
    """Run one job, and return its monitored validation score for sweepers."""
    from .job import run_job  # Lightning is slow to import, and --help and --cfg do not need it

    with _one_line_errors():
        return run_job(config, Path(HydraConfig.get().runtime.output_dir))


@contextmanager
def _one_line_errors() -> Iterator[None]:
    with exit_on_error():
        try:
            yield
        except InstantiationException as error:
            cause = error.__cause__
            raise cause if isinstance(cause, ShotlabError) else ShotlabError(one_line(error)) from None
        except (HydraException, OmegaConfBaseException) as error:
            message = one_line(str(error).split("Config search path")[0])
            raise ShotlabError(f"{message} `--help` lists the groups and settings.") from None


def main() -> None:
    """Run the jobs that `sys.argv` describes."""
    multirun = bool({"-m", "--multirun"} & set(sys.argv))
    sys.argv[1:] = [quote_path(argument, multirun) for argument in sys.argv[1:]]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the reporting to us
    with _one_line_errors():
        train()
