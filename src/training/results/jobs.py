"""Runs as their folders record them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.files import read_json, read_lines
from ..runs.layout import CONFIG, FAILURE, JOB, METRICS, read_config, read_provenance
from ..runs.lock import is_running

FOLD_DEFAULTS = {"datamodule.fold": "0", "datamodule.split_seed": "0", "datamodule.split_file": "null"}


@dataclass(frozen=True)
class Job:
    """A recorded run. `scores` is its metrics.json, or None if unfinished. `checked` is when `digests` last held."""

    folder: Path
    settings: dict[str, str]
    metric: str
    mode: str
    scores: dict[str, Any] | None
    failure: str
    digests: dict[str, str]
    checked: str

    def value(self, metric: str) -> float:
        value = (self.scores or {}).get(metric)
        return math.nan if value is None else float(value)

    def about(self, key: str) -> Any:
        return (self.scores or {}).get("about", {}).get(key)

    @property
    def split(self) -> tuple[str, ...]:
        """The settings that choose its fold."""
        return tuple(self.settings.get(key, default) for key, default in FOLD_DEFAULTS.items())

    @property
    def fold(self) -> tuple[str, ...]:
        return *self.split, self.about("test_set") or ""

    @cached_property
    def state(self) -> str:
        if self.scores:
            return "finished"
        return self.failure or ("running" if is_running(self.folder) else "stopped")


def read_job(folder: Path) -> Job:
    provenance, failed = read_provenance(folder) or {}, (folder / FAILURE).exists()
    if (folder / JOB).exists():
        record = read_json(folder / JOB)
    else:
        monitor = read_config(folder)["monitor"]
        record = {"settings": provenance.get("overrides", {"run": folder.resolve().name}), **monitor}
    is_finished = provenance and (folder / METRICS).exists() and not failed
    scores = read_json(folder / METRICS) if is_finished else None
    failure = next(read_lines(folder / FAILURE), "") if failed else ""
    state = provenance.get("digests", {}), provenance.get("checked", "")
    return Job(folder, record["settings"], record["metric"], record["mode"], scores, failure, *state)


def read_jobs(sweep: Path) -> list[Job]:
    return [read_job(folder) for folder in sorted(path.parent for path in sweep.glob(f"*/{JOB}"))]


def find_jobs(path: Path) -> list[Job]:
    """The run in a folder, or all the runs below it. Those that a run has set aside are passed over."""
    if (path / JOB).exists() or read_provenance(path):
        return [read_job(path)]
    return [
        job
        for folder in sorted(path.glob("[!.]*/"))
        if not folder.is_symlink() or (folder / CONFIG).exists()
        for job in find_jobs(folder)
    ]


def tested_metrics(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(key for job in jobs for key in job.scores or {} if key.startswith("test/")))
