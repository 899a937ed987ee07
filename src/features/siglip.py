"""SigLIP: pictures and sentences in one space, with a probability for each pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..core.cache.archives import Arrays, cached
from ..core.errors import ModelError
from ..core.vectors import Values, unit
from ..video.frames import Picture
from .runners import load_runner
from .weights import DEFAULT_SIZE, BackboneSpec, model_key, model_settings

# SigLIP's own odds are those of a picture's exact caption among thousands. A phrase that merely fits gets
# far less, so they are raised by this much.
PRIOR_LOGIT = 6.5
TOKENS = 64  # SigLIP was trained on sentences padded to this length


@dataclass(frozen=True)
class Phrases:
    """`vectors` is (phrases, width). `scale` and `bias` make a logit of a cosine."""

    vectors: Values
    scale: Values
    bias: Values

    def scores(self, pictures: Values) -> Values:
        """(pictures, phrases) in 0..1, for the vectors that `embed_pictures` gives."""
        logits = self.scale * pictures @ self.vectors.T + self.bias + PRIOR_LOGIT
        scores: Values = (1 + np.tanh(logits / 2)) / 2
        return scores


def siglip_spec(source: str) -> BackboneSpec:
    return BackboneSpec(
        source, model_settings(source).get("vision_config", {}).get("image_size", DEFAULT_SIZE)
    )


def embed_pictures(source: str, pictures: Iterable[Picture]) -> Values:
    vectors = np.stack([vector for (vector,) in load_runner("siglip", source).run(pictures)])
    return unit(vectors).astype(np.float32)


def embed_phrases(source: str, phrases: Sequence[str]) -> Phrases:
    """They get no frame such as "a photo of", which would be in one language."""
    sentences = [phrase.lower() for phrase in phrases]
    key = "sentences", model_key(source), TOKENS, sentences
    return Phrases(**cached(key, lambda: _embed_sentences(source, sentences)))


def _embed_sentences(source: str, sentences: list[str]) -> Arrays:
    model, tokenizer = _load(source)
    tokens = tokenizer(
        sentences, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt"
    )
    vectors = model.text_model(input_ids=tokens["input_ids"]).pooler_output
    tensors = {"vectors": vectors, "scale": model.logit_scale.exp(), "bias": model.logit_bias}
    arrays = {name: tensor.float().numpy() for name, tensor in tensors.items()}
    return arrays | {"vectors": unit(arrays["vectors"])}


@cache
def _load(source: str) -> tuple[Any, Any]:
    tokenizer = model_settings(source, "tokenizer_config.json").get("tokenizer_class")
    if tokenizer == "SiglipTokenizer" and not find_spec("sentencepiece"):
        raise ModelError(f"{source}: its tokenizer is missing. Install shotlab with the `text` extra.")
    from transformers import AutoModel, AutoTokenizer

    from .backbones import load_transformer, loading

    with loading(source) as folder:
        model = load_transformer(AutoModel, folder).requires_grad_(False)
        if not hasattr(model, "logit_bias"):
            raise ValueError("it is no SigLIP")
        return model, AutoTokenizer.from_pretrained(folder)
