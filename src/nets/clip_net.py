"""What clip classifiers have in common: their backbone, their inputs, and how their outputs are read."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import ShotlabError
from ..features.backbones import PretrainedNet
from ..features.clips import Inputs
from ..features.video_backbones import clip_backbone
from ..features.weights import BackboneSpec

Shapes = Mapping[str, Sequence[int]]

EVEN = 0.5
SURE = 0.85  # a probability


class ClipNet(nn.Module):
    """A net over tuples of frames. If it is fine-tuned, it holds its backbone."""

    def __init__(self, frames: int, scales: Sequence[int], backbone: Mapping[str, Any] | None) -> None:
        super().__init__()
        if max(scales) > frames:
            raise ShotlabError(f"A scale of {max(scales)} needs as many frames. Raise datamodule.frames.")
        with torch.device("cpu"):
            self.backbone = clip_backbone(BackboneSpec(**backbone)) if backbone else None

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.backbone:
            self.backbone.eval()  # a batch has too few different clips for new batch statistics
        return self


def backbone_in(net: nn.Module) -> PretrainedNet:
    """The backbone that a fine-tuned net holds."""
    if not isinstance(backbone := getattr(net, "backbone", None), PretrainedNet):
        raise ShotlabError("A fine-tuned net must hold its backbone as `backbone`. Subclass ClipNet.")
    return backbone


def inputs_read_by(net: nn.Module, shapes: Shapes) -> list[str]:
    """The inputs that a net reads: `features`, and the data's others that its `forward` has an argument for."""
    arguments = inspect.signature(net.forward).parameters
    return ["features", *(name for name in shapes if name != "features" and name in arguments)]


def mean_over_views(read: Callable[..., Sequence[Tensor]], inputs: Inputs, shapes: Shapes) -> list[Tensor]:
    """Each output of a net, for each clip. An input has a clip's views one after the other, on its axis of frames."""
    clips, length = inputs["features"].shape[:2]
    frames = shapes["features"][0]
    views = 1 if length % frames else length // frames
    by_view = {name: each.reshape(clips * views, -1, *each.shape[2:]) for name, each in inputs.items()}
    outputs = read(by_view.pop("features"), **by_view)
    return [torch.unflatten(each, 0, (clips, views)).mean(1) for each in outputs]


def leads(logits: Tensor) -> Tensor:
    """(clips,): how far each clip's highest logit stands above its mean one."""
    return logits.amax(1) - logits.mean(1)


def least_lead_of(logits: Tensor, by_looks: bool) -> float:
    """The least lead at which a clip keeps its whole score, given the validation clips' logits.

    A net that is sure of its classes by their looks can tell foreign footage from them, so it labels only what
    it is sure of. A net that tells actions has to expect new people and places, so its bar is the hardest clip.
    """
    if not by_looks or logits.softmax(1).amax(1).median() < SURE:
        return float(leads(logits).min())
    others = logits.shape[1] - 1
    sure_lead = math.log(others * SURE / (1 - SURE)) * others / (others + 1)  # if the others are equal
    return sure_lead / math.sqrt(EVEN)  # `class_scores` then gives labels from `sure_lead` on


def class_scores(logits: Tensor, calibration: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """Each class's score (clips, classes), and whether the clip is given that label.

    A softmax alone gives footage of no known class to the nearest one, and with confidence. So a clip that leads
    by much less than `least_lead` gets lower scores, and no label. Any other gets its likeliest class.

    Args:
        calibration: a card's, with `least_lead`. Format 2 has the median, `usual_lead`, in its place, and its
            labels are the classes that score a half or more.
    """
    logits, least_lead = logits.float(), calibration.get("least_lead")
    reference = calibration.get("usual_lead") or least_lead
    ratios = leads(logits) / reference if reference else logits.new_ones(len(logits))
    likeness = ratios.clamp(max=1).square()
    scores = logits.softmax(1) * likeness[:, None]
    if least_lead is None:
        return scores, scores >= EVEN
    is_likeliest = functional.one_hot(logits.argmax(1), logits.shape[1]).bool()
    return scores, is_likeliest & (likeness >= EVEN)[:, None]
