"""The one way to load a checkpoint: tensors only, a net from a fixed list, and every weight in place."""

import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..core.console import messages
from ..core.errors import ShotlabError, one_line
from .concept_nets import ConceptHead, ConceptSVMs
from .cue_net import CueNet
from .fingerprint_net import FingerprintNet
from .importance_net import ImportanceNet
from .lgss import LGSS
from .transition_net import TransitionNet
from .trn import TRN

FORMAT = 1

# A checkpoint names its net by key. An import path read from a file could run any code.
NETS: dict[str, Callable[..., nn.Module]] = {
    "lgss": LGSS,
    "scenes": CueNet,
    "shots": TransitionNet,
    "siamese": FingerprintNet,
    "trn": TRN,
    "importance": ImportanceNet,
    "concept_svms": ConceptSVMs,
    "concept_head": ConceptHead,
}


@dataclass(frozen=True)
class Card:
    """What a checkpoint says of itself, under the key `shotlab`.

    Attributes:
        net: `name`, a key of `NETS`, and that net's arguments.
        extractor: the settings that made the training features, if shotlab made them.
        demo: whether it was trained on generated demo data.
    """

    task: str
    net: dict[str, Any]
    extractor: dict[str, Any] | None = None
    demo: bool = False
    format: int = FORMAT

    def video_extractor(self, path: Path, remedy: str) -> dict[str, Any]:
        """`extractor`, without which the net in the checkpoint at `path` cannot be applied to a video."""
        if not isinstance(self.extractor, dict) or "backbone" not in self.extractor:
            cause = "was trained on features that shotlab did not make, so it cannot read a video"
            raise ShotlabError(f"{path}: {cause}. {remedy}")
        return self.extractor


def build_net(settings: Mapping[str, Any]) -> nn.Module:
    """Make the net that `Card.net` describes, with fresh weights."""
    arguments = dict(settings)
    name = arguments.pop("name", None)
    if name not in NETS:
        raise ShotlabError(f"There is no net called {name!r}. Choose from {', '.join(NETS)}.")
    try:
        return NETS[name](**arguments)
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        raise ShotlabError(
            f"The net {name} cannot be built: {one_line(error)}. Check its settings."
        ) from None


def load_net(path: Path, task: str, warn_of_demo: bool = True) -> tuple[nn.Module, Card]:
    """Rebuild a net, in evaluation mode on the CPU, from its checkpoint alone."""
    card, weights = _read(path)
    if card.task != task:
        raise ShotlabError(f"{path}: this checkpoint is for {card.task}. Pass one that is for {task}.")
    try:
        with torch.device("meta"):  # settings that ask for a huge net allocate nothing
            net = build_net(card.net)
        net.load_state_dict(weights, strict=True, assign=True)
    except (ShotlabError, RuntimeError) as error:
        cause = one_line(error)[:300]
        raise ShotlabError(f"{path}: the weights do not fit the net. {cause} Train it again.") from None
    if card.demo and warn_of_demo:
        messages.print(f"warning: {path} was trained on demo data. Its results show only that the code runs.")
    return net.eval(), card


def _read(path: Path) -> tuple[Card, dict[str, Tensor]]:
    if not path.is_file():
        raise ShotlabError(f"{path}: no such checkpoint. A run keeps one in checkpoints/best.ckpt.")
    try:
        with zipfile.ZipFile(path) as archive:  # torch compresses nothing, so it cannot unpack to more
            if sum(member.file_size for member in archive.infolist()) > path.stat().st_size:
                raise zipfile.BadZipFile
            if archive.testzip():  # torch checks no checksum, and would load damaged weights
                raise zipfile.BadZipFile
        content = torch.load(path, map_location="cpu", weights_only=True)
        version = int(content["shotlab"]["format"])
        if version <= FORMAT:
            weights = {name.removeprefix("net."): value for name, value in content["state_dict"].items()}
            return Card(**content["shotlab"]), weights
    except (PermissionError, MemoryError):
        raise
    except Exception:  # a damaged archive or pickle can raise nearly anything
        raise ShotlabError(
            f"{path}: not a shotlab checkpoint, or a damaged one. Pass checkpoints/best.ckpt of a run."
        ) from None
    raise ShotlabError(f"{path}: checkpoint format {version} is newer than this shotlab. Upgrade shotlab.")
