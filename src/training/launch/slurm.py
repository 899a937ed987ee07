"""What submitit leaves undone on SLURM: requeueing on SIGTERM, and waiting for the other jobs when one has died."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from submitit.core.utils import FailedJobError, UncompletedJobError
from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

SLURM_ERRORS = FailedJobError, UncompletedJobError


class Requeueing:
    """In a job of submitit's, requeues on SIGTERM as on its own signal."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._has_requeued = False
        self._requeue = signal.getsignal(signal.SIGUSR2)
        if "SUBMITIT_EXECUTOR" in os.environ and callable(self._requeue):
            signal.signal(signal.SIGUSR2, self._receive)
            if os.environ["SUBMITIT_EXECUTOR"] == "slurm":
                signal.signal(signal.SIGTERM, self._receive)

    def _receive(self, number: int, _: FrameType | None) -> None:
        if self._received is None:
            self._received = number
            self._requeue_once(number)

    def leave_if_stopped(self) -> None:
        """After an error, exit if a signal has come. The error may have cut its handler short."""
        if self._received is not None:
            self._requeue_once(self._received)
            sys.exit(1)

    def _requeue_once(self, number: int) -> None:
        # torch's handler raises at any moment, as the loader's workers die too.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # A job that is cancelled, or that SLURM requeues itself, has stopped running before it gets SIGTERM.
        if number == signal.SIGTERM and _own_state() != "RUNNING":
            sys.exit(128 + number)
        if not self._has_requeued and callable(self._requeue):
            self._has_requeued = True
            self._requeue(number, None)  # this exits, on the first rank only


def _own_state() -> str:
    from submitit import JobEnvironment

    command = ["squeue", "--noheader", "--format=%T", f"--jobs={JobEnvironment().job_id}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


class QueueWatcher(SlurmInfoWatcher):
    """Counts a job as running until it leaves the queue. submitit asks `sacct`, which needs SLURM's accounting."""

    def _make_command(self) -> list[str]:
        return ["squeue", "--me", "--all", "--array", "--noheader", "--format=%i"]

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        queued = os.fsdecode(string).split()
        return {job: {"State": "RUNNING" if job in queued else "ENDED"} for job in self._registered}

    def wait_for_all(self) -> None:
        while not all(map(self.is_done, self._registered)):
            time.sleep(1)


@contextmanager
def waiting_for_every_job() -> Iterator[None]:
    """Hold back a dead job's error until the other jobs have ended. Hydra's launcher raises it at once."""
    held, SlurmJob.watcher = SlurmJob.watcher, (watcher := QueueWatcher(delay_s=30))
    try:
        yield
    except SLURM_ERRORS:
        watcher.wait_for_all()
        raise
    finally:
        SlurmJob.watcher = held
