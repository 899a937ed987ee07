"""A job's record in its sweep's folder, which the search and the leaderboard read."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from ...core.files import read_json, read_lines, write_json, write_text
from ..overrides import settings_of
from ..ranks import is_first_rank

JOB, FAILURE, TRIALS = "job.json", "error.txt", "trials"
Launch = Callable[[list[str]], None]


def join_sweep(config: DictConfig, folder: Path, sweep: Path, overrides: list[str]) -> None:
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


MAIN_SCORES = ("val/kendall_tau", "val/micro_AP", "val/mAP", "val/F1")


@dataclass(frozen=True)
class Job:
    """`scores` is its metrics.json, or None if it has not finished."""

    folder: Path
    settings: dict[str, str]
    metric: str
    mode: str
    scores: dict[str, Any] | None
    failure: str

    def value(self, metric: str) -> float:
        value = (self.scores or {}).get(metric)
        return math.nan if value is None else float(value)


def read_jobs(sweep: Path) -> list[Job]:
    jobs = []
    for folder in sorted(path.parent for path in sweep.glob(f"*/{JOB}")):
        failed, finished = (folder / FAILURE).exists(), (folder / "metrics.json").exists()
        scores = read_json(folder / "metrics.json") if finished and not failed else None
        failure = next(read_lines(folder / FAILURE), "") if failed else ""
        jobs.append(Job(folder, **read_json(folder / JOB), scores=scores, failure=failure))
    return jobs


def ranking_metric(jobs: list[Job]) -> tuple[str, str]:
    """The monitored score and its mode, if all jobs share it and it is no loss: losses of different
    settings cannot be compared. Otherwise the first of the tasks' main scores that every job has.
    """
    if len({job.metric for job in jobs}) > 1 or jobs[0].metric == "val/loss":
        for metric in MAIN_SCORES:
            if all(metric in job.scores for job in jobs if job.scores):
                return metric, "max"
    return jobs[0].metric, jobs[0].mode
