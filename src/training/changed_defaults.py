"""Defaults that have changed since a release. A run that was made with the earlier one keeps it."""

from collections.abc import Collection
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from .layout import CONFIG, METRICS

# By setting: what 0.1 did, and today's default. A run whose config lacks the setting did the former.
CHANGED_DEFAULTS: dict[str, tuple[object, object]] = {
    "datamodule.cut_bars": (False, True),
    "datamodule.features": ("context", "content"),
    "datamodule.shortest_s": (2, 0),
    "model.costs": ([0.01, 0.1, 1, 10, 100, 1000], [float(f"1e{power}") for power in range(-8, 9)]),
}
# The SVMs no longer log this score. So it is kept only by a finished run, which is then left as it is.
WHEN_FINISHED: dict[str, tuple[object, object]] = {"monitor.metric": ("val/accuracy", "val/F1")}


def keep_earlier_defaults(config: DictConfig, folder: Path, overrides: Collection[str]) -> None:
    """For a run that is resumed in `folder`, or whose checkpoint is evaluated or continued."""
    run = Path(config.ckpt_path).parent.parent if config.ckpt_path else folder
    if not (config.resume or config.ckpt_path) or not (run / CONFIG).is_file():
        return
    earlier = OmegaConf.load(run / CONFIG)
    is_finished = not config.ckpt_path and (run / METRICS).is_file()
    for key, (then, now) in (CHANGED_DEFAULTS | (WHEN_FINISHED if is_finished else {})).items():
        had_earlier_default = OmegaConf.select(earlier, key, default=then) == then
        if had_earlier_default and key not in overrides and OmegaConf.select(config, key) == now:
            OmegaConf.update(config, key, then)
            messages.print(f"Keeping {key}={then}, with which {run} was made.")
