"""A job's part in its sweep: its trial's settings, and the record that the search and the leaderboard read."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ...core.files import read_json, write_json, write_text
from ..runs.layout import FAILURE, JOB, TRIALS


def join_sweep(config: DictConfig, sweep: Path) -> dict[str, str]:
    """Make a job resume, and give it the settings of its trial. Returns those as overrides."""
    config.resume = True
    trial = OmegaConf.select(config, "search.trial")
    chosen = {} if trial is None else read_json(sweep / TRIALS / f"{trial}.json")
    for key, value in chosen.items():
        OmegaConf.update(config, key, value)
    return {key: f"{value:.3g}" if isinstance(value, float) else str(value) for key, value in chosen.items()}


def record_job(folder: Path, config: DictConfig, overrides: dict[str, str], failure: str = "") -> None:
    record = {"settings": overrides, "metric": config.monitor.metric, "mode": config.monitor.mode}
    write_json(folder / JOB, record)
    if failure:
        write_text(folder / FAILURE, failure)
    else:
        (folder / FAILURE).unlink(missing_ok=True)
