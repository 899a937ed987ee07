"""What a run keeps on disk."""

import itertools
import math
import platform
import subprocess
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np
from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import atomic, read_json, write_csv, write_json, write_text
from ..lightning_modules.base import Report

CONFIG, METRICS, PROVENANCE = "config.yaml", "metrics.json", "provenance.json"
CHECKPOINTS, LOGS, RESULTS = "checkpoints", "logs", "test"
LIBRARIES = ("shotlab", "torch", "lightning", "torchmetrics", "hydra-core", "numpy")
# Settings that change how a run is carried out or watched, and not what it learns.
FREE_ON_RESUME = (
    "resume",
    "ckpt_path",
    "train",
    "logger",
    "trainer",
    "callbacks",
    "search",
    "datamodule.num_workers",
)


def begin(folder: Path, config: DictConfig) -> None:
    """Record a run's settings. What an earlier run left here is set aside, unless this continues it."""
    if (folder / CONFIG).exists():
        if config.resume:
            _check_same(folder, config)
            if (folder / METRICS).exists():
                _set_aside(folder, (METRICS, RESULTS))
        elif config.ckpt_path and Path(config.ckpt_path).resolve().parent == folder.resolve() / CHECKPOINTS:
            _set_aside(folder, (CONFIG, METRICS, PROVENANCE, RESULTS))
        else:
            _set_aside(folder, (CONFIG, METRICS, PROVENANCE, RESULTS, CHECKPOINTS, LOGS))
    write_text(folder / CONFIG, OmegaConf.to_yaml(config))
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    write_json(folder / PROVENANCE, {"commit": _commit(), "versions": versions})


def _check_same(folder: Path, config: DictConfig) -> None:
    earlier, now = (
        dict(_leaves(OmegaConf.to_container(each))) for each in (OmegaConf.load(folder / CONFIG), config)
    )
    for key in earlier | now:
        if not key.startswith(FREE_ON_RESUME) and earlier.get(key) != now.get(key):
            raise ShotlabError(f"{folder}: holds a run with {key}={earlier.get(key)}. Choose a new folder.")


def _leaves(node: object, key: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(node, dict):
        for name, child in node.items():
            yield from _leaves(child, f"{key}.{name}".lstrip("."))
    else:
        yield key, node


def is_finished(folder: Path, config: DictConfig) -> bool:
    """Whether the folder holds the results of just this run, with as many epochs."""
    if not (folder / METRICS).exists():
        return False
    _check_same(folder, config)
    return bool(
        OmegaConf.select(OmegaConf.load(folder / CONFIG), "trainer.max_epochs") == config.trainer.max_epochs
    )


def _set_aside(folder: Path, names: tuple[str, ...]) -> None:
    aside = next(path for n in itertools.count(1) if not (path := folder / f"earlier-{n}").exists())
    aside.mkdir()
    for name in names:
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    messages.print(f"The earlier run in this folder is now in {aside}.")


def _commit() -> str | None:
    """The commit of shotlab's own checkout, marked if it has changes. An installed copy has none."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
    except FileNotFoundError:
        return None


def finish(folder: Path, scores: dict[str, float], report: Report, demo: bool) -> None:
    """Save the results. `metrics.json` comes last, and marks the run as finished."""
    for name, rows in report.tables.items():
        write_csv(folder / RESULTS / f"{name}.csv", rows)
    for name, figure in report.figures.items():
        with atomic(folder / RESULTS / f"{name}.png") as scratch:
            figure.savefig(scratch, dpi=110)
    for name, arrays in report.arrays.items():
        with atomic(folder / RESULTS / f"{name}.npz") as scratch:
            np.savez(scratch, **arrays)
    baselines = {method: _for_json(values) for method, values in report.baselines.items()}
    write_json(folder / METRICS, _for_json(scores) | {"demo": demo, "beside": baselines})


def _for_json(scores: dict[str, float]) -> dict[str, object]:
    return {name: None if math.isnan(value) else value for name, value in scores.items()}


def monitored_score(folder: Path, metric: str) -> float:
    score = read_json(folder / METRICS).get(metric)
    return math.nan if score is None else float(score)
