"""The names in a run's folder and in a sweep's, and whether a folder's files of those names are ours."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ...core.errors import ShotlabError
from ...core.files import read_json, read_lines

RUN_FORMAT = 2  # of a run folder. Format 1 states none, and has no digests, `about` or shares.

CONFIG, METRICS, PROVENANCE = "config.yaml", "metrics.json", "provenance.json"
CHECKPOINTS, LOGS, RESULTS, PREDICTIONS = "checkpoints", "logs", "test", "predict"
BEST, LAST = "best.ckpt", "last.ckpt"
RUN_NAMES = (CONFIG, METRICS, RESULTS, PREDICTIONS, CHECKPOINTS, LOGS, PROVENANCE)
SHARES, OWN_METHOD = "test/shares.csv", "net"

JOB, FAILURE = "job.json", "error.txt"
SWEEP_CONFIG, TRIALS, LEADERBOARD = "multirun.yaml", "trials", "leaderboard"
SWEEP_NAMES = (SWEEP_CONFIG, TRIALS, f"{LEADERBOARD}.csv", f"{LEADERBOARD}.html")


def last_checkpoint(folder: Path) -> Path:
    return folder / CHECKPOINTS / LAST


def read_provenance(folder: Path) -> dict[str, Any] | None:
    """A run's provenance.json, or None if the folder holds no run of shotlab's."""
    try:
        provenance = read_json(folder / PROVENANCE)
    except ShotlabError:
        return None
    if not isinstance(provenance.get("versions"), dict) or "shotlab" not in provenance["versions"]:
        return None
    if provenance.get("format", 1) not in range(1, RUN_FORMAT + 1):
        raise ShotlabError(f"{folder}: its format is newer than this shotlab. Upgrade shotlab.")
    return provenance


def read_config(folder: Path) -> dict[str, Any]:
    """The resolved config that a run saved."""
    try:
        config: dict[str, Any] = yaml.safe_load("\n".join(read_lines(folder / CONFIG)))
        if config["monitor"]["metric"] and all(config[part]["_target_"] for part in ("datamodule", "model")):
            return config
    except KeyError, TypeError, yaml.YAMLError:
        pass
    raise ShotlabError(f"{folder / CONFIG}: is not the config that its run wrote. Restore it.")


def check_run_folder(folder: Path) -> None:
    """Refuse a folder in which a run would replace or move a file that no run wrote."""
    if read_provenance(folder) is None:
        _check_absent(folder, RUN_NAMES, "hydra.run.dir")


def check_job_folder(folder: Path) -> None:
    with suppress(ShotlabError):
        if read_json(folder / JOB).keys() >= {"settings", "metric", "mode"}:
            return
    _check_absent(folder, (JOB, FAILURE), "hydra.sweep.subdir")


def check_sweep_folder(folder: Path) -> None:
    with suppress(ShotlabError):
        if any("shotlab.conf" in line for line in read_lines(folder / SWEEP_CONFIG)):
            return
    _check_absent(folder, SWEEP_NAMES, "hydra.sweep.dir")


def _check_absent(folder: Path, names: Sequence[str], setting: str) -> None:
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise ShotlabError(
            f"{folder}: holds {', '.join(taken)}, which shotlab did not write and would replace. "
            f"Give {setting} a folder of its own."
        )
