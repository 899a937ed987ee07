"""A sweep's results, ranked on validation, with the mean and spread over seeds and folds."""

import io
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...core.console import messages, print_table
from ...core.files import write_csv
from ...core.pages import data_url, write_page
from .jobs import Job, ranking_metric

REPEATS = ("seed", "datamodule.fold", "datamodule.split_seed")
PLOTTED = 30


@dataclass(frozen=True)
class Entry:
    """Jobs that differ only in seed or fold. `settings` has what tells it from the other entries."""

    settings: dict[str, str]
    jobs: list[Job]

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items()) or "all jobs"

    def values(self, metric: str) -> list[float]:
        return [value for job in self.jobs if math.isfinite(value := job.value(metric))]

    def summary(self, metric: str) -> tuple[float | None, float | None]:
        """The mean, and the sample standard deviation."""
        values = self.values(metric)
        spread = statistics.stdev(values) if len(values) > 1 else None
        return statistics.fmean(values) if values else None, spread


def rank(jobs: list[Job]) -> tuple[list[Entry], list[str]]:
    """The entries, best first, and the metrics to show: the one that ranks, then the test scores.

    An entry with unfinished jobs comes after the whole ones, since its mean is over other folds.
    """
    finished = [job.scores for job in jobs if job.scores]
    metric, mode = ranking_metric(jobs)
    keys = dict.fromkeys(key for job in jobs for key in job.settings if key not in REPEATS)
    varied = [key for key in keys if len({job.settings.get(key) for job in jobs}) > 1]
    groups = defaultdict(list)
    for job in jobs:
        groups[tuple((key, job.settings[key]) for key in varied if key in job.settings)].append(job)

    def order(entry: Entry) -> tuple[bool, float]:
        values, sign = entry.values(metric), -1 if mode == "max" else 1
        return len(values) < len(entry.jobs), sign * statistics.fmean(values) if values else math.inf

    tests = dict.fromkeys(key for scores in finished for key in scores if key.startswith("test/"))
    return sorted((Entry(dict(key), group) for key, group in groups.items()), key=order), [metric, *tests]


def write_leaderboard(jobs: list[Job], sweep: Path) -> None:
    """Print it, and save it as leaderboard.csv and leaderboard.html."""
    if not any(job.scores for job in jobs):
        return
    entries, metrics = rank(jobs)
    shown, saved = [], []
    for place, entry in enumerate(entries, 1):
        done = sum(job.scores is not None for job in entry.jobs)
        summaries = {m: entry.summary(m) for m in metrics}
        shown.append(
            {"rank": place, "settings": entry.name, "jobs": f"{done}/{len(entry.jobs)}"}
            | {m: _cell(*s) for m, s in summaries.items()}
        )
        numbers = {
            name: value
            for m, pair in summaries.items()
            for name, value in zip((m, f"{m} std"), pair, strict=True)
        }
        saved.append({"rank": place, **entry.settings, "finished": done, "jobs": len(entry.jobs), **numbers})
    demo = any(job.scores["demo"] for job in jobs if job.scores)
    title = f"Ranked on {metrics[0]}, with mean ± standard deviation" + (". DEMO data" if demo else "")
    print_table(shown, title)
    write_csv(sweep / "leaderboard.csv", saved)
    plots = [data_url(_plot(entries[:PLOTTED], metric), "image/png") for metric in metrics]
    write_page(
        sweep / "leaderboard.html",
        "training/sweeps/templates/leaderboard.html",
        name=sweep.resolve().name,
        title=title,
        rows=shown,
        plots=plots,
        jobs=jobs,
    )
    messages.print(f"The leaderboard is in {sweep / 'leaderboard.html'}")


def _cell(mean: float | None, spread: float | None) -> str:
    return "" if mean is None else f"{mean:.3f}" if spread is None else f"{mean:.3f} ± {spread:.3f}"


def _plot(entries: list[Entry], metric: str) -> bytes:
    """Each job as a dot and each entry's mean and spread, by rank."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 1.2 + 0.3 * len(entries)), layout="constrained")
    axes = figure.subplots()
    for place, entry in enumerate(entries, 1):
        mean, spread = entry.summary(metric)
        axes.plot(entry.values(metric), [place] * len(entry.values(metric)), ".", color="#8a94a3")
        if mean is not None:
            axes.errorbar(mean, place, xerr=spread, fmt="D", color="#2458a6", capsize=3)
    axes.set(title=metric, ylabel="rank", yticks=range(1, len(entries) + 1), ylim=(len(entries) + 0.6, 0.4))
    axes.locator_params("x", nbins=4)
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return buffer.getvalue()
