"""`shotlab report`: results tables as Markdown, LaTeX, CSV or a page."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.console import messages
from ...core.errors import ShotlabError
from ...core.files import Locations, as_paths, check_writable, write_csv, write_text
from ...core.pages import write_page
from .jobs import Job, find_jobs, tested_metrics
from .statistics import CONFIDENCE
from .tables import ResultsTable, Score, results_tables

SMALLEST_P = 0.001
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
)


@dataclass(frozen=True)
class RunsReport:
    """A table for each test set, and the folders of the runs that have no results."""

    tables: list[ResultsTable]
    unfinished: list[Path]


def report_runs(
    runs: Locations,
    out: Locations = (),
    metrics: Sequence[str] = (),
    rank_on: str | None = None,
    reference: str | None = None,
) -> RunsReport:
    """Compare runs with each other, with their baselines and with chance.

    Args:
        runs: folders of runs, of sweeps, or of any number of those.
        out: files to write: `.md`, `.tex`, `.csv` or `.html`.
        metrics: the test scores to show. Rows are compared in the first. By default all, the main one first.
        rank_on: the validation score that orders the rows. By default the one that ranks a sweep.
        reference: the name of the row with which the others are compared. By default the first.
    """
    files = as_paths(out)
    for file in files:
        if file.suffix.lower() not in WRITERS:
            raise ShotlabError(f"{file}: cannot write this kind of file. Use {', '.join(WRITERS)}.")
        check_writable(file.parent)
    jobs: dict[Path, Job] = {}
    for folder in as_paths(runs):
        if not (found := find_jobs(folder)):
            raise ShotlabError(f"{folder}: holds no run. Give the folder of a run or of a sweep.")
        jobs |= {job.folder.resolve(): job for job in found}
    if not tested_metrics(list(jobs.values())):
        raise ShotlabError("None of these runs has test scores yet. Let one finish.")
    shown = [metrics] if isinstance(metrics, str) else metrics
    tables = results_tables(list(jobs.values()), shown, rank_on, reference)
    if unfinished := [job for job in jobs.values() if job.scores is None]:
        messages.print(
            f"warning: {len(unfinished)} run(s) have not finished, such as {unfinished[0].folder}."
        )
    for file in files:
        write = WRITERS[file.suffix.lower()]
        write(file, tables, **({"unfinished": unfinished} if write is _write_html else {}))
    return RunsReport(tables, [job.folder for job in unfinished])


def caption(table: ResultsTable) -> str:
    sentences = [
        f"Test scores, as means over each row's seeds and then its folds. Rows are ranked on {table.ranked_on}."
    ]
    if table.units:
        first, _, rest = (table.unit or "").partition(" ")
        units = f"{first}s {rest}".strip()
        sentences.append(f"Brackets give {CONFIDENCE:.0%} bootstrap intervals over {table.units} {units}.")
        sentences.append(
            f"p is of a paired permutation test of {table.metrics[0]} against {table.reference}, "
            "with Holm's correction."
        )
    if any(row.baseline for row in table.rows):
        sentences.append("The baselines are those of the first row's runs.")
    return " ".join(sentences + table.notes)


def plain_cell(score: Score) -> str:
    return f"{score.value:.3f}" + ("" if score.low is None else f" [{score.low:.3f}, {score.high:.3f}]")


def cells(
    table: ResultsTable, text: Callable[[str], str] = str, cell: Callable[[Score], str] = plain_cell
) -> list[list[str]]:
    """The header, then a line for each row. `text` escapes what is not a score."""
    lines = [["method", "runs", *map(text, table.metrics), "p", text(table.ranked_on)]]
    for row in table.rows:
        scores = [cell(row.scores[metric]) if metric in row.scores else "" for metric in table.metrics]
        validation = "" if row.validation is None else cell(Score(row.validation))
        p = "" if row.p_value is None else f"{row.p_value:.3f}"
        if row.p_value is not None and row.p_value < SMALLEST_P:
            p = f"<{SMALLEST_P}"
        lines.append([text(row.name), str(row.runs), *scores, text(p), validation])
    return lines


def _write_markdown(path: Path, tables: list[ResultsTable]) -> None:
    def text(plain: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(plain.split()))

    parts = []
    for table in tables:
        header, *rows = cells(table, text)
        lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
        parts += ["".join(f"| {' | '.join(line)} |\n" for line in lines), f"{text(caption(table))}\n"]
    write_text(path, "\n".join(parts))


def _write_latex(path: Path, tables: list[ResultsTable]) -> None:
    def text(plain: str) -> str:
        return plain.translate(LATEX)

    def cell(score: Score) -> str:
        if score.low is None:
            return f"${score.value:.3f}$"
        interval = rf"\scriptsize$[{score.low:.3f}, {score.high:.3f}]$"
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}${score.value:.3f}$\\[-2pt]{interval}\end{{tabular}}"

    lines = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."]
    for table in tables:
        header, *rows = (" & ".join(line) + r" \\" for line in cells(table, text, cell))
        runs = sum(not row.baseline for row in table.rows)
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{text(caption(table))}}}", r"\medskip"]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        columns = "l" + "r" * (len(table.metrics) + 3)
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows[:runs]]
        lines += [r"\midrule", *rows[runs:]] if rows[runs:] else []
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
    write_text(path, "\n".join(lines) + "\n")


def _write_table(path: Path, tables: list[ResultsTable]) -> None:
    rows = []
    for number, table in enumerate(tables, 1):
        for row in table.rows:
            scores = {
                f"{metric}{end}": value
                for metric, score in row.scores.items()
                for end, value in (("", score.value), (" low", score.low), (" high", score.high))
            }
            labels = {"table": number, "method": row.name, "baseline": int(row.baseline), "runs": row.runs}
            ranking = {"ranked on": table.ranked_on, "validation": row.validation}
            findings = {"p": row.p_value, "notes": " ".join(table.notes)}
            rows.append(labels | scores | findings | ranking | {"reference": table.reference})
    write_csv(path, rows)


def _write_html(path: Path, tables: list[ResultsTable], unfinished: list[Job]) -> None:
    shown = [(table, cells(table), caption(table)) for table in tables]
    write_page(path, "training/results/templates/report.html", tables=shown, unfinished=unfinished)


WRITERS: dict[str, Callable[..., None]] = {
    ".md": _write_markdown,
    ".tex": _write_latex,
    ".csv": _write_table,
    ".html": _write_html,
}
