"""Work that holds Python's lock too much for threads. A caller's script needs no `__main__` guard."""

import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from functools import partial
from typing import Any, Self

from loky import ProcessPoolExecutor

from .errors import ShotlabError
from .threads import raise_if_abandoned

IDLE_S = 30  # then a worker ends, so none outlives a parent that was killed
WAKE_EVERY_S = 0.1
# One thread each, and no progress bars.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "TTY_COMPATIBLE": "0"}


def can_start_processes() -> bool:
    return not multiprocessing.current_process().daemon


class Workers:
    """Processes that start at the first call and are killed when the block is left. The parent handles Ctrl-C."""

    def __init__(self, count: int) -> None:
        deaf = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        self._pool = ProcessPoolExecutor(count, timeout=IDLE_S, initializer=deaf, env=ENVIRONMENT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(kill_workers=True)

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a function in a worker, and wait for its result. Several threads may call at once."""
        try:
            running = self._pool.submit(function, *arguments)
            while not wait([running], WAKE_EVERY_S).done:
                raise_if_abandoned()
            result: Result = running.result()
        except BrokenExecutor:
            raise ShotlabError(
                "A worker was killed, perhaps for lack of memory. Run again to go on."
            ) from None
        return result
