"""A sweep's results, ranked on validation, with the mean and spread over seeds and folds."""

import io
from pathlib import Path

from ...core.console import messages, print_table
from ...core.files import write_csv
from ...core.pages import data_url, write_page
from ..results.jobs import Job, tested_metrics
from ..results.ranking import Entry, rankings
from ..runs.layout import LEADERBOARD

PLOTTED = 30


def write_leaderboard(jobs: list[Job], sweep: Path, rank_on: str | None) -> None:
    """Print a sweep's leaderboard, and save it as leaderboard.csv and leaderboard.html."""
    if not (ranked := rankings(jobs, rank_on)):
        return
    entries = [entry for ranking in ranked for entry in ranking.entries]
    ranked_on = dict.fromkeys(ranking.metric for ranking in ranked)
    metrics = [*ranked_on, *tested_metrics(jobs)]
    shown, saved = [], []
    for place, entry in enumerate(entries, 1):
        done = len(entry.finished)
        cells, numbers = {}, {}
        for metric in metrics:
            mean, spread = entry.summary(metric)
            cells[metric] = _cell(mean, spread)
            numbers[metric] = mean
            numbers[f"{metric} std"] = spread
        shown.append({"rank": place, "settings": entry.name, "jobs": f"{done}/{len(entry.jobs)}", **cells})
        outdated = {"older": " and ".join(entry.outdated)} if entry.outdated else {}
        counts = {"finished": done, "jobs": len(entry.jobs)}
        saved.append({"rank": place, **entry.settings, **counts, **numbers, **outdated})
    demo = any(job.scores["demo"] for job in jobs if job.scores)
    title = f"Ranked on {' and '.join(ranked_on)}, with mean ± standard deviation"
    if demo:
        title += ". DEMO data"
    print_table(shown, title)
    write_csv(sweep / f"{LEADERBOARD}.csv", saved)
    page = sweep / f"{LEADERBOARD}.html"
    plots = [data_url(_plot(entries[:PLOTTED], metric), "image/png") for metric in metrics]
    values = {"name": sweep.resolve().name, "title": title, "rows": shown, "plots": plots, "jobs": jobs}
    write_page(page, "training/sweeps/templates/leaderboard.html", **values)
    messages.print(f"The leaderboard is in {page}. `shotlab report` on its folder makes a table to publish.")


def _cell(mean: float | None, spread: float | None) -> str:
    if mean is None:
        return ""
    return f"{mean:.3f}" if spread is None else f"{mean:.3f} ± {spread:.3f}"


def _plot(entries: list[Entry], metric: str) -> bytes:
    """Each job as a dot and each entry's mean and spread, by rank."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6, 1.2 + 0.3 * len(entries)), layout="constrained")
    axes = figure.subplots()
    for place, entry in enumerate(entries, 1):
        mean, spread = entry.summary(metric)
        values = [job.value(metric) for job in entry.scored(metric)]
        axes.plot(values, [place] * len(values), ".", color="#8a94a3")
        if mean is not None:
            axes.errorbar(mean, place, xerr=spread, fmt="D", color="#2458a6", capsize=3)
    axes.set(title=metric, ylabel="rank", yticks=range(1, len(entries) + 1), ylim=(len(entries) + 0.6, 0.4))
    axes.locator_params("x", nbins=4)
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return buffer.getvalue()
