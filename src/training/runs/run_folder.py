"""Starting a run in a folder that may hold an earlier one, and saving its results there."""

import itertools
import math
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

import numpy as np
from omegaconf import DictConfig, OmegaConf

from ...core.console import messages
from ...core.errors import ShotlabError
from ...core.files import atomic, read_json, write_csv, write_json, write_text
from ...nets.checkpoint import read_checkpoint
from ..evaluators.outcome import Outcome
from .layout import (
    BEST,
    CHECKPOINTS,
    CONFIG,
    LOGS,
    METRICS,
    PREDICTIONS,
    PROVENANCE,
    RESULTS,
    RUN_NAMES,
    SHARES,
    last_checkpoint,
    read_provenance,
)
from .provenance import Provenance, now
from .saved_configs import saved_config
from .settings import LENGTH, RUNTIME_ONLY_KEYS, Settings, first_difference, flat, within, without
from .starting_weights import epochs_done

CHANGES = {
    "data": "Its data or labels have",
    "code": "Its code has",
    "weights": "The checkpoint that it started from has",
}
OF_A_START = ("train", "ckpt_path")  # a run that began from a checkpoint is resumed without naming it again


class Start(Enum):
    FRESH = auto()
    CONTINUE = auto()
    FINISHED = auto()


def checkpoints_to_resume(folder: Path, config: DictConfig, start: Start) -> list[Path]:
    """The last checkpoint and then the best, of a training that goes on in its folder."""
    last = last_checkpoint(folder)
    is_resumed = config.train and start is not Start.FRESH and last.exists()
    return [path for path in (last, last.with_name(BEST)) if is_resumed and path.exists()]


def how_to_start(folder: Path, config: DictConfig, provenance: Provenance, in_sweep: bool) -> Start:
    """Decide how a run starts. With `resume`, an earlier one goes on if it had the same settings, data and code."""
    if config.init_from and _is_inside(config.init_from, folder):
        raise ShotlabError(
            f"{config.init_from}: would be moved aside by a run in its own folder. Choose a new one."
        )
    recorded = read_provenance(folder)
    if not config.resume or recorded is None or not (folder / CONFIG).exists():
        return Start.FRESH
    earlier, current = (flat(OmegaConf.to_container(each)) for each in (saved_config(folder), config))
    if "format" not in recorded:
        messages.print(
            f"warning: {folder} has no record of its data and code. They are taken to be the same."
        )
    if key := _changed_setting(folder, earlier, current):
        if not in_sweep:
            raise ShotlabError(
                f"{folder}: holds a run with {key}={earlier.get(key)}. Give that, or a new folder."
            )
        messages.print(f"{folder} was run with {key}={earlier.get(key)}, so it starts afresh.")
        return Start.FRESH
    starts_from_own = config.ckpt_path and _is_inside(config.ckpt_path, folder)
    own_weights = f"weights {config.ckpt_path}" if starts_from_own else None
    for key, value in provenance.digests.items():
        kind = key.split()[0]
        if kind in CHANGES and key != own_weights and recorded.get("digests", {}).get(key, value) != value:
            messages.print(f"{CHANGES[kind]} changed, so {folder} starts afresh.")
            return Start.FRESH
    as_long = within(earlier, *LENGTH) == within(current, *LENGTH)
    return Start.FINISHED if as_long and (folder / METRICS).exists() else Start.CONTINUE


def _changed_setting(folder: Path, earlier: Settings, current: Settings) -> str | None:
    named_again = "ckpt_path" in current and not _is_inside(current["ckpt_path"], folder)
    free = *RUNTIME_ONLY_KEYS, *LENGTH, *(() if named_again else OF_A_START)
    if key := first_difference(without(earlier, *free), without(current, *free)):
        return key
    epochs, last = current.get("trainer.max_epochs", -1), last_checkpoint(folder)
    is_shortened = 0 <= epochs < earlier.get("trainer.max_epochs", math.inf)
    is_past_it = is_shortened and last.exists() and epochs_done(read_checkpoint(last)) > epochs
    return "trainer.max_epochs" if is_past_it else None


def _is_inside(path: str, folder: Path) -> bool:
    return Path(path).resolve().parent == folder.resolve() / CHECKPOINTS


def note_still_valid(folder: Path) -> None:
    """Record that a run was checked just now. A leaderboard takes the data and code checked last as current."""
    recorded = read_provenance(folder)
    if recorded and "checked" in recorded:
        write_json(folder / PROVENANCE, recorded | {"checked": now()})


def begin(folder: Path, config: DictConfig, provenance: Provenance, start: Start) -> None:
    """Record a run's settings. What an earlier run left here is set aside, unless this continues it."""
    if start is not Start.FRESH:
        if (folder / METRICS).exists():
            _set_aside(folder, [METRICS, RESULTS, PREDICTIONS], copied=[CHECKPOINTS, CONFIG, PROVENANCE])
    elif config.ckpt_path and _is_inside(config.ckpt_path, folder):
        _set_aside(folder, [name for name in RUN_NAMES if name not in (CHECKPOINTS, LOGS)], [CHECKPOINTS])
    else:
        _set_aside(folder, RUN_NAMES)
    provenance.write(folder)  # first, since it marks the other files as ours
    write_text(folder / CONFIG, OmegaConf.to_yaml(config))


def _set_aside(folder: Path, moved: Sequence[str], copied: Sequence[str] = ()) -> None:
    if not (present := [name for name in moved if (folder / name).exists()]):
        return
    aside = next(path for n in itertools.count(1) if not (path := folder / f"earlier-{n}").exists())
    aside.mkdir()
    for path in (folder / name for name in copied if (folder / name).exists()):
        path.copy_into(aside)
    for name in present:
        (folder / name).rename(aside / name)
    messages.print(f"The earlier run in this folder is now in {aside}.")


def finish(
    folder: Path, scores: dict[str, float], outcome: Outcome, demo: bool, about: dict[str, object]
) -> None:
    """Save the results. `metrics.json` comes last, and marks the run as finished."""
    if evaluation := outcome.evaluation:
        for name, rows in evaluation.tables.items():
            write_csv(folder / RESULTS / f"{name}.csv", rows)
        for name, figure in evaluation.figures.items():
            with atomic(folder / RESULTS / f"{name}.png") as scratch:
                figure.savefig(scratch, dpi=110)
        for name, arrays in evaluation.arrays.items():
            with atomic(folder / RESULTS / f"{name}.npz") as scratch:
                np.savez(scratch, **arrays)
    if outcome.shares:
        write_csv(folder / SHARES, outcome.shares)
    baselines = {method: _for_json(values) for method, values in outcome.baselines.items()}
    about = about | {"unit": outcome.unit, "test_set": outcome.test_set}
    write_json(folder / METRICS, _for_json(scores) | {"demo": demo, "beside": baselines, "about": about})


def _for_json(scores: dict[str, float]) -> dict[str, object]:
    return {name: value if math.isfinite(value) else None for name, value in scores.items()}


def monitored_score(folder: Path, metric: str) -> float:
    score = read_json(folder / METRICS).get(metric)
    return math.nan if score is None else float(score)
