"""Which process this is, before any process group exists."""

import os
import signal
from threading import Event
from types import FrameType


def started_by_slurm() -> bool:
    """Whether `srun` started this process as one of several."""
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1


def started_as_rank() -> bool:
    return "LOCAL_RANK" in os.environ or started_by_slurm()


def is_first_rank() -> bool:
    """Whether this process writes the run's files."""
    keys = ["SLURM_PROCID"] if started_by_slurm() else ["RANK", "LOCAL_RANK"]
    return next((os.environ[key] for key in keys if key in os.environ), "0") == "0"


def watch_for_requeue() -> Event:
    """An event that is set when SLURM tells this job to stop, just before submitit requeues it."""
    signalled = Event()
    if "SUBMITIT_EXECUTOR" in os.environ and callable(requeue := signal.getsignal(signal.SIGUSR2)):

        def note(number: int, frame: FrameType | None) -> None:
            signalled.set()
            requeue(number, frame)

        signal.signal(signal.SIGUSR2, note)
    return signalled
