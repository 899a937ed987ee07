"""The rows that repeats of a run form, and their order. The leaderboard, the report and the search all use it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from ...core.errors import ShotlabError
from .jobs import FOLD_DEFAULTS, Job, tested_metrics

MAIN_SCORES = ("val/kendall_tau", "val/micro_AP", "val/mAP", "val/F1", "val/accuracy")
MAIN_SCORES_BY_TASK = {"topics": ("val/accuracy", "val/mAP")}
LOWER_IS_BETTER = re.compile("loss|error|MAE|MSE", re.IGNORECASE)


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

    @property
    def finished(self) -> list[Job]:
        return [job for job in self.jobs if job.scores]

    def marked(self, name: str) -> str:
        return f"{name} (older {' and '.join(self.outdated)})" if self.outdated else name

    def scored(self, metric: str) -> list[Job]:
        return [job for job in self.jobs if math.isfinite(job.value(metric))]

    def is_whole(self, metric: str) -> bool:
        """Whether each of its seeds and folds has this score. A stopped run that was made again does not count."""
        every = {(job.split, job.settings.get("seed")) for job in self.jobs}
        scored = {(job.split, job.settings.get("seed")) for job in self.scored(metric)}
        return every == scored

    def summary(self, metric: str) -> tuple[float | None, float | None]:
        """The mean and the sample standard deviation of the folds' means or, in a single fold, of the seeds."""
        by_fold = defaultdict(list)
        for job in self.scored(metric):
            by_fold[job.fold].append(job.value(metric))
        values = next(iter(by_fold.values())) if len(by_fold) == 1 else list(map(fmean, by_fold.values()))
        return fmean(values) if values else None, stdev(values) if len(values) > 1 else None


def fold_weights(jobs: Sequence[Job]) -> list[float]:
    """Each job's part in a mean in which all folds count the same, however many seeds they have."""
    seeds = Counter(job.fold for job in jobs)
    return [1 / (len(seeds) * seeds[job.fold]) for job in jobs]


@dataclass(frozen=True)
class Ranking:
    """The entries of one task, best first in the validation score `metric`, whose `mode` is `max` or `min`."""

    entries: list[Entry]
    metric: str
    mode: str


def rankings(jobs: Sequence[Job], rank_on: str | None = None) -> list[Ranking]:
    """A ranking for each task, or none before a job has finished. Entries with no finished job are in the first."""
    known = dict.fromkeys(key for job in jobs for key in job.scores or {} if key.startswith("val/"))
    metric = rank_on and f"val/{rank_on.removeprefix('val/')}"
    if metric and known and metric not in known:
        raise ShotlabError(f"Rows cannot be ranked on {rank_on!r}. Choose from {', '.join(known)}.")
    entries, by_task = _entries_of(jobs), defaultdict(list)
    for entry in entries:
        for job in entry.finished[:1]:  # a run of format 1 tells its task only by its scores' names
            by_task[job.about("task") or " ".join(tested_metrics([job]))].append(entry)
    groups = list(by_task.values())
    for first in groups[:1]:
        first += [entry for entry in entries if not entry.finished]
    return [_ranked(group, metric) for group in groups]


def _entries_of(jobs: Sequence[Job]) -> list[Entry]:
    """Group the repeats of each run. Jobs that saw other data or code than the latest get entries of their own."""
    keys = dict.fromkeys(key for job in jobs for key in job.settings if key not in ("seed", *FOLD_DEFAULTS))
    varied = [key for key in keys if len({job.settings.get(key) for job in jobs}) > 1]
    by_time = sorted(jobs, key=lambda job: job.checked)
    latest = {key: value for job in by_time for key, value in job.digests.items()}
    groups = defaultdict(list)
    for job in jobs:
        settings = tuple((key, job.settings[key]) for key in varied if key in job.settings)
        digests = job.digests if job.scores else {}
        older = tuple((key, value) for key, value in digests.items() if value != latest[key])
        groups[settings, older].append(job)
    return [
        Entry(dict(settings), tuple(sorted({key.split()[0] for key, _ in older})), group)
        for (settings, older), group in groups.items()
    ]


def _ranked(entries: list[Entry], wanted: str | None) -> Ranking:
    """Sort entries best first. Those that lack a job or another's fold follow the whole ones; outdated ones go last."""
    metric, mode = _ranking_metric([job for entry in entries for job in entry.finished], wanted)
    folds = {id(entry): {job.fold for job in entry.finished} for entry in entries}
    current = [folds[id(entry)] for entry in entries if not entry.outdated]

    def order(entry: Entry) -> tuple[bool, bool, float]:
        mean, _ = entry.summary(metric)
        is_partial = not entry.is_whole(metric) or any(folds[id(entry)] < others for others in current)
        sign = -1 if mode == "max" else 1
        return bool(entry.outdated), is_partial, math.inf if mean is None else sign * mean

    return Ranking(sorted(entries, key=order), metric, mode)


def _ranking_metric(jobs: Sequence[Job], wanted: str | None) -> tuple[str, str]:
    """The score that ranks, and its mode.

    It is the wanted score, or else the monitored one if all jobs share it and it is no loss: losses of different
    settings cannot be compared. Otherwise it is the first of the task's main scores that every job has.
    """
    modes = {job.metric: job.mode for job in jobs}
    if wanted and any(wanted in (job.scores or {}) for job in jobs):
        return wanted, modes.get(wanted, "min" if LOWER_IS_BETTER.search(wanted) else "max")
    if len(modes) > 1 or "val/loss" in modes or not any(job.metric in (job.scores or {}) for job in jobs):
        for metric in MAIN_SCORES_BY_TASK.get(jobs[0].about("task"), MAIN_SCORES):
            if all(math.isfinite(job.value(metric)) for job in jobs):
                return metric, "max"
    return jobs[0].metric, jobs[0].mode
