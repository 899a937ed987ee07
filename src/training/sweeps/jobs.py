"""A job's record in its sweep's folder, which the search and the leaderboard read."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ...core.files import read_json, write_json, write_text
from ..layout import FAILURE, JOB, TRIALS
from ..ranks import is_first_rank


def join_sweep(config: DictConfig, folder: Path, sweep: Path, overrides: dict[str, str]) -> dict[str, str]:
    """Make a job part of its sweep: it resumes, has its trial's settings, and is on the leaderboard.

    Returns its overrides, with those settings among them.
    """
    config.resume = True
    if (trial := OmegaConf.select(config, "search.trial")) is not None:
        chosen = read_json(sweep / TRIALS / f"{trial}.json")
        for key, value in chosen.items():
            OmegaConf.update(config, key, value)
        overrides = overrides | {
            key: f"{value:.3g}" if isinstance(value, float) else str(value) for key, value in chosen.items()
        }
    if OmegaConf.select(config, "logger.wandb.group", default="") is None:
        config.logger.wandb.group = sweep.resolve().name
    if is_first_rank():
        write_json(
            folder / JOB,
            {"settings": overrides, "metric": config.monitor.metric, "mode": config.monitor.mode},
        )
        (folder / FAILURE).unlink(missing_ok=True)
    return overrides


def record_failure(folder: Path, cause: str, trace: str) -> None:
    write_text(folder / FAILURE, f"{cause}\n\n{trace}")
