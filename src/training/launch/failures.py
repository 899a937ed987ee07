"""How a job ends early: which of its exceptions are the user's to mend, and what SIGTERM does."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra.errors import HydraException, InstantiationException
from omegaconf.errors import OmegaConfBaseException

from ...core.console import messages
from ...core.errors import ShotlabError, gpu_memory_errors, one_line
from .ranks import RanksLost


@contextmanager
def as_user_errors() -> Iterator[None]:
    try:
        with gpu_memory_errors():
            yield
    except InstantiationException as error:
        cause = error.__cause__
        raise cause if isinstance(cause, ShotlabError) else ShotlabError(one_line(error)) from None
    except (HydraException, OmegaConfBaseException) as error:
        message = one_line(str(error).split("Config search path")[0])
        raise ShotlabError(f"{message} `--help` lists the groups and settings.") from None


@contextmanager
def lost_ranks_reported() -> Iterator[None]:
    """Raise what put the ranks out of step."""
    try:
        yield
    except RanksLost as lost:
        with as_user_errors():
            stopped = ShotlabError("Another rank has stopped. Run again with resume=true.")
            raise lost.__cause__ or stopped from None


@contextmanager
def exit_on_sigterm(folder: Path) -> Iterator[None]:
    """On SIGTERM, exit through Python, which closes the logs and frees the folder. A launcher's own handler stays."""

    def leave(number: int, _: object) -> None:
        messages.print(f"{folder}: stopped by SIGTERM. Add resume=true to go on from its last epoch.")
        sys.exit(128 + number)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM):
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
