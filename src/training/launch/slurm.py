"""What submitit leaves undone on SLURM: requeueing on SIGTERM, and waiting for the other jobs when one has died."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from types import FrameType

from submitit.core.utils import FailedJobError, UncompletedJobError
from submitit.slurm.slurm import SlurmInfoWatcher, SlurmJob

SLURM_ERRORS = FailedJobError, UncompletedJobError


def requeue_when_stopped() -> Event:
    """In a job of submitit's, requeue on SIGTERM as on its own signal. The event is set once either has come."""
    stopping = Event()
    if "SUBMITIT_EXECUTOR" not in os.environ or not callable(requeue := signal.getsignal(signal.SIGUSR2)):
        return stopping

    def stop(number: int, frame: FrameType | None) -> None:
        if stopping.is_set():
            return
        stopping.set()
        # torch's handler would raise here, as the loader's workers die too.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        # A job that is cancelled, or that SLURM requeues itself, has stopped running before it gets SIGTERM.
        if number == signal.SIGTERM and _own_state() != "RUNNING":
            sys.exit(128 + number)
        requeue(number, frame)

    signal.signal(signal.SIGUSR2, stop)
    if os.environ["SUBMITIT_EXECUTOR"] == "slurm":
        signal.signal(signal.SIGTERM, stop)
    return stopping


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
