"""Which of a job's exceptions are the user's to mend."""

from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import HydraException, InstantiationException
from omegaconf.errors import OmegaConfBaseException

from ..core.errors import ShotlabError, gpu_memory_errors, one_line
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
            raise lost.__cause__ or ShotlabError(
                "Another rank has stopped. Run again with resume=true."
            ) from None
