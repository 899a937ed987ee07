"""Pictures of test results."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ...metrics.ranking import Flags, Scores, average_precision, precision_recall
from ...metrics.scenes import ScoredFilm

TRUE_COLOURS, FOUND_COLOURS = ("#1b7f5c", "#9ad6bf"), ("#2458a6", "#a9c4ee")


def plain(name: str) -> str:
    """A name that matplotlib will not read as a formula."""
    return name.replace("$", r"\$")


def timeline(name: str, film: ScoredFilm, threshold: float) -> Figure:
    """Boundary scores above the true and the found scenes, along the film's time."""
    figure = Figure(figsize=(14, 3.4), layout="constrained")
    scores, scenes = figure.subplots(2, sharex=True, height_ratios=(3, 1.3))
    timed = not np.isnan(film.fps)
    per_minute = 60 * film.fps if timed else 1
    minutes = film.edges[1:-1] / per_minute
    scores.vlines(minutes, 0, film.scores, color="#8a94a3", linewidth=0.8, label="score")
    true_minutes, true_scores = minutes[film.labels], film.scores[film.labels]
    scores.plot(true_minutes, true_scores, ".", color=TRUE_COLOURS[0], label="true boundary")
    scores.axhline(threshold, color=FOUND_COLOURS[0], linestyle="--", linewidth=1, label="threshold")
    scores.set(ylim=(0, 1.03), ylabel="boundary score")
    scores.set_title(plain(name), loc="left")
    scores.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderpad=0)
    bands = (film.scores >= threshold, FOUND_COLOURS), (film.labels, TRUE_COLOURS)
    for row, (cuts, colours) in enumerate(bands):
        edges = film.scene_edges(cuts) / per_minute
        spans = list(zip(edges[:-1], np.diff(edges), strict=True))
        scenes.broken_barh(spans, (row - 0.4, 0.8), facecolors=colours)
    scenes.set_yticks([0, 1], ["found scenes", "true scenes"])
    scenes.set(xlabel="minutes" if timed else "shots", xlim=film.edges[[0, -1]] / per_minute)
    return figure


def precision_recall_curves(rankings: Mapping[str, tuple[Scores, Flags]]) -> Figure:
    """A curve for each named pair of scores and labels that has a positive."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, (scores, relevant) in rankings.items():
        if relevant.any():
            precision, recall, _ = precision_recall(scores, relevant)
            label = f"AP {average_precision(scores, relevant):.2f}  {plain(name)}"
            axes.step([0, *recall], [precision[0], *precision], where="pre", label=label)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    if axes.lines:
        figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return figure


def confusion(true: NDArray[np.integer], predicted: NDArray[np.integer], classes: Sequence[str]) -> Figure:
    """A confusion matrix of counts, shaded by their share of the true class."""
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (true, predicted), 1)
    side = 3.5 + 0.22 * len(classes)
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(classes)), map(plain, classes), rotation=90, fontsize=8)
    axes.set_yticks(range(len(classes)), map(plain, classes), fontsize=8)
    axes.set(xlabel="predicted", ylabel="true")
    return figure
