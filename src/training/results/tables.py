"""Runs as tables to publish: each row's test scores with intervals, the baselines, and a test against the best."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from ...core.errors import ShotlabError
from ...formats.labels import column_name, read_table
from ..runs.layout import OWN_METHOD, SHARES
from .jobs import Job, tested_metrics
from .ranking import Entry, fold_weights, rankings
from .statistics import Shares, holm, interval, paired_p

FRACTIONS = ("AP", "mAP", "micro_AP", "mAP_other_videos", "mIoU", "F1", "precision")
ACCURACIES = ("accuracy", "top5_accuracy", "mean_class_accuracy")
RECALLS = ("recall", "recall_3s", "recall_cuts", "recall_gradual")
BOUNDS = dict.fromkeys(FRACTIONS + ACCURACIES + RECALLS, (0.0, 1.0)) | {
    "kendall_tau": (-1.0, 1.0),
    "rank_MAE": (0.0, math.inf),
}
NET_CLASS = "model.net._target_"
NAMING_KEYS = {"experiment", "model", "run", NET_CLASS}
ALL_BUT_LAST_WORD = r"[^.]*\."
FOLDERS_AND_QUOTES = r"[^,\[]*/(?=[^,\]'])|'"
NOT_OF_THE_TEST = ("on its training videos",)

RunShares = dict[tuple[str, str], dict[str, float]]  # by method and metric, then by unit


@dataclass(frozen=True)
class Score:
    """The mean over a row's runs, and its 95% interval if the runs allow one."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Row:
    """A method's results. `runs` counts its finished runs, and `validation` is their mean in the score that ranks.

    `p_value` is of the difference to the reference row, in the table's first metric.
    """

    name: str
    baseline: bool
    runs: int
    scores: dict[str, Score]
    p_value: float | None = None
    validation: float | None = None


@dataclass(frozen=True)
class ResultsTable:
    """Rows that were tested on the same items. The first is the best on validation, in `ranked_on`.

    Attributes:
        unit: what the intervals resample, such as `film`. `units` is their number.
        reference: the name of the row with which the others are compared.
    """

    metrics: list[str]
    ranked_on: str
    unit: str | None
    units: int
    rows: list[Row]
    notes: list[str]
    reference: str


def results_tables(
    jobs: Sequence[Job], metrics: Sequence[str], rank_on: str | None, reference: str | None
) -> list[ResultsTable]:
    """A table for each test set, in the order of their best rows."""
    known = [name.removeprefix("test/") for name in tested_metrics(jobs)]
    wanted = [name.removeprefix("test/") for name in metrics]
    if unknown := [name for name in wanted if name not in known]:
        raise ShotlabError(f"These runs have no score {unknown[0]!r}. Choose from {', '.join(known)}.")
    ranked = rankings([job for job in jobs if job.scores is None or tested_metrics([job])], rank_on)
    names = _names([entry for ranking in ranked for entry in ranking.entries if entry.finished])
    unfinished = [job for job in jobs if job.scores is None]
    tables = []
    for ranking in ranked:
        by_test_set = defaultdict(list)
        for entry in ranking.entries:
            by_test_set[frozenset(job.about("test_set") for job in entry.finished)].append(entry)
        by_test_set.pop(frozenset(), None)
        tables += [
            _table(entries, ranking.metric, names, wanted, reference, unfinished)
            for entries in by_test_set.values()
        ]
    rows = dict.fromkeys(row.name for table in tables for row in table.rows)
    if reference and reference not in rows:
        raise ShotlabError(f"There is no row {reference!r}. Choose from {'; '.join(rows)}.")
    return [table for table in tables if table.metrics]


def _names(entries: Sequence[Entry]) -> dict[int, str]:
    """Each entry's row name, by its id. Keys and paths keep only their last word, unless another shares that."""
    settings = {setting for entry in entries for setting in entry.settings.items()}
    keys = _shortened({key for key, _ in settings}, ALL_BUT_LAST_WORD)
    dropped = dict.fromkeys(keys, FOLDERS_AND_QUOTES) | {NET_CLASS: ALL_BUT_LAST_WORD}
    values = {key: _shortened({v for k, v in settings if k == key}, dropped[key]) for key in keys}

    def word(key: str, value: str) -> str:
        return values[key][value] if key in NAMING_KEYS else f"{keys[key]}={values[key][value]}"

    names = {}
    for entry in entries:
        shown = [key for key in entry.settings if not _is_replaced_deletion(key, entry)]
        in_order = sorted(shown, key=lambda key: key not in NAMING_KEYS)
        words = [word(key, entry.settings[key]) for key in in_order]
        is_named = entry.settings.keys() & NAMING_KEYS
        net = [] if is_named else [_default_name(entry.finished[0])]
        names[id(entry)] = entry.marked(" ".join(net + words))
    return names


def _is_replaced_deletion(key: str, entry: Entry) -> bool:
    """Whether an override only deletes a node that another replaces, as `~model.net` before `+model.net._target_`."""
    return key.startswith("~") and f"{key[1:]}._target_" in entry.jobs[0].settings


def _default_name(job: Job) -> str:
    """What a run is called if no setting of its own names it."""
    net = job.about("net") or job.folder.name
    replaces_net = job.settings.keys() & {"model", "model.net", NET_CLASS}
    return str(net if replaces_net else job.settings.get("experiment", net))


def _shortened(texts: set[str], dropped: str) -> dict[str, str]:
    short = {text: re.sub(dropped, "", text) for text in texts}
    counts = Counter(short.values())
    return {text: each if counts[each] == 1 else text for text, each in short.items()}


def _table(
    entries: Sequence[Entry],
    ranked_on: str,
    names: dict[int, str],
    wanted: Sequence[str],
    reference: str | None,
    unfinished: Sequence[Job],
) -> ResultsTable:
    jobs, best = [job for entry in entries for job in entry.finished], entries[0]
    available = [name.removeprefix("test/") for name in tested_metrics(jobs)]
    defined = [name for name in available if any(entry.scored(f"test/{name}") for entry in entries)]
    main = ranked_on.removeprefix("val/")
    main_first = sorted(defined, key=lambda name: name != main)
    metrics = [name for name in wanted if name in defined] if wanted else main_first
    shares = {job.folder: _read_shares(job) for job in jobs}
    baselines = dict.fromkeys(name for job in best.jobs for name in (job.scores or {}).get("beside", {}))
    methods = [(names[id(entry)], entry, OWN_METHOD) for entry in entries]
    methods += [(name, best, name) for name in baselines if name not in NOT_OF_THE_TEST]

    rows, compared = [], []
    for name, entry, method in methods:
        scored = {metric: _score(entry, method, metric, shares) for metric in metrics}
        scores = {metric: score for metric, (score, _) in scored.items() if score}
        if scores or method == OWN_METHOD:
            validation = entry.summary(ranked_on)[0] if method == OWN_METHOD else None
            rows.append(Row(name, method != OWN_METHOD, len(entry.finished), scores, validation=validation))
            compared.append(scored[metrics[0]][1] if metrics else None)
    place = next((number for number, row in enumerate(rows) if row.name == reference), 0)
    basis = compared[place]
    p_values = {
        number: paired_p(basis, each)
        for number, each in enumerate(compared)
        if number != place and basis and each and each.units == basis.units
    }
    for number, corrected in zip(p_values, holm(list(p_values.values())), strict=True):
        rows[number] = replace(rows[number], p_value=corrected)
    units = len(compared[0].units) if compared[0] else 0
    notes = _notes(jobs, units, unfinished)
    return ResultsTable(metrics, ranked_on, jobs[0].about("unit"), units, rows, notes, rows[place].name)


def _read_shares(job: Job) -> RunShares:
    shares: RunShares = defaultdict(dict)
    if (path := job.folder / SHARES).exists():
        names = [name.removeprefix("test/") for name in tested_metrics([job])]
        metrics = {column_name(name): name for name in names if name}
        for row in read_table(path, "method", "unit"):
            for column in metrics.keys() & {column for column, cell in row.cells.items() if cell}:
                cell = row.cells[column]
                try:
                    shares[row.cells["method"], metrics[column]][row.cells["unit"]] = float(cell)
                except ValueError:
                    raise row.error(f"{cell[:40]!r} is not a number. Evaluate the run again.") from None
    return shares


def _score(
    entry: Entry, method: str, metric: str, shares: dict[Path, RunShares]
) -> tuple[Score | None, Shares | None]:
    """A method's score and its shares, over the entry's runs in which the score is defined."""
    jobs, values = [], []
    for job in entry.finished:
        assert job.scores is not None
        own = method == OWN_METHOD
        value = job.scores.get(f"test/{metric}") if own else job.scores["beside"].get(method, {}).get(metric)
        if value is not None:
            jobs.append(job)
            values.append(value)
    if not jobs:
        return None, None
    runs, parts = [shares[job.folder].get((method, metric), {}) for job in jobs], fold_weights(jobs)
    mean, joined = fmean(values, parts), Shares.of_runs(runs, parts)
    if not all(runs) or len(joined.units) < 2 or not all(map(math.isfinite, joined.values)):
        return Score(mean), None
    least, most = BOUNDS.get(metric, (-math.inf, math.inf))
    low, high = interval(joined)
    return Score(mean, max(low, least), min(high, most)), joined


def _notes(jobs: Sequence[Job], units: int, unfinished: Sequence[Job]) -> list[str]:
    notes = []
    if unfinished:
        notes.append(
            f"{len(unfinished)} run(s) did not finish, such as {unfinished[0].folder.name}. "
            "A row that lacks a run ranks after the whole ones."
        )
    if any((job.scores or {}).get("demo") for job in jobs):
        notes.append("DEMO data: these scores show only that the code runs.")
    if any(job.about("debug") for job in jobs):
        notes.append("DEBUG runs: they trained or were scored on only a part of the data.")
    if not all(job.about("task") for job in jobs):
        notes.append(
            "Runs of shotlab 0.1 have no intervals. Evaluate their checkpoints again with train=false."
        )
    elif not units:
        notes.append("The test set is too small for intervals.")
    of_runs = (note[0].upper() + note[1:] for job in jobs for note in job.about("notes") or [])
    return notes + list(dict.fromkeys(of_runs))
