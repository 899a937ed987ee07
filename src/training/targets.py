"""The objects that a config names: making them, and which of them a saved run may name."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS, instantiate
from lightning import Callback, LightningDataModule, Trainer
from torch import nn, optim

from ..core.errors import ShotlabError
from ..core.imports import import_named, import_path
from ..datamodules.augmentation import CropAndLight
from ..nets.registry import find_net

TRUSTED_NAME = re.compile(r"(shotlab|lightning|torch\.nn|torch\.optim|torchmetrics)(\.[A-Za-z]\w*)+")
TRUSTED_KINDS = (
    nn.Module,
    optim.Optimizer,
    optim.lr_scheduler.LRScheduler,
    Callback,
    LightningDataModule,
    Trainer,
    CropAndLight,
)


def build(node: Any, **arguments: Any) -> Any:
    """Call the node's `_target_` with plain lists and dicts. Users write the config, so it may name any class."""
    return instantiate(
        node, _convert_="all", _execution_whitelist_=UNSAFE_DISABLE_EXECUTION_CHECKS, **arguments
    )


def targets_in(node: object) -> Iterator[str]:
    """Every `_target_` in a plain config, at any depth."""
    if isinstance(node, Mapping) and "_target_" in node:
        yield str(node["_target_"])
    if isinstance(node, Mapping | list):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from targets_in(child)


def is_trusted(target: str) -> bool:
    """Whether someone else's run may name this: a part of a training from our libraries, or an installed net."""
    with suppress(ShotlabError):
        if not TRUSTED_NAME.fullmatch(target):
            return import_path(find_net(target)) == target
        return isinstance(kind := import_named(target), type) and issubclass(kind, TRUSTED_KINDS)
    return False
