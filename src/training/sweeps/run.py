"""A multirun: jobs that keep their folders, fail alone, and end in a leaderboard."""

from collections.abc import Callable
from pathlib import Path

from omegaconf import DictConfig

from ...core.console import messages
from ...core.errors import ShotlabError, one_line
from ..launch.command_line import CommandLine
from ..launch.overrides import job_folder_name, quoted
from ..launch.ranks import is_first_rank, started_as_rank
from ..launch.slurm import SLURM_ERRORS, waiting_for_every_job
from ..results.jobs import read_jobs
from ..runs.layout import check_sweep_folder
from .leaderboard import write_leaderboard
from .search import run_search


def run_sweep(command: CommandLine, first: DictConfig, job: Callable[[DictConfig], float]) -> None:
    """Run a grid or a search, and write its leaderboard. `first` is the config of the first job."""
    config_name = [f"config={name}"] if (name := command.options.config_name) else []
    chosen = first.hydra.sweep.dir or f"runs/sweeps/{job_folder_name(command.overrides + config_name)}"
    folder = Path(str(chosen))
    if is_first_rank():
        check_sweep_folder(folder)
    command = command.adding(f"hydra.sweep.dir={quoted(str(folder))}")
    lost: list[str] = []

    def launch(*overrides: str) -> None:
        try:
            with waiting_for_every_job():
                command.adding(*overrides).launch(job)
        except SLURM_ERRORS as error:  # SLURM ended a job, or took none
            if not read_jobs(folder):
                raise ShotlabError(f"SLURM ran no job: {one_line(error)[:400]}") from None
            lost.append(one_line(str(error).partition("Error stream")[0])[:400])
            messages.print(f"error: {lost[-1]}")

    if first.get("search") and started_as_rank():
        raise ShotlabError(
            "A search chooses its trials in one process. Start it with hydra/launcher=slurm instead."
        )
    if first.get("search"):
        run_search(first, folder, launch)
    else:
        launch()
    if not is_first_rank():
        return
    jobs = read_jobs(folder)
    write_leaderboard(jobs, folder, first.rank_on)
    if running := [job for job in jobs if job.state == "running"]:
        raise ShotlabError(
            f"{len(running)} of {len(jobs)} jobs are running elsewhere, such as {running[0].folder}. "
            "When they have ended, the same command completes the leaderboard."
        )
    if unfinished := [job for job in jobs if job.scores is None]:
        raise ShotlabError(
            f"{len(unfinished)} of {len(jobs)} jobs did not finish, such as {unfinished[0].folder}. "
            "The same command runs only those again."
        )
    if lost:
        raise ShotlabError("SLURM ended a job before it began. The same command runs only that one again.")
