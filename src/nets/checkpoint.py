"""The one way to load a checkpoint: tensors only, a net that is known here, and every weight in place."""

import zipfile
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..core.console import messages
from ..core.errors import ShotlabError, one_line
from ..core.imports import import_path
from .registry import NETS, build_net

# Format 1 has no `classes` or `seen`, and each format has other entries of `calibration`.
CHECKPOINT_FORMAT = 3
NET_PREFIX = "net."


@dataclass(frozen=True)
class Card:
    """What a checkpoint says of itself, under the key `shotlab`.

    Attributes:
        net: `name`, for `registry.find_net`, and that net's arguments.
        extractor: the settings that made the training features, if shotlab made them.
        demo: whether it was trained on generated demo data.
        classes: the names of what it predicts, where the task has any.
        seen: digests of the films or videos that it was trained or validated on.
        calibration: what its task measured on the validation data, for applying the net.
    """

    task: str
    net: dict[str, Any]
    extractor: dict[str, Any] | None = None
    demo: bool = False
    classes: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    calibration: dict[str, Any] = field(default_factory=dict)
    format: int = CHECKPOINT_FORMAT

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        own = {each.name: record[each.name] for each in fields(cls) if each.name in record}
        return cls(**own, calibration={key: value for key, value in record.items() if key not in own})

    def record(self) -> dict[str, Any]:
        """The card as a checkpoint holds it, with the calibration's entries among its own."""
        record = asdict(self)
        return {**record.pop("calibration"), **record}

    def class_name(self, number: int) -> str:
        return self.classes[number] if self.classes else f"class {number}"

    def check_net(self, net: nn.Module, base: type[nn.Module]) -> None:
        if not isinstance(net, base):
            raise ShotlabError(
                f"A net for {self.task} must subclass {import_path(base)}. {self.net['name']} does not."
            )

    def video_extractor(self, path: Path, remedy: str) -> dict[str, Any]:
        """The extractor's record, without which the checkpoint at `path` cannot be applied to a video."""
        if not isinstance(self.extractor, dict) or "backbone" not in self.extractor:
            cause = "was trained on features that shotlab did not make, so it cannot read a video"
            raise ShotlabError(f"{path}: {cause}. {remedy}")
        return self.extractor


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint that has been read. `weights` are the net's; `content` is all of it, with Lightning's entries."""

    path: Path
    card: Card
    weights: dict[str, Tensor]
    content: dict[str, Any]

    def check_task(self, *tasks: str) -> None:
        if self.card.task not in tasks:
            raise ShotlabError(
                f"{self.path}: this checkpoint is for {self.card.task}. Pass one that is for {' or '.join(tasks)}."
            )

    def build_net(self) -> nn.Module:
        """The net with its weights, on the CPU."""
        # On the meta device, settings that ask for a huge net allocate nothing. An outside net may hold
        # tensors that are not among its weights, and those would stay empty.
        ours = self.card.net["name"] in NETS
        try:
            with torch.device("meta") if ours else nullcontext():
                net = build_net(self.card.net)
            net.load_state_dict(self.weights, strict=True, assign=ours)
        except ShotlabError as error:
            raise ShotlabError(f"{self.path}: {error}") from None
        except RuntimeError as error:
            raise ShotlabError(
                f"{self.path}: the weights do not fit the net. {one_line(error)[:300]} "
                "Use the code that it was trained with, or train it again."
            ) from None
        return net


def load_net(path: Path, *tasks: str, warn_of_demo: bool = True) -> tuple[nn.Module, Card]:
    """Rebuild a net for one of `tasks`, in evaluation mode, from its checkpoint alone."""
    checkpoint = read_checkpoint(path)
    checkpoint.check_task(*tasks)
    net = checkpoint.build_net().eval()
    if checkpoint.card.demo and warn_of_demo:
        messages.print(f"warning: {path} was trained on demo data. Its results show only that the code runs.")
    return net, checkpoint.card


def read_checkpoint(path: Path) -> Checkpoint:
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
        if version <= CHECKPOINT_FORMAT:
            card = Card.from_record(content["shotlab"])
            if not isinstance(card.net["name"], str):
                raise TypeError
            weights = {
                name.removeprefix(NET_PREFIX): value
                for name, value in content["state_dict"].items()
                if name.startswith(NET_PREFIX)
            }
            return Checkpoint(path, card, weights, content)
    except PermissionError, MemoryError:
        raise
    except Exception:  # a damaged archive or pickle can raise nearly anything
        raise ShotlabError(
            f"{path}: not a shotlab checkpoint, or a damaged one. Pass checkpoints/best.ckpt of a run."
        ) from None
    raise ShotlabError(f"{path}: checkpoint format {version} is newer than this shotlab. Upgrade shotlab.")
