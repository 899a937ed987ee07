"""Defaults that have changed since a release. A run that was made with the earlier one keeps it."""

from collections.abc import Collection
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from ..nets.checkpoint import Checkpoint, read_checkpoint
from .layout import CONFIG, METRICS
from .settings import Settings
from .starting_weights import RECIPE

Changes = dict[str, tuple[object, object]]

# By setting: what 0.1 did, and today's default. A run whose config lacks the setting did the former.
CHANGED_DEFAULTS: Changes = {
    "datamodule.cut_bars": (False, True),
    "datamodule.features": ("context", "content"),
    "datamodule.shortest_s": (2, 0),
    "model.costs": ([0.01, 0.1, 1, 10, 100, 1000], [float(f"1e{power}") for power in range(-8, 9)]),
}
# The SVMs no longer log this score. So it is kept only by a finished run, which is then left as it is.
WHEN_FINISHED: Changes = {"monitor.metric": ("val/accuracy", "val/F1")}

# The settings that clip classifiers have gained since 0.2, with what 0.2 did.
ADDED_FOR_CLIPS: Settings = {
    "datamodule.small_proxy": True,
    "datamodule.balance": False,
    "datamodule.views": 1,
    "datamodule.frame_order": "forward",
    "model.balance": False,
    "model.label_smoothing": 0,
}
CHANGED_FOR_CLIPS: Changes = {
    "datamodule.split_by": ("video", "group"),
    "datamodule.groups_file": (None, "groups.csv"),
    "datamodule.folds": (4, None),
    "datamodule.frames": (30, 16),
    "datamodule.grid": (None, 5),
    "datamodule.thumbnail": (None, 64),
    "datamodule.small_proxy": (True, False),
    "datamodule.balance": (False, True),
    "datamodule.augment": (False, None),
    "model.net._target_": ("shotlab.nets.trn.TRN", "shotlab.nets.motion_trn.MotionTRN"),
    "model.net.hidden": (256, 128),
    "model.net.dropout": (0.6, 0.3),
    "model.backbone_lr": (None, 1e-4),
    "model.label_smoothing": (0, 0.1),
    "model.optimizer.lr": (2e-4, 1e-3),
}
CLIPS_CHANGED_IN = 3  # a checkpoint's format


def keep_earlier_defaults(config: DictConfig, folder: Path, overrides: Collection[str]) -> None:
    """For a run that is resumed in `folder`, or whose checkpoint is evaluated or continued."""
    if not (config.resume or config.ckpt_path):
        return
    run = Path(config.ckpt_path).parent.parent if config.ckpt_path else folder
    is_finished = not config.ckpt_path and (run / METRICS).is_file()
    changes = CHANGED_FOR_CLIPS if _has(config, "model.fine_tune") else {}
    if (run / CONFIG).is_file():
        earlier = OmegaConf.load(run / CONFIG)
        changes = changes | CHANGED_DEFAULTS | (WHEN_FINISHED if is_finished else {})
    elif config.ckpt_path and changes:  # it has left its folder
        checkpoint = read_checkpoint(run := Path(config.ckpt_path))
        earlier = _settings_in(checkpoint)
        changes = changes if checkpoint.card.format < CLIPS_CHANGED_IN else {}
    else:
        return
    kept = []
    for key, (then, now) in changes.items():
        had_earlier_default = OmegaConf.select(earlier, key, default=then) == then
        has_default = _has(config, key) and OmegaConf.select(config, key) == now
        if had_earlier_default and has_default and key not in overrides:
            OmegaConf.update(config, key, then)
            kept.append(f"{key}={'null' if then is None else then}")
    if kept:
        messages.print(f"Keeping {', '.join(kept)}, with which {run} was made.")


def _settings_in(checkpoint: Checkpoint) -> DictConfig:
    """As much of its run's config as a checkpoint holds."""
    config = OmegaConf.create({"model": {"net": checkpoint.card.net}})
    for key, value in checkpoint.content.get(RECIPE, {}).items():
        OmegaConf.update(config, key, value)
    return config


def _has(config: DictConfig, key: str) -> bool:
    absent = object()
    return OmegaConf.select(config, key, default=absent) is not absent
