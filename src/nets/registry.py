"""Which classes a checkpoint may name: shotlab's nets, installed ones, and those that the user has named.

A name in a checkpoint is only ever compared. Importing it could run any code.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import entry_points
from typing import Any

from torch import nn

from ..core.errors import ShotlabError, one_line
from ..core.imports import import_named, import_path
from .concept_nets import ConceptHead, ConceptSVMs
from .cue_net import CueNet
from .fingerprint_net import FingerprintNet
from .importance_net import ImportanceNet
from .lgss import LGSS
from .motion_trn import MotionTRN
from .transition_net import TransitionNet
from .trn import TRN

Maker = Callable[..., Any]

ENTRY_POINTS = "shotlab.nets"
FROM_DATA = ("shapes", "classes", "concepts", "data")  # a net gets those of these that it takes
NETS: dict[str, Maker] = {
    "lgss": LGSS,
    "scenes": CueNet,
    "shots": TransitionNet,
    "siamese": FingerprintNet,
    "trn": TRN,
    "motion_trn": MotionTRN,
    "importance": ImportanceNet,
    "concept_svms": ConceptSVMs,
    "concept_head": ConceptHead,
}
_named: dict[str, Maker] = {}


def register_net(net: str | Maker) -> Maker:
    """Let this process load checkpoints of a net of your own. Give its class, or the class's import path."""
    kind: Maker = import_named(net) if isinstance(net, str) else net
    if not hasattr(kind, "__qualname__"):
        raise ShotlabError(f"{net} is no class. Name one, as in my_package.MyNet.")
    _named[import_path(kind)] = kind
    return kind


def name_of(kind: Maker) -> str:
    """The name by which a checkpoint refers to a net's class."""
    return next((name for name, known in NETS.items() if known is kind), import_path(kind))


def short_name(name: str) -> str:
    """A net's name without its package, as tables show it."""
    return name.rpartition(".")[2]


def find_net(name: str) -> Maker:
    if known := NETS.get(name) or _named.get(name):
        return known
    for entry in entry_points(group=ENTRY_POINTS):
        if entry.name == name or entry.module.partition(".")[0] == name.partition(".")[0]:
            kind = register_net(entry.value)
            if name in (entry.name, import_path(kind)):
                return kind
    layer = getattr(nn, short_name(name), None)
    if isinstance(layer, type) and import_path(layer) == name:
        return layer
    moved = [kind for path, kind in _named.items() if short_name(path) == short_name(name)]
    if len(moved) == 1:
        return moved[0]
    raise ShotlabError(
        f"There is no net called {name[:200]!r}. Ours are {', '.join(NETS)}. For another, install its package, "
        "or name its class with --net or shotlab.register_net if you trust that code."
    )


def describe_net(config: Mapping[str, Any]) -> dict[str, Any]:
    """A net's config as a checkpoint keeps it. Its `_target_`s, which the user wrote, become registered names."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {k: name_of(register_net(v)) if k == "_target_" else plain(v) for k, v in value.items()}
        return [plain(each) for each in value] if isinstance(value, list | tuple) else value

    settings: dict[str, Any] = plain(config)
    settings.pop("_partial_", None)
    if "_target_" not in settings:
        raise ShotlabError("model.net has no _target_. Give the net's class, as in my_package.MyNet.")
    name = settings.pop("_target_")
    return settings | {"name": name}


def build_net(settings: Mapping[str, Any]) -> nn.Module:
    """Make the net that `describe_net` described, with fresh weights."""
    arguments = dict(settings)
    kind = find_net(name := arguments.pop("name"))
    unwanted = set(FROM_DATA) - inspect.signature(kind).parameters.keys()
    try:
        net = kind(**{key: _build_part(value) for key, value in arguments.items() if key not in unwanted})
    except (AssertionError, TypeError, ValueError, KeyError, RuntimeError) as error:
        raise ShotlabError(
            f"The net {name} cannot be built: {one_line(error)}. Check its settings."
        ) from None
    if not isinstance(net, nn.Module):
        raise ShotlabError(f"{name} is no torch.nn.Module. Give a net's class.")
    return net


def _build_part(value: Any) -> Any:
    if isinstance(value, list):
        return [_build_part(each) for each in value]
    if not isinstance(value, dict):
        return value
    arguments = {key: _build_part(each) for key, each in value.items()}
    if "_target_" not in arguments:
        return arguments
    kind = find_net(arguments.pop("_target_"))
    return partial(kind, **arguments) if arguments.pop("_partial_", False) else kind(**arguments)
