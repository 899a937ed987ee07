"""SigLIP: pictures and sentences in one space, with a probability for each pair."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from ..core.cache.archives import Arrays, cached
from ..core.errors import ModelError
from ..core.vectors import Values, unit
from ..video.frames import Picture
from .batching import Outputs
from .runners import WEIGHTS_FILE, graph_session, has_graph, load_runner
from .weights import DEFAULT_SIZE, BackboneSpec, model_folder, model_key, model_settings

# SigLIP's own odds are those of a picture's exact caption among thousands. A phrase that merely fits gets
# far less, so they are raised by this much.
PRIOR_LOGIT = 6.5
TOKENS = 64  # SigLIP was trained on sentences padded to this length
TOKENIZER_FILE, WORDS = "tokenizer.json", "text_model.embeddings.token_embedding.weight"


@dataclass(frozen=True)
class Phrases:
    """Embedded phrases. `vectors` is (phrases, width). `scale` and `bias` make a logit of a cosine."""

    vectors: Values
    scale: Values
    bias: Values

    def scores(self, pictures: Values) -> Values:
        """(pictures, phrases): how well each phrase fits, in 0..1, for the vectors that `embed_pictures` gives."""
        logits = self.scale * pictures @ self.vectors.T + self.bias + PRIOR_LOGIT
        scores: Values = (1 + np.tanh(logits / 2)) / 2
        return scores


def siglip_spec(source: str) -> BackboneSpec:
    vision = model_settings(source).get("vision_config", {})
    return BackboneSpec(source, vision.get("image_size", DEFAULT_SIZE))


def embed_pictures(source: str, pictures: Iterable[Picture]) -> Values:
    vectors = np.stack([vector for (vector,) in load_runner("siglip", source).run(pictures)])
    return unit(vectors).astype(np.float32)


def embed_phrases(source: str, phrases: Sequence[str]) -> Phrases:
    """Embed phrases with no prompt template such as "a photo of", which would be in one language."""
    sentences = [phrase.lower() for phrase in phrases]
    key = "sentences", model_key(source), TOKENS, sentences
    return Phrases(**cached(key, lambda: _embed_sentences(source, sentences)))


def _embed_sentences(source: str, sentences: list[str]) -> Arrays:
    """Run the text model, by its graph if it has one: torch and transformers take ten seconds to start."""
    is_quick = has_graph("sentences", source) and (model_folder(source) / TOKENIZER_FILE).is_file()
    embed = _by_graph if is_quick else _by_torch
    vectors, scale, bias = embed(source, sentences)
    return {"vectors": unit(vectors), "scale": scale, "bias": bias}


def _by_graph(source: str, sentences: list[str]) -> Outputs:
    tokenizer, session = _load_graph(source)
    with safe_open(model_folder(source) / WEIGHTS_FILE, "numpy") as weights:
        table = weights.get_slice(WORDS)
        words = [[table[token] for token in each.ids] for each in tokenizer.encode_batch(sentences)]
    outputs: Outputs = session.run(None, {"words": np.array(words)})
    return outputs


@cache
def _load_graph(source: str) -> tuple[Tokenizer, Any]:
    tokenizer = Tokenizer.from_file(str(model_folder(source) / TOKENIZER_FILE))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS)
    return tokenizer, graph_session("sentences", source)


def _by_torch(source: str, sentences: list[str]) -> Outputs:
    tokenizer, network = _load_network(source)
    tokens = tokenizer(
        sentences, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt"
    )
    return [output.float().numpy() for output in network(network.words[tokens["input_ids"]])]


@cache
def _load_network(source: str) -> tuple[Any, Any]:
    tokenizer = model_settings(source, "tokenizer_config.json").get("tokenizer_class")
    if tokenizer == "SiglipTokenizer" and not find_spec("sentencepiece"):
        raise ModelError(f"{source}: its tokenizer is missing. Install shotlab with the `text` extra.")
    from transformers import AutoTokenizer

    from .backbones import loading
    from .networks import SiglipSentences

    network = SiglipSentences(source).requires_grad_(False)
    with loading(source) as folder:
        return AutoTokenizer.from_pretrained(folder), network
