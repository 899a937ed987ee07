"""Pretrained image models from timm and transformers, behind one interface."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import ModelError, one_line
from .weights import DEFAULT_SIZE, BackboneSpec, is_video_model, model_folder

IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
MOST_STAGES = 6  # a model that lists more has blocks of one size, of which four are taken
PICTURES_AT_ONCE_ON_A_CPU = 16  # the maps of more would be fresh memory at each step, which halves the speed


@contextmanager
def inference(device: torch.device) -> Iterator[None]:
    """A context with no gradients, and with half precision on a GPU.

    That is float16 even where there is bfloat16, whose features stray too far from a CPU's to share a library.
    """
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
    """Load a model, and refuse missing weights. `kind.from_pretrained` would put in random ones and only warn."""
    from transformers.utils import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model, report = kind.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if missing := [name for name in report["missing_keys"] if "pooler" not in name]:
        raise ValueError(f"it lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()


class PretrainedNet(nn.Module):
    """A model that describes frames. `statistics` has the mean and the spread of the pixels that it learned on."""

    mean: Tensor
    spread: Tensor

    def __init__(self, source: str, statistics: dict[str, Any]) -> None:
        super().__init__()
        self.source = source
        for name, key in (("mean", "image_mean"), ("spread", "image_std")):
            self.register_buffer(name, 255 * torch.tensor(statistics[key]).view(3, 1, 1), persistent=False)

    def normalised(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean) / self.spread

    def embed_clips(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """(clips, frames, height, width, 3) in 0..255 -> each frame's embedding, and a map of it.

        They are (clips, frames, width) and (clips, frames, channels, rows, columns).
        """
        raise NotImplementedError


class Backbone(PretrainedNet):
    """An image model that gives feature maps at several depths.

    Many models take only some sizes of picture, and few say which. Pictures of a size that the model
    refuses are scaled to the one that it was trained at.
    """

    def __init__(self, spec: BackboneSpec) -> None:
        if is_video_model(spec.source):
            raise ModelError(
                f"{spec.source}: is a video model, which only clip classifiers read. Choose another."
            )
        with loading(spec.source) as folder:
            from_timm = "architecture" in json.loads((folder / "config.json").read_text())
            model, statistics, own_size = (_load_timm if from_timm else _load_vision_transformer)(folder)
        super().__init__(spec.source, statistics)
        self.model, self.from_timm, self.own_size = model, from_timm, own_size
        # transformers' Swin does refuse a small picture, but has shrunk its windows for good by then.
        self.always_scales = not self.from_timm and hasattr(self.model.config, "window_size")
        self.refused_sizes: set[tuple[int, ...]] = set()
        self.to(memory_format=torch.channels_last).eval()

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """(batch, 3, height, width) in 0..255 -> maps (batch, channels, rows, columns), shallow to deep."""
        pixels, size = self.normalised(pictures), tuple(pictures.shape[2:])
        scaled = self.always_scales or size in self.refused_sizes
        if scaled:
            pixels = functional.interpolate(pixels, self.own_size, mode="bilinear", antialias=True)
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        try:
            return list(self.model(pixels)) if self.from_timm else _transformer_maps(self.model, pixels)
        except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
            if "memory" in str(error):  # on a CPU, torch has no class for this
                raise
            if scaled:
                cause = one_line(error)[:200]
                raise ModelError(f"{self.source}: gives no feature maps ({cause}). Choose another.") from None
        self.refused_sizes.add(size)
        return self.forward(pictures)

    def embed(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, height, width, 3) -> the mean of the deepest map, and the map before it."""
        maps = self(pictures.permute(0, 3, 1, 2).float())
        return maps[-1].float().mean((2, 3)), maps[-2:][0]

    def embed_clips(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        pictures = frames.flatten(0, 1)
        parts = pictures.split(PICTURES_AT_ONCE_ON_A_CPU if pictures.is_cpu else len(pictures))
        embeddings, maps = map(torch.cat, zip(*map(self.embed, parts), strict=True))
        return torch.unflatten(embeddings, 0, frames.shape[:2]), torch.unflatten(maps, 0, frames.shape[:2])


Loaded = tuple[Any, dict[str, Any], tuple[int, ...]]  # a model, its input's statistics, and its own size


def _quarters(count: int) -> list[int]:
    """The positions at which each quarter of a model's layers ends."""
    return [max(count * quarter // 4 - 1, 0) for quarter in (1, 2, 3, 4)]


def _load_timm(folder: Path) -> Loaded:
    import timm
    from timm.models._features import FeatureGetterNet, FeatureListNet

    model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)  # strict, unlike `features_only`
    settings, depths = model.pretrained_cfg, len(model.feature_info)
    statistics = {"image_mean": settings["mean"], "image_std": settings["std"]}
    own_size = tuple(settings["input_size"][1:])
    if hasattr(model, "forward_intermediates"):
        chosen = range(depths) if depths <= MOST_STAGES else _quarters(depths)
        return FeatureGetterNet(model, out_indices=tuple(chosen), norm=True), statistics, own_size
    return FeatureListNet(model, tuple(range(depths)), flatten_sequential=True), statistics, own_size


def _load_vision_transformer(folder: Path) -> Loaded:
    from transformers import AutoModel

    model, processor = load_transformer(AutoModel, folder), folder / "preprocessor_config.json"
    statistics = IMAGENET | (json.loads(processor.read_text()) if processor.exists() else {})
    model = getattr(model, "vision_model", model)
    size = getattr(model.config, "image_size", DEFAULT_SIZE)
    return model, statistics, (size, size) if isinstance(size, int) else tuple(size)


def _transformer_maps(model: Any, pixels: Tensor) -> list[Tensor]:
    """Feature maps from a transformers model, which gives maps, or tokens in stages, or tokens on one grid."""
    parameters = inspect.signature(model.forward).parameters
    takes_option = "interpolate_pos_encoding" in parameters or "kwargs" in parameters
    options = {"interpolate_pos_encoding": True} if takes_option else {}
    output = model(pixel_values=pixels, output_hidden_states=True, **options)
    last = output.last_hidden_state
    if last.ndim == 4:
        return [*output.hidden_states[:-1], last]
    if stages := output.get("reshaped_hidden_states"):
        return [*stages[:-2], _on_grid(last, *stages[-1].shape[2:])]  # its last two are of one stage
    states = [*output.hidden_states[:-1], last]
    rows, columns = (side // model.config.patch_size for side in pixels.shape[2:])
    return [_on_grid(states[depth], rows, columns) for depth in _quarters(len(states))]


def _on_grid(tokens: Tensor, rows: int, columns: int) -> Tensor:
    """(batch, tokens, channels) -> (batch, channels, rows, columns). Class tokens come first, and are dropped."""
    return torch.unflatten(tokens[:, -rows * columns :].mT, 2, (rows, columns))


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
    """A backbone that is not trained, for training steps that edit their pictures and so cannot use cached features."""
    backbone: Backbone = fold_batch_norms(Backbone(spec)).requires_grad_(False)
    return backbone.to(memory_format=torch.channels_last)
