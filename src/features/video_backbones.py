"""Pretrained video models from transformers, which read several frames at once."""

from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import ModelError
from .backbones import IMAGENET, Backbone, PretrainedNet, frozen_backbone, load_transformer, loading
from .weights import BackboneSpec, is_video_model, model_settings


class VideoBackbone(PretrainedNet):
    """X-CLIP, VideoMAE, ViViT or TimeSformer. A clip is read in stretches of the model's own number of frames."""

    def __init__(self, spec: BackboneSpec) -> None:
        from transformers import AutoModel

        with loading(spec.source) as folder:
            model = load_transformer(AutoModel, folder)
        super().__init__(spec.source, IMAGENET | model_settings(spec.source, "preprocessor_config.json"))
        self.kind = model.config.model_type
        self.settings = getattr(model.config, "vision_config", model.config)
        if self.kind == "xclip":  # most of it reads words
            parts = "vision_model", "visual_projection", "mit"
            model = torch.nn.ModuleDict({name: getattr(model, name) for name in parts})
        self.model: Any = model
        self.eval()

    def embed_clips(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        clips, count = frames.shape[:2]
        stretch, side = self.settings.num_frames, self.settings.image_size
        if count % stretch:
            raise ModelError(
                f"{self.source}: reads {stretch} frames at once. Set datamodule.frames to a multiple of that."
            )
        pixels = self.normalised(frames.flatten(0, 1).permute(0, 3, 1, 2))
        pixels = functional.interpolate(pixels, side, mode="bilinear", antialias=True)
        embeddings, tokens = self._xclip(pixels) if self.kind == "xclip" else self._transformer(pixels)
        maps = torch.unflatten(tokens.mT, -1, (round(tokens.shape[-2] ** 0.5), -1))
        return embeddings.reshape(clips, count, -1), maps.reshape(clips, count, *maps.shape[-3:])

    def _xclip(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's embedding and tokens, by X-CLIP. A stretch's mean embedding is X-CLIP's own video embedding."""
        output = self.model.vision_model(pixel_values=pixels)
        projected = self.model.visual_projection(output.pooler_output)
        embeddings = self.model.mit(projected.unflatten(0, (-1, self.settings.num_frames)))
        return embeddings.last_hidden_state, output.last_hidden_state[:, 1:]

    def _transformer(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's mean token, and its tokens. A token that spans several frames stands for each of them."""
        stretches = torch.unflatten(pixels, 0, (-1, self.settings.num_frames))
        tokens = self.model(pixel_values=stretches).last_hidden_state
        tokens = tokens if self.kind == "videomae" else tokens[:, 1:]  # without the class token
        if self.kind == "timesformer":  # it lists the frames within each place
            by_frame = tokens.unflatten(1, (-1, self.settings.num_frames)).transpose(1, 2)
        else:
            span = self.settings.tubelet_size[0] if self.kind == "vivit" else self.settings.tubelet_size
            by_frame = tokens.unflatten(1, (self.settings.num_frames // span, -1)).repeat_interleave(span, 1)
        return by_frame.mean(2), by_frame


def clip_backbone(spec: BackboneSpec) -> PretrainedNet:
    """An image model or a video model, whichever `spec` names."""
    return VideoBackbone(spec) if is_video_model(spec.source) else Backbone(spec)


@cache
def frozen_clip_backbone(spec: BackboneSpec) -> PretrainedNet:
    """The image or video model that `spec` names, loaded once and not to be trained."""
    return VideoBackbone(spec).requires_grad_(False) if is_video_model(spec.source) else frozen_backbone(spec)
