"""The end of a run: predictions for unlabelled data, and the results that are saved and printed."""

import math
from itertools import zip_longest
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer

from ..core.console import messages, print_table
from ..core.files import write_csv
from ..lightning_modules.base import Task
from ..lightning_modules.collectives import from_all_ranks
from ..nets.registry import short_name
from .assemble import Assembled
from .evaluators.base import table_of
from .evaluators.outcome import Outcome
from .runs import run_folder
from .runs.layout import PREDICTIONS


def write_predictions(trainer: Trainer, model: Task, given: dict[str, Any], folder: Path) -> None:
    def rows_of(batch: Any) -> list[dict[str, object]]:
        columns = {name: each.tolist() if torch.is_tensor(each) else each for name, each in batch.items()}
        return table_of(**columns)

    batches = trainer.predict(model, return_predictions=True, **given) or []
    by_rank = from_all_ranks(list(map(rows_of, batches)))
    if trainer.is_global_zero:
        rows = [row for turn in zip_longest(*by_rank, fillvalue=[]) for batch in turn for row in batch]
        write_csv(folder / PREDICTIONS / "predictions.csv", rows)


def report_results(
    trainer: Trainer, folder: Path, parts: Assembled, scores: dict[str, float], outcome: Outcome
) -> None:
    name, demo = short_name(parts.model.card.net["name"]), parts.spec.demo or parts.model.card.demo
    limits = trainer.limit_val_batches, trainer.limit_test_batches
    # To Lightning 1.0 is all, and 1 is one batch.
    is_limited = any(isinstance(limit, int) or limit < 1 for limit in limits if limit)
    debug = is_limited or bool(getattr(trainer, "overfit_batches", 0))
    notes = [*parts.spec.notes, *filter(None, [parts.spec.caption])]
    about = {"task": parts.model.task, "net": name, "debug": debug, "notes": notes}
    run_folder.finish(folder, scores, outcome, demo, about)
    if (evaluation := outcome.evaluation) and evaluation.shown:
        print_table(evaluation.tables[evaluation.shown])
    tested = {key.removeprefix("test/"): value for key, value in scores.items() if key.startswith("test/")}
    if tested:
        title = "Test scores of a DEBUG run" if debug else "Test scores"
        if demo:
            title += " on DEMO data"
        if demo or debug:
            title += ": they show only that the code runs"
        rows = [
            {"method": method} | {key: value for key, value in values.items() if not math.isnan(value)}
            for method, values in {name: tested, **outcome.baselines}.items()
        ]
        print_table(rows, f"{title}\nNote: {parts.spec.caption}" if parts.spec.caption else title)
    messages.print(f"Checkpoints, predictions and pictures are in {folder}")
