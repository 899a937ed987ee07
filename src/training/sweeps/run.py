"""A multirun: jobs that keep their folders, fail alone, and end in a leaderboard."""

from pathlib import Path

from ...core.console import messages
from ...core.errors import ShotlabError, one_line
from ..overrides import job_folder_name, quoted, value_of
from .jobs import Launch, read_jobs
from .leaderboard import write_leaderboard
from .search import run_search


def run_sweep(arguments: list[str], launch: Launch) -> None:
    from submitit.core.utils import FailedJobError, UncompletedJobError

    folder = Path(value_of(arguments, "hydra.sweep.dir") or f"runs/sweeps/{job_folder_name(arguments)}")
    arguments = [
        *(a for a in arguments if not a.startswith("hydra.sweep.dir=")),
        f"hydra.sweep.dir={quoted(str(folder))}",
    ]

    def launch_jobs(arguments: list[str]) -> None:
        try:
            launch(arguments)
        except (FailedJobError, UncompletedJobError) as error:  # SLURM ended a job, or took none
            if not read_jobs(folder):
                raise ShotlabError(f"SLURM ran no job: {one_line(error)[:400]}") from None
            messages.print(f"error: {one_line(error)[:400]}")

    if value_of(arguments, "search"):
        run_search(arguments, folder, launch_jobs)
    else:
        launch_jobs(arguments)
    jobs = read_jobs(folder)
    write_leaderboard(jobs, folder)
    if unfinished := [job for job in jobs if job.scores is None]:
        raise ShotlabError(
            f"{len(unfinished)} of {len(jobs)} jobs did not finish, such as {unfinished[0].folder}. "
            "The same command runs only those again."
        )
