"""A multirun: jobs that keep their folders, fail alone, and end in a leaderboard."""

from collections.abc import Callable
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ..console import messages
from ..errors import ShotlabError, one_line
from ..files import read_json, write_json, write_text
from .overrides import job_folder_name, quoted, settings_of, value_of
from .ranks import is_first_rank

JOB, FAILURE, TRIALS = "job.json", "error.txt", "trials"

Launch = Callable[[list[str]], None]


def run_sweep(arguments: list[str], launch: Launch) -> None:
    from submitit.core.utils import FailedJobError, UncompletedJobError

    from .leaderboard import read_jobs, write_leaderboard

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
        from .search import run_search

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


def join(config: DictConfig, folder: Path, sweep: Path, overrides: list[str]) -> None:
    """Make a job part of its sweep: it resumes, has its trial's settings, and is on the leaderboard."""
    settings = settings_of(overrides)
    config.resume = True
    if (trial := OmegaConf.select(config, "search.trial")) is not None:
        chosen = read_json(sweep / TRIALS / f"{trial}.json")
        for key, value in chosen.items():
            OmegaConf.update(config, key, value)
        settings |= {
            key: f"{value:.3g}" if isinstance(value, float) else str(value) for key, value in chosen.items()
        }
    if config.logger.get("wandb") and config.logger.wandb.group is None:
        config.logger.wandb.group = sweep.resolve().name
    if is_first_rank():
        write_json(
            folder / JOB, {"settings": settings, "metric": config.monitor.metric, "mode": config.monitor.mode}
        )
        (folder / FAILURE).unlink(missing_ok=True)


def record_failure(folder: Path, cause: str, trace: str) -> None:
    write_text(folder / FAILURE, f"{cause}\n\n{trace}")
