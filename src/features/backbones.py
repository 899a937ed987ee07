"""Pretrained image models from timm and transformers, behind one interface."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import ModelError, one_line
from .weights import BackboneSpec, model_folder

IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}


def inference_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """No gradients, and half precision on a GPU."""
    with torch.inference_mode(), torch.autocast(device.type, torch.float16, enabled=device.type == "cuda"):
        yield


@contextmanager
def loading(source: str) -> Iterator[Path]:
    """Yield a model's folder, and report whatever goes wrong in loading from it."""
    folder = model_folder(source)
    try:
        yield folder
    except ModelError:
        raise
    except Exception as error:  # each library has its own errors for files that it cannot use
        cause = one_line(error)[:200]
        raise ModelError(f"{source}: the model cannot be loaded ({cause}). Download it again.") from None


def load_transformer(kind: Any, folder: Path) -> Any:
    """`kind.from_pretrained`, which would fill missing weights with random ones and only warn."""
    from transformers.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model, report = kind.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if missing := [name for name in report["missing_keys"] if "pooler" not in name]:
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()


class Backbone(nn.Module):
    """Gives feature maps at several depths."""

    mean: Tensor
    spread: Tensor

    def __init__(self, spec: BackboneSpec) -> None:
        super().__init__()
        with loading(spec.source) as folder:
            self.from_timm = "architecture" in json.loads((folder / "config.json").read_text())
            self.model, statistics = (
                _load_timm(folder) if self.from_timm else _load_vision_transformer(folder)
            )
        for name, key in (("mean", "image_mean"), ("spread", "image_std")):
            self.register_buffer(name, 255 * torch.tensor(statistics[key]).view(3, 1, 1), persistent=False)
        self.to(memory_format=torch.channels_last).eval()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """(batch, 3, height, width) in 0..255 -> maps (batch, channels, rows, columns), shallow to deep."""
        pixels = ((pictures - self.mean) / self.spread).contiguous(memory_format=torch.channels_last)
        if self.from_timm:
            return list(self.model(pixels))
        output = self.model(pixel_values=pixels, output_hidden_states=True, interpolate_pos_encoding=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        if states[-1].ndim == 4:
            return states
        rows, columns = (side // self.model.config.patch_size for side in pixels.shape[2:])
        chosen = [states[len(states) * quarter // 4 - 1] for quarter in (1, 2, 3, 4)]
        return [tokens[:, -rows * columns :].mT.unflatten(2, (rows, columns)) for tokens in chosen]


def _load_timm(folder: Path) -> tuple[Any, dict[str, Any]]:
    import timm
    from timm.models._features import FeatureGetterNet, FeatureListNet

    model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)  # strict, unlike `features_only`
    statistics = {"image_mean": model.pretrained_cfg["mean"], "image_std": model.pretrained_cfg["std"]}
    if hasattr(model, "forward_intermediates"):
        depths = len(model.feature_info)
        chosen = range(depths) if depths <= 6 else [depths * quarter // 4 - 1 for quarter in (1, 2, 3, 4)]
        return FeatureGetterNet(model, out_indices=tuple(chosen), norm=True), statistics
    depths = len(model.feature_info)
    return FeatureListNet(model, tuple(range(depths)), flatten_sequential=True), statistics


def _load_vision_transformer(folder: Path) -> tuple[Any, dict[str, Any]]:
    from transformers import AutoModel

    model, processor = load_transformer(AutoModel, folder), folder / "preprocessor_config.json"
    statistics = IMAGENET | (json.loads(processor.read_text()) if processor.exists() else {})
    return getattr(model, "vision_model", model), statistics


def fold_batch_norms(network: nn.Module) -> Any:
    """Merge each batch norm into its convolution, which saves a quarter of MobileNet's time."""
    from timm.layers.norm_act import BatchNormAct2d

    for module in list(network.modules()):
        # Only in these is the order of the children known to be the order of their use.
        if type(module).__name__ in (
            "BasicBlock",
            "Bottleneck",
            "ConvNormAct",
            "DepthwiseSeparableConv",
            "InvertedResidual",
            "MobileNetV3",
        ):
            for (name, convolution), (norm_name, norm) in pairwise(list(module.named_children())):
                if type(convolution) is nn.Conv2d and type(norm) in (nn.BatchNorm2d, BatchNormAct2d):
                    assert isinstance(norm, nn.BatchNorm2d)
                    setattr(module, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                    setattr(module, norm_name, getattr(norm, "act", nn.Identity()))
    return network


@cache
def frozen_backbone(spec: BackboneSpec) -> Backbone:
    """For training steps that edit their pictures, and so cannot use cached features."""
    backbone: Backbone = fold_batch_norms(Backbone(spec)).requires_grad_(False)
    return backbone.to(memory_format=torch.channels_last)
