"""Scoring frames against words, with SigLIP."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ModelError
from ..core.vectors import unit
from ..video.frames import Picture

DEFAULT_TEXT_MODEL = "google/siglip-base-patch16-224"
# SigLIP's own odds are those of a picture's exact caption among thousands. A phrase that merely fits gets
# far less, so they are raised by this much.
PRIOR_LOGIT = 7.0
Vectors = NDArray[np.float32]


class TextModel:
    """SigLIP: pictures and sentences in one space, with a probability for each pair."""

    def __init__(self, source: str) -> None:
        if not find_spec("sentencepiece"):
            raise ModelError("Text queries need SigLIP's tokenizer. Install shotlab with the `text` extra.")
        from transformers import AutoModel, AutoTokenizer

        from .backbones import inference_device, load_transformer, loading

        self.device = inference_device()
        with loading(source) as folder:
            self.model = load_transformer(AutoModel, folder).requires_grad_(False).to(self.device)
            self.tokenizer = AutoTokenizer.from_pretrained(folder)
            self.side: int = self.model.config.vision_config.image_size
            self.scale, self.bias = float(self.model.logit_scale.exp()), float(self.model.logit_bias)

    def embed_pictures(self, pictures: Sequence[Picture]) -> Vectors:
        import torch

        from .backbones import inference

        with inference(self.device):
            pixels = torch.from_numpy(np.stack(pictures)).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
            vectors = self.model.vision_model(pixel_values=pixels).pooler_output
        return unit(vectors.float().cpu().numpy()).astype(np.float32)

    def scores(self, pictures: Vectors, phrases: Sequence[str]) -> Vectors:
        """(pictures, phrases) in 0..1."""
        logits = self.scale * pictures @ self._embed(tuple(phrases)).T + self.bias + PRIOR_LOGIT
        scores: Vectors = (1 + np.tanh(logits / 2)) / 2
        return scores

    @cache  # noqa: B019  (models live as long as the process)
    def _embed(self, phrases: tuple[str, ...]) -> Vectors:
        from .backbones import inference

        sentences = [f"this is a photo of {phrase.lower()}." for phrase in phrases]
        tokens = self.tokenizer(
            sentences, padding="max_length", truncation=True, max_length=64, return_tensors="pt"
        )
        with inference(self.device):
            vectors = self.model.text_model(input_ids=tokens["input_ids"].to(self.device)).pooler_output
        return unit(vectors.float().cpu().numpy()).astype(np.float32)


@cache
def load_text_model(source: str) -> TextModel:
    return TextModel(source)
