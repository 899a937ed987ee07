"""Runs as their folders record them, and the rows that repeats of one run form."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ...core.errors import ShotlabError
from ...core.files import read_json, read_lines
from ..layout import CONFIG, FAILURE, JOB, METRICS, read_provenance
from ..overrides import REPEATS

MAIN_SCORES = ("val/kendall_tau", "val/micro_AP", "val/mAP", "val/F1", "val/accuracy")
MAIN_SCORES_BY_TASK = {"topics": ("val/accuracy", "val/mAP")}


@dataclass(frozen=True)
class Job:
    """`scores` is its metrics.json, or None if it has not finished. `digests` were `checked` at that time."""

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


def read_job(folder: Path) -> Job:
    provenance, failed = read_provenance(folder) or {}, (folder / FAILURE).exists()
    if (folder / JOB).exists():
        record = read_json(folder / JOB)
    else:
        try:
            monitor = yaml.safe_load("\n".join(read_lines(folder / CONFIG)))["monitor"]
        except KeyError, TypeError, yaml.YAMLError:
            raise ShotlabError(
                f"{folder / CONFIG}: is not the config that its run wrote. Restore it."
            ) from None
        record = {"settings": provenance.get("overrides", {"run": folder.resolve().name}), **monitor}
    scores = (
        read_json(folder / METRICS) if provenance and (folder / METRICS).exists() and not failed else None
    )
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


def ranking_metric(jobs: Sequence[Job]) -> tuple[str, str]:
    """The monitored score and its mode, if all jobs share it and it is no loss: losses of different
    settings cannot be compared. Otherwise the first of the tasks' main scores that every job has.
    """
    if len({job.metric for job in jobs}) > 1 or jobs[0].metric == "val/loss":
        task = next((job.about("task") for job in jobs if job.about("task")), None)
        for metric in MAIN_SCORES_BY_TASK.get(task or "", MAIN_SCORES):
            if all(job.scores.get(metric) is not None for job in jobs if job.scores):
                return metric, "max"
    return jobs[0].metric, jobs[0].mode


@dataclass(frozen=True)
class Entry:
    """Jobs that differ only in seed or fold.

    Attributes:
        settings: what tells it from the other entries.
        outdated: what has changed since its jobs ran: `config`, `data`, `weights` or `code`.
    """

    settings: dict[str, str]
    outdated: tuple[str, ...]
    jobs: list[Job]

    @property
    def name(self) -> str:
        return self.marked(" ".join(f"{key}={value}" for key, value in self.settings.items()) or "all jobs")

    def marked(self, name: str) -> str:
        return f"{name} (older {' and '.join(self.outdated)})" if self.outdated else name

    def values(self, metric: str) -> list[float]:
        return [value for job in self.jobs if math.isfinite(value := job.value(metric))]

    def summary(self, metric: str) -> tuple[float | None, float | None]:
        """The mean, and the sample standard deviation."""
        values = self.values(metric)
        spread = statistics.stdev(values) if len(values) > 1 else None
        return statistics.fmean(values) if values else None, spread


def entries_of(jobs: Sequence[Job]) -> list[Entry]:
    """Jobs that saw other data or code than the latest never share an entry with those."""
    keys = dict.fromkeys(key for job in jobs for key in job.settings if key not in REPEATS)
    varied = [key for key in keys if len({job.settings.get(key) for job in jobs}) > 1]
    latest = {
        key: value for job in sorted(jobs, key=lambda job: job.checked) for key, value in job.digests.items()
    }
    groups = defaultdict(list)
    for job in jobs:
        settings = tuple((key, job.settings[key]) for key in varied if key in job.settings)
        older = tuple(
            (key, value) for key, value in job.digests.items() if job.scores and value != latest[key]
        )
        groups[settings, older].append(job)
    return [
        Entry(dict(settings), tuple(sorted({key.split()[0] for key, _ in older})), group)
        for (settings, older), group in groups.items()
    ]


def ranked(entries: Sequence[Entry]) -> tuple[list[Entry], str]:
    """Best first, and the validation score that says so.

    An entry with unfinished jobs comes after the whole ones, since its mean is over other folds. Outdated
    ones come last.
    """
    metric, mode = ranking_metric([job for entry in entries for job in entry.jobs])

    def order(entry: Entry) -> tuple[bool, bool, float]:
        values, sign = entry.values(metric), -1 if mode == "max" else 1
        mean = sign * statistics.fmean(values) if values else math.inf
        return bool(entry.outdated), len(values) < len(entry.jobs), mean

    return sorted(entries, key=order), metric


def tested_metrics(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(key for job in jobs for key in job.scores or {} if key.startswith("test/")))
